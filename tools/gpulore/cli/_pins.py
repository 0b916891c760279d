"""Options and printing that the commands for sources, claims and new skills share."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import click

from gpulore.cli._output import progress_bars, say
from gpulore.knowledge.derived import footnotes
from gpulore.knowledge.derived.shown_code import with_current_code
from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.pins.address import Options
from gpulore.knowledge.pins.drift import ClaimDrift
from gpulore.knowledge.pins.passages.follow import State
from gpulore.knowledge.pins.passages.outline import Line
from gpulore.knowledge.pins.passages.pdf import span_of
from gpulore.support.render import CONTROL
from gpulore.support.units import count

root_option = click.option(
    "--root",
    type=click.Path(path_type=Path),
    default=".",
    metavar="PATH",
    help="The knowledge base, if you are not in it.",
)
private_option = click.option(
    "--allow-private",
    is_flag=True,
    help="Also fetch plain http and private addresses, for intranet sources in a list that you trust.",
)

_STATE_COLOURS = {
    State.VERSION_SPECIFIC: None,
    State.UNCHANGED: "green",
    State.MOVED: "cyan",
    State.CHANGED: "yellow",
    State.GONE: "red",
    State.UNKNOWN: "red",
}


def typed_words(options: Mapping[str, str | None]) -> dict[str, str]:
    """The text options that the user gave, each reduced to one line. An empty one is an error."""
    words = {}
    for name, value in options.items():
        if value is not None:
            # Under an ASCII locale, Python hands over the bytes of "é" undecoded.
            text = value.encode(errors="surrogateescape").decode(errors="replace")
            words[name] = " ".join(text.split())
            if not words[name]:
                raise click.UsageError(f"--{name.replace('_', '-')} is empty.")
    return words


def download_options(allow_private: bool, *, reuse_archives: bool = True) -> Options:
    return Options(allow_private, reuse_archives, _progress)


@contextmanager
def _progress(name: str, size: int | None) -> Iterator[Callable[[int], object]]:
    from rich.progress import BarColumn, DownloadColumn, TextColumn, TransferSpeedColumn

    columns = (DownloadColumn(), TransferSpeedColumn()) if size else ()
    name = CONTROL.sub("", name)
    with progress_bars(TextColumn("{task.description:.60}", markup=False), BarColumn(), *columns) as bars:
        if bars.disable and size and size > 10**7:
            say(f"Downloading {name} ({size / 1e6:.0f} MB)")
        task = bars.add_task(name, total=size)
        yield lambda amount: bars.advance(task, amount)


def save(edited: Library) -> Library:
    """Write a library's edits, and the code blocks and footnote lines that follow from them, all or none."""
    library = load_sound(edited.root, edited.unsaved)
    if shown := with_current_code(library):
        library = load_sound(edited.root, {**edited.unsaved, **shown})
    texts = dict(library.unsaved)
    for document in (each for skill in library.skills if skill.metadata for each in skill.documents):
        if (text := footnotes.rewrite(document, library)) != document.text:
            texts[document.path] = text
    write_files(library.root, texts)
    return load_sound(library.root)


def echo(text: str = "", colour: str | None = None) -> None:
    """Print a line without control characters, which a downloaded source could use to drive the terminal."""
    click.secho(CONTROL.sub(" ", text), fg=None if os.environ.get("NO_COLOR") else colour)


def print_lines(lines: Iterable[Line]) -> None:
    for line in lines:
        place = f"{span_of([line]):>13}" if line.page else f"{line.number:>6}"
        echo(f"{place}  {line.text}".rstrip())


def print_drift(claims: list[ClaimDrift]) -> None:
    for claim, fate, difference in sorted(claims, key=lambda each: [*_STATE_COLOURS].index(each.fate.state)):
        place = f"{claim.at} -> {fate.at}" if fate.at and fate.at != claim.at else str(claim.at)
        echo(f"{fate.state:<9}  {claim.id}  ({place})", _STATE_COLOURS[fate.state])
        if difference:
            echo(f"    claim: {claim.text}")
        for line in difference:
            echo(f"    {line}", {"+": "green", "-": "red"}.get(line[0]))


def print_tally(claims: list[ClaimDrift]) -> None:
    states = [each.fate.state for each in claims]
    tally = ", ".join(f"{states.count(state)} {state}" for state in _STATE_COLOURS if state in states)
    echo(f"{count(len(claims), 'claim')}: {tally}." if claims else "No claim rests on it.")
