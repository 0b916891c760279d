"""``gpulore cite``: bind a claim to a passage, show it or confirm it again."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import click

from gpulore.cli._output import format_option, print_json, say
from gpulore.cli._pins import (
    download_options,
    echo,
    print_lines,
    private_option,
    root_option,
    save,
    typed_words,
)
from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.figures import unheld
from gpulore.knowledge.derived.footnotes import footnote
from gpulore.knowledge.derived.migration import migrated_files
from gpulore.knowledge.library.loader import load, load_sound
from gpulore.knowledge.library.model import Claim, Library, Locator, LocatorKind
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins import citing, pinning
from gpulore.knowledge.pins.address import Options, address_of
from gpulore.knowledge.pins.download import pinned_text
from gpulore.knowledge.pins.facts import is_confirmed, outdated, unconfirmed
from gpulore.knowledge.pins.floating import floating_parts
from gpulore.knowledge.pins.marked import own_words
from gpulore.knowledge.pins.passages.text import Passage
from gpulore.knowledge.pins.support import judge, lacking_names
from gpulore.knowledge.publish.install import bundled
from gpulore.knowledge.rules.repairs import editing
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError
from gpulore.support.expectation import Expectation
from gpulore.support.spelling import did_you_mean

_LOCATORS: tuple[LocatorKind, ...] = ("lines", "symbol", "heading", "anchor", "page")
_ABOUT_A_SOURCE = ("path", "commit", "title", "version", "licence")
_EXPECTATIONS = {"at_least": "{}x faster", "slower_by": "{}x slower", "within": "within {}"}
_MOST_LINES_OF_A_FILE = 20


@click.command("cite")
@click.argument("ids", metavar="ID...", nargs=-1)
@click.option("--source", metavar="ID|ADDRESS", help="A listed source, or an address as for `gpulore pin`.")
@click.option("--path", metavar="FILE", help="With --source: the file in its package, to pin if it is new.")
@click.option("--commit", metavar="REV", help="For a new source in git: its commit or tag.")
@click.option("--title", help="For a new source. [default: that of its package]")
@click.option("--version", help="For a new source that is a web page.")
@click.option("--licence", "--license", "licence", help="For a new source. [default: that of its package]")
@click.option("--file", metavar="PATH", help="The claim rests on this file of the repository, such as a log.")
@click.option("--find", metavar="TEXT", help="The passage is the lines that hold this text.")
@click.option("--lines", metavar="A-B", help="The passage is these lines.")
@click.option("--symbol", metavar="NAME", help="The passage is this Python function, class or assigned name.")
@click.option("--heading", metavar="TEXT", help="The passage is this Markdown, HTML or reST section.")
@click.option("--anchor", metavar="NAME", help="The passage is this HTML id, table row or definition.")
@click.option(
    "--page", metavar="SPAN", help="The passage is this page of a PDF, or a span such as 12:340-612."
)
@click.option(
    "--this-version/--any-version",
    default=None,
    help="Whether the claims are about their source's version on purpose, so that `drift` leaves them alone.",
)
@click.option("--advice", metavar="WHY", help="The claim is your own reasoning, and is shown as such.")
@click.option("--reported-by", metavar="WHO", help="The claim is someone's report: unverified.")
@click.option(
    "--check", metavar="CHECK", help="The probe check, or another claim's experiment, that tests it."
)
@click.option("--experiment", metavar="FILE", help="The skill's experiments/NAME.py that tests it.")
@click.option("--at-least", metavar="X", help="Its candidate is at least X times as fast as its baseline.")
@click.option("--slower-by", metavar="X", help="Its candidate takes at least X times as long.")
@click.option("--within", metavar="P%", help="Its two sides take the same time, to within P percent.")
@click.option(
    "--derived", metavar="HOW", help="Name a number that the evidence lacks, and say how you got it."
)
@click.option("--show", is_flag=True, help="Print each claim beside its passage, and change nothing.")
@click.option(
    "--all", "every", is_flag=True, help="Every claim that is new or reworded; with --show, every claim."
)
@root_option
@private_option
@format_option()
def command(
    ids: tuple[str, ...],
    this_version: bool | None,
    show: bool,
    every: bool,
    root: Path,
    allow_private: bool,
    output_format: str,
    **given: str | None,
) -> None:
    """Say what stands behind the sentence marked [^ID].

    This writes the claim into the skill's metadata.yaml, its hashes into knowledge/citations.lock, and
    its footnote line. With IDs alone it confirms claims that are already in the metadata, as they are
    worded now, and prints each beside its evidence. A reworded claim needs a download only for a new number.

    \b
    Examples:
      gpulore cite do-bench-flush --source pkg:pypi/triton@3.2.0 --path testing.py --symbol do_bench
      gpulore cite cold-start --file results/cold-start.log --lines 12
      gpulore cite fused-gelu --experiment skills/timing/experiments/fused-gelu.py --at-least 2
      gpulore cite do-bench-flush --show
      gpulore cite do-bench-flush
    """
    options = download_options(allow_private)
    said = typed_words(given)
    about, find = {key: said.pop(key) for key in _ABOUT_A_SOURCE if key in said}, said.pop("find", None)
    experiment = said.pop("experiment", None)
    basis = _basis(said, find, experiment)
    if about and not basis.source:
        raise click.UsageError(f"--{next(iter(about))} needs --source.")
    if bool(ids) == every:
        raise click.UsageError("Name the claims, or give --all.")
    if any(basis) and (show or len(ids) != 1):
        raise click.UsageError("Bind one claim at a time, and without --show.")
    if this_version is not None and (show or every):
        raise click.UsageError("Name the claims that are about one version, and leave out --show.")
    ids = tuple(dict.fromkeys(each.removeprefix("[^").removesuffix("]") for each in ids))
    if show:
        _show(_library_to_show(root, ids), ids, options, output_format)
        return
    with editing(find_root(root)) as before:
        library = before
        if any(basis):
            library, basis = _resolved(library, basis, about, find, options)
            library = _bound(library, ids[0], basis, experiment, options)
        if this_version is not None:
            named = [citing.find_claim(library, each) for each in ids]
            library = citing.tie_to_version(library, named, tied=this_version)
        claims = unconfirmed(library) if every else [citing.find_claim(library, each) for each in ids]
        edited, passages, failures = citing.confirm(library, claims, options, located=basis.at is not None)
        if any(basis) and failures:
            raise failures[ids[0]]
        saved = save(edited)
    _report_new_sources(before, saved)
    _print(saved, passages, output_format)
    for claim_id, error in failures.items():
        say(f"error: {claim_id}: {error}")
    if not claims:
        say("No claim is new or reworded.")
    if every and (left := [claim.id for claim in outdated(library)]):
        read = command_line("cite", *left, show=True)
        say(f"Not confirmed, since the source changed: read `{read}`, and name each.")
    click.get_current_context().exit(2 if failures else 0)


def _show(library: Library, ids: Sequence[str], options: Options, output_format: str) -> None:
    claims = [citing.find_claim(library, each) for each in ids or library.claims]
    passages = {claim.id: citing.passage_of(library, claim, options) for claim in claims}
    _print(library, passages, output_format)
    for claim in outdated(library):
        if claim.id in passages and claim.source:
            text = pinned_text(library.sources[claim.source], options)
            if lost := citing.lost_passage(library, claim, text):
                say(f"warning: {claim.id}: {lost}")


def _report_new_sources(before: Library, after: Library) -> None:
    for source in (each for each in after.sources.values() if each.id not in before.sources):
        say(f"Pinned {source.id}: {address_of(source)}")
        for _, what, fix in floating_parts(source):
            say(f"note: `gpulore check` will fail, since it {what}. {fix}")


def _library_to_show(root: Path, ids: Sequence[str]) -> Library:
    """The knowledge base at ``root``, or gpulore's own if only that has the claims, since readers paste
    these commands from gpulore's site wherever they are."""
    library = load(find_root(root))
    if ids and not library.claims.keys() & ids and (own := bundled()).claims.keys() >= set(ids):
        say("Showing a claim of gpulore's own guides.")
        return own
    return load_sound(root, migrated_files(library))


