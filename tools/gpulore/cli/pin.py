"""``gpulore pin``: add a source and hash its bytes."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from gpulore.cli._output import format_option, print_json, say
from gpulore.cli._pins import (
    download_options,
    echo,
    print_drift,
    print_lines,
    print_tally,
    private_option,
    root_option,
    save,
    typed_words,
)
from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.library.model import Locator, Source
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.pins import pinning
from gpulore.knowledge.pins.address import address_of
from gpulore.knowledge.pins.citing import find_again
from gpulore.knowledge.pins.download import find_source, parse_address, pinned_text
from gpulore.knowledge.pins.floating import floating_parts
from gpulore.knowledge.pins.passages.follow import State
from gpulore.knowledge.pins.passages.text import SourceText
from gpulore.knowledge.rules.repairs import editing
from gpulore.support.commands import command_line
from gpulore.support.redaction import public_address


@click.command("pin")
@click.argument("source_id", metavar="ID")
@click.argument("address", required=False)
@click.option(
    "--path", metavar="FILE", help="The file in the package, archive or commit; its ending will do."
)
@click.option("--commit", metavar="REV", help="For a git address: a full commit id, or a tag to look up.")
@click.option("--to", metavar="VERSION", help="Move a listed source to this version, or to the `newest`.")
@click.option("--package", is_flag=True, help="With --to: move every source that is a file of ID's package.")
@click.option("--rename", is_flag=True, help="With --to: put the new version in each id that holds the old.")
@click.option("--title", help="What readers see. [default: that of another file of its package, or ID]")
@click.option("--version", help="What readers see. [default: the package's version, or the tag]")
@click.option("--licence", "--license", "licence", help="The source's licence, such as MIT.")
@click.option("--link", type=public_address, metavar="URL", help="A page for readers; it is never fetched.")
@click.option("--unpinned", metavar="REASON", help="List the source without a hash, and say why.")
@click.option("--show", is_flag=True, help="Print the source with line numbers.")
@click.option("--find", metavar="TEXT", help="Print the lines that hold TEXT, and how to cite them.")
@root_option
@private_option
@format_option()
def command(
    source_id: str,
    address: str | None,
    commit: str | None,
    to: str | None,
    package: bool,
    rename: bool,
    show: bool,
    find: str | None,
    root: Path,
    allow_private: bool,
    output_format: str,
    **fields: str | None,
) -> None:
    """Download a source, hash its bytes and list it in knowledge/sources.yaml.

    ADDRESS is a package (pkg:pypi/NAME@VERSION or pkg:conda/NAME@VERSION), a git repository with
    --commit, or an https address. Prefer packages: they never change. Without ADDRESS, a source that is
    already listed is downloaded and hashed.

    When a source moves to new bytes, claims whose passage is unchanged or only moved stay confirmed. The
    others are listed, to be read and confirmed again with `gpulore cite`.

    \b
    Examples:
      gpulore pin triton pkg:pypi/triton@3.2.0 --path triton/testing.py --title Triton --licence MIT
      gpulore pin triton --find "clear the L2 cache"
      gpulore pin triton --to 3.3.0
      gpulore pin vllm-0.11.0-serve --to newest --package --rename
    """
    options = download_options(allow_private)
    given = typed_words(fields)
    if (show or find is not None) and not address:
        if commit or to or given:
            raise click.UsageError("--show and --find only read: pin the source first.")
        _read(pinned_text(find_source(load_sound(root), source_id), options), find, output_format)
        return
    if to and (address or commit):
        raise click.UsageError("Give --to or a new address, not both.")
    if (package or rename) and not to:
        raise click.UsageError("--package and --rename need --to.")
    if to and "unpinned" in given:
        raise click.UsageError("An unpinned source moves with a new address, not with --to.")
    if package and "path" in given:
        raise click.UsageError("--path names one file: leave out --package.")
    with editing(find_root(root)) as library:
        if not address and (moved_to := to or commit):
            source = find_source(library, source_id)
            sources = pinning.same_package(library, source) if package else [source]
            edited, results = pinning.move(library, sources, moved_to, given, options, rename=rename)
        else:
            where, path = parse_address(address, commit) if address else (None, None)
            given = {"path": path, **given} if path else given
            if "unpinned" in given:
                edited, pinned = pinning.list_unpinned(library, source_id, where, given)
            else:
                edited, pinned = pinning.pin(library, source_id, where, given, options)
            results = [pinned]
        save(edited)
    if output_format != "json" or not (show or find):
        _print(results, output_format, several=package)
    if show or find:
        _read(pinned_text(results[0].source, options), find, output_format)


def _print(results: list[pinning.Pinned], output_format: str, *, several: bool) -> None:
    if output_format == "json":
        records = [_as_json(each) for each in results]
        print_json({"sources": records} if several else records[0])
    for each in results:
        if output_format != "json":
            _report(each)
        for note in _notes(each):
            say(f"note: {note}")


def _notes(pinned: pinning.Pinned) -> Iterator[str]:
    source, _, old, note = pinned
    if note:
        yield note
    if old and old.link and old.link == source.link and old.version != source.version:
        yield f"its link is still {old.link}. Set another with --link."
    for _, what, fix in floating_parts(source):
        yield f"`gpulore check` will fail, since it {what}. {fix}"


def _facts(source: Source) -> dict[str, str | None]:
    address = address_of(source)
    return {
        "address": str(address) if address else None,
        "path": source.member,
        "sha256": source.sha256,
        "unpinned": source.unpinned,
    }


def _as_json(pinned: pinning.Pinned) -> dict[str, object]:
    claims = [each.as_json() for each in pinned.claims]
    return {"id": pinned.source.id, **_facts(pinned.source), "claims": claims}


def _report(pinned: pinning.Pinned) -> None:
    source, claims, old, _ = pinned
    was = f" (was {old.id})" if old and old.id != source.id else ""
    echo(f"{'Listed' if source.unpinned else 'Pinned'} {source.id}{was}")
    echo("\n".join(f"  {name:<8} {value}" for name, value in _facts(source).items() if value))
    if claims:
        echo()
        print_drift(claims)
        print_tally(claims)
    if changed := [each.claim.id for each in claims if each.fate.state == State.CHANGED]:
        read, confirm = command_line("cite", *changed, show=True), command_line("cite", *changed)
        echo(f"Read `{read}`, correct the text, then run `{confirm}`.")
    for each in claims:
        if each.fate.state == State.GONE:
            echo(f"{each.claim.id}: {find_again(each.claim.id, source)}")


def _option(at: Locator) -> str:
    return f"--{'symbol' if at.kind == 'assignment' else at.kind} {shlex.quote(at.value)}"


def _read(text: SourceText, find: str | None, output_format: str) -> None:
    lines = text.outline.lines
    found = {each.start: each for each in text.find(find)} if find else {}
    hits = {index: text.locators(each) for index, each in found.items()}
    if output_format == "json":
        shown = [
            {"line": line.number, "text": line.text, "at": [at.as_json() for at in hits.get(index, [])]}
            | ({"page": line.page} if line.page else {})
            for index, line in enumerate(lines)
            if not find or index in hits
        ]
        print_json({"lines": shown})
    elif not find:
        print_lines(lines)
    else:
        for index, locators in hits.items():
            print_lines(lines[index : found[index].stop])
            if locators:
                options = list(dict.fromkeys(map(_option, locators)))[:3]
                echo(f"{'':8}in {', '.join(options)}", "cyan")
        if not hits:
            echo(f"{text.name} does not hold {find!r}.")
    if find and not hits:
        click.get_current_context().exit(1)
