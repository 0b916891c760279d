"""Matching the user's ``--claim`` to the regions, causes or kernels of two traces."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct, field

from gpulore.bench.analysis.kernel_names import ELLIPSIS, is_named_by, short_names
from gpulore.bench.analysis.traces.causes import WORDS
from gpulore.bench.analysis.traces.events import Activity, Cause
from gpulore.bench.analysis.traces.parts import Part
from gpulore.bench.analysis.traces.summary import NO_REGION, by_kernel, by_region
from gpulore.support.errors import GpuloreError

_LISTED = 10


class Claim(Struct, frozen=True, dict=True):
    """The text of a ``--claim``, and the regions or the cause, or else the kernels, that it matched."""

    text: str = field(name="claim")
    regions: tuple[str, ...]
    kernels: tuple[str, ...]
    cause: Cause | None = None
    """A part of the wall time. If it is ``region``, only the idle time in ``regions``, or else in any."""

    def covers_part(self, part: Part) -> bool:
        return part.cause is self.cause and (not (part.name and self.regions) or part.name in self.regions)

    def covers(self, item: Activity) -> bool:
        return item.name in self._kernel_set or any(name in item.regions for name in self.regions)

    @cached_property
    def _kernel_set(self) -> frozenset[str]:
        return frozenset(self.kernels)


def resolve(text: str, work: Sequence[Activity], parts: Sequence[Part]) -> Claim:
    """Find a region that launches work, a cause, or a region of the host, by its whole name.

    If there is none, find every kernel or copy with the text in its name.
    """
    wanted = text.removesuffix(ELLIPSIS).strip().casefold()  # a name copied from a table may be cut

    def called_so(names: set[str]) -> tuple[str, ...]:
        return (
            (text,) if text in names else tuple(sorted(name for name in names if wanted in _spellings(name)))
        )

    causes = Cause if parts else ()
    cause = next((each for each in causes if _plain(wanted) in map(_plain, (each, WORDS[each].noun))), None)
    if (regions := called_so({name for path in {item.regions for item in work} for name in path})) or cause:
        return Claim(text, regions, kernels=(), cause=cause)
    if regions := called_so({part.name for part in parts if part.name}):
        return Claim(text, regions, kernels=(), cause=Cause.REGION)
    if kernels := {name for name in {item.name for item in work} if is_named_by(text, name)}:
        return Claim(text, regions=(), kernels=tuple(sorted(kernels)))
    raise GpuloreError(
        f"the claim {text!r} matches no region, cause or kernel",
        hint="Claim a region or a cause by its name, or kernels by a part of theirs.\n"
        + _listing("Regions", [row.name for row in by_region(work) if row.name != NO_REGION])
        + "\n"
        + _listing("Causes", list(dict.fromkeys(part.name or part.cause for part in parts)))
        + "\n"
        + _listing("Kernels", list(short_names(row.name for row in by_kernel(work)).values())),
    )


def _spellings(name: str) -> tuple[str, str]:
    """A function's name has its file after it, which a claim may leave out."""
    return name.casefold(), re.sub(r" \([^()]*\.py\)$", "", name).casefold()


def _plain(name: str) -> str:
    """One spelling for `garbage_collection` and "garbage collection", or for the two of "synchronisation"."""
    return re.sub(r"^the |[ _-]", "", name).replace("z", "s")


def _listing(title: str, names: Sequence[str]) -> str:
    more = [f"and {len(names) - _LISTED:,} more"] if len(names) > _LISTED else []
    return "\n  ".join([f"{title}:", *names[:_LISTED], *more]) if names else f"{title}: none"