def _basis(said: dict[str, str], find: str | None, experiment: str | None) -> citing.Basis:
    expect = _expectation(said)
    if experiment and ("check" in said or not expect):
        raise click.UsageError("--experiment needs --at-least, --slower-by or --within, and no --check.")
    locators = [Locator(kind, said.pop(kind)) for kind in _LOCATORS if kind in said]
    if len(locators) + bool(find) > 1:
        raise click.UsageError("Give one of --find, --lines, --symbol, --heading, --anchor and --page.")
    if find and "source" not in said:
        raise click.UsageError("--find needs --source.")
    grounds = said.keys() & {"source", "file", "advice", "reported_by"}
    if len(grounds) > 1 or (locators and grounds - {"source", "file"}):
        raise click.UsageError("A claim rests on one of --source, --file, --advice and --reported-by.")
    return citing.Basis(at=locators[0] if locators else None, expect=expect, **said)


def _expectation(said: dict[str, str]) -> str | None:
    """Take the expectation out of ``said``, in the form that the metadata holds."""
    given = {key: said.pop(key) for key in _EXPECTATIONS if key in said}
    if len(given) > 1:
        raise click.UsageError("Give one of --at-least, --slower-by and --within.")
    for key, typed in given.items():
        if expect := Expectation.parse(_EXPECTATIONS[key].format(typed.rstrip("x×"))):
            return expect.written
        wanted = "a percentage below 50, such as 5%" if key == "within" else "a factor from 1, such as 1.5"
        raise click.UsageError(f"--{key.replace('_', '-')} needs {wanted}.")
    return None


def _bound(
    library: Library, claim_id: str, basis: citing.Basis, experiment: str | None, options: Options
) -> Library:
    if experiment:
        basis = basis._replace(
            check=citing.experiment_name(library, claim_id, _from_root(library, experiment))
        )
    library = citing.bind(library, claim_id, basis, options)
    if basis.check or basis.expect:
        _require_sound_check(library, library.claims[claim_id])
    return library


def _require_sound_check(library: Library, claim: Claim) -> None:
    name, known = claim.check or "", probes.check_ids(library)
    experiment = library.experiments.get(name)
    if name not in known or (claim.expect and not experiment):
        hint = "`gpulore probe --list` shows the built-in checks. Name your own with --experiment."
        guess = "" if claim.expect else did_you_mean(name, known)
        what = "experiment" if claim.expect else "check"
        raise GpuloreError(f"there is no {what} {name!r}", hint=guess or hint)
    for other in library.claims.values() if claim.expect else ():
        if (
            other.check == name
            and other.expect
            and (other.skill, other.expect) != (claim.skill, claim.expect)
        ):
            hint = f"Share it with `{command_line('cite', claim.id, check=name)}`, or change that claim."
            raise GpuloreError(f"{other.id} already says what to expect of `{name}`", hint=hint)
    if experiment:
        probes.read_experiment(experiment)


def _from_root(library: Library, file: str) -> str:
    """A path that was typed from the current folder or from the root."""
    typed = Path(file) if Path(file).exists() else library.root / file
    return composed(Path(os.path.relpath(typed.parent.resolve() / typed.name, library.root)).as_posix())


def _resolved(
    library: Library, basis: citing.Basis, about: Mapping[str, str], find: str | None, options: Options
) -> tuple[Library, citing.Basis]:
    """The basis as the metadata holds it: a listed source, a locator, and a file's path from the root."""
    if basis.file:
        return library, basis._replace(file=_from_root(library, basis.file))
    if not basis.source:
        return library, basis
    library, source = pinning.source_for(library, basis.source, about, options)
    at = citing.lines_with(pinned_text(source, options), find) if find else basis.at
    return library, basis._replace(source=source.id, at=at)


def _print(library: Library, passages: Mapping[str, Passage | None], output_format: str) -> None:
    """Print the footnote line, the sentence and the passage of each claim in ``passages``."""
    shown = [(library.claims[claim_id], passage) for claim_id, passage in passages.items()]
    if output_format == "json":
        print_json({"claims": [_as_json(library, *pair) for pair in shown]})
        return
    for claim, passage in shown:
        echo(f"[^{claim.id}]: {footnote(claim, library)}", "cyan")
        for use in claim.uses:
            echo(f"{use.path}:{use.line}: {own_words(library, claim, use)}")
        if passage:
            echo()
            is_whole = claim.file and not claim.at
            print_lines(passage.lines[:_MOST_LINES_OF_A_FILE] if is_whole else passage.lines)
            if is_whole and len(passage.lines) > _MOST_LINES_OF_A_FILE:
                echo(f"{'':8}... to line {passage.lines[-1].number}")
        for doubt in _doubts(library, claim, passage):
            echo(doubt, "yellow")
        echo()


def _doubts(library: Library, claim: Claim, passage: Passage | None) -> Iterator[str]:
    if not is_confirmed(library, claim):
        yield f"Not confirmed. If the evidence supports it, run `{command_line('cite', claim.id)}`."
    held: tuple[str, ...] = ()
    if passage:
        held, unrelated, names = judge(claim, passage)
        if unrelated:
            yield "This passage seems to be about something else."
        if lacking := lacking_names(library, claim, names):
            yield f"Not found in the passage: {', '.join(lacking)}."
    elif claim.kind == "pinned" and (entry := library.lock.get(claim.id)):
        held = entry.figures
        yield f"Its passage is not in the cache. `{command_line('cite', claim.id, show=True)}` downloads it."
    if claim.kind == "probed" and not probes.results(library, claim.check):
        yield f"Measure it with `{probes.command(library, claim.check)}`."
    elif claim.kind in ("pinned", "probed", "recorded") and (missing := unheld(library, claim, held)):
        yield f"Not found in the evidence: {', '.join(missing)}. Correct it, or give --derived."


def _as_json(library: Library, claim: Claim, passage: Passage | None) -> dict[str, object]:
    return {
        "id": claim.id,
        "kind": claim.kind,
        "text": claim.text,
        "source": claim.source,
        "file": claim.file,
        "at": claim.at and claim.at.as_json(),
        "confirmed": is_confirmed(library, claim),
        "passage": passage and "\n".join(line.text for line in passage.lines),
    }
