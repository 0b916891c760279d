"""A round: the effects of both sides on the same values, compared part by part."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Protocol

from gpulore.bench.compare.outputs.effects import Effect
from gpulore.bench.compare.outputs.ties import differ_only_in_ties
from gpulore.bench.compare.outputs.tolerance import Basis, Gap, Reference, Standard, is_like_a_rerun
from gpulore.bench.measure.closeness import difference, distance, rounding_tolerance
from gpulore.bench.measure.values import Leaves, describe


class Values(Enum):
    """What a round runs on."""

    TIMED = auto()
    FRESH = auto()
    """New values like the timed ones."""
    OTHER_INPUTS = auto()
    OTHER_PARAMETERS = auto()


class Reruns(Protocol):
    """Further runs of the baseline on a round's values."""

    why_not_wide: str

    @property
    def rerun(self) -> Effect: ...

    @property
    def moving(self) -> set[str]: ...

    def __iter__(self) -> Iterator[Reference]: ...


class Misfit(NamedTuple):
    """A part whose type, shape or device differs between the sides."""

    message: str
    only_narrower: bool
    """Whether the candidate's part has the same shape in a narrower type, so that values can be compared."""


@dataclass(frozen=True)
class Round:
    values: Values
    given: Leaves
    """The contents of the arguments before each call."""
    previous: Effect
    """The baseline's effect in the round before."""
    expected: Effect
    found: Effect
    standard: Standard
    reruns: Reruns
    ignored: frozenset[str] = frozenset()
    """Paths of state that is no part of the result, such as a scratch buffer."""
    agreed_at_first: frozenset[str] = frozenset()
    """The paths that were right in the first round."""

    @cached_property
    def answer(self) -> Leaves:
        """The candidate's output, and what it left in the arguments that the baseline changes."""
        left = self.given | self.found.written
        return self.found.returned | {path: left.get(path) for path in self.expected.written}

    def misfits(self) -> Iterator[Misfit]:
        """Up to the first that rules out comparing values."""
        ours, theirs = self.expected.returned | self.expected.written, self.answer
        for path in ours | theirs:
            want, got = (describe(side[path]) if path in side else "absent" for side in (ours, theirs))
            if want != got:
                coarser = rounding_tolerance(theirs.get(path)) > rounding_tolerance(ours.get(path)) > 0
                narrower = coarser and want.partition("[")[2] == got.partition("[")[2]
                yield Misfit(f"The baseline's {path} is {want}, and the candidate's is {got}.", narrower)
                if not narrower:
                    return

    @property
    def is_comparable(self) -> bool:
        return all(misfit.only_narrower for misfit in self.misfits())

    @cached_property
    def kept(self) -> Leaves:
        """The state and gradients that the baseline leaves behind."""
        kept = self.expected.state | self.expected.gradients
        return {path: part for path, part in kept.items() if path not in self.ignored}

    @cached_property
    def undone(self) -> list[str]:
        """The paths of the state and gradients that the baseline updates, and the candidate does not."""
        theirs = self.found.parts
        return [path for path, part in self.kept.items() if describe(theirs.get(path)) != describe(part)]

    @cached_property
    def gaps(self) -> list[Gap]:
        """One for each part that both sides have, or none if values cannot be compared."""
        if not self.is_comparable:
            return []
        ours = self.expected.returned | self.expected.written | self.kept
        theirs, before = self.found.parts | self.answer, self.previous.parts
        gaps: list[Gap] = []
        for path in (path for path in ours if path not in self.undone):
            gap = self.standard.gap(path, ours[path], theirs[path], before.get(path))
            if gap.is_wrong and gap.is_discrete and differ_only_in_ties(ours[path], theirs[path], self.given):
                gap = gap._replace(allowed=gap.found, basis=Basis.TIES)
            if gap.is_wrong and not self.standard.is_fixed and not self.is_random(path):
                gap = self.standard.reconsider(gap, ours[path], theirs[path], self.reruns)
            gaps.append(gap)
            if gap.is_wrong and path in self.kept and not self.is_random(path):
                break  # a model has hundreds of these, and one is enough to refuse it
        return gaps

    @property
    def wrong(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.is_wrong]

    def is_random(self, path: str) -> bool:
        """Whether the baseline's part changes from call to call by more than rounding does.

        A gradient whose true value is zero is all rounding, so gradients are random only if outputs are.
        """
        paths = self.expected.returned if path in self.expected.gradients else [path]
        return any(self._varies(each) for each in paths)

    def _varies(self, path: str) -> bool:
        expected, again = self.expected.parts[path], self.reruns.rerun.parts.get(path)
        if describe(again) != describe(expected):
            return True
        own = rounding_tolerance(expected)
        return difference(expected, again).rms > (own and max(own, self.standard.coarsest))

    def is_like_a_rerun(self, path: str) -> bool:
        if path in self.agreed_at_first and path in self.reruns.moving:
            return True  # both keep state that cannot be reset, such as a count of their calls
        if not self.is_random(path):
            return False
        found, again = (self.found.parts | self.answer)[path], self.reruns.rerun.parts.get(path)
        return is_like_a_rerun(self.expected.parts[path], found, again, is_stateful=not self.given)

    def is_telling(self) -> bool:
        """Whether it exposed a wrong answer, or would have exposed one that ignores its inputs."""
        return not self.is_comparable or bool(self.wrong) or any(map(self._has_moved, self.gaps))

    def _has_moved(self, gap: Gap) -> bool:
        """Whether the baseline's part changed since the round before by clearly more than rounding does."""
        now, before = self.expected.parts[gap.path], self.previous.parts.get(gap.path)
        if describe(now) != describe(before):
            return True
        change = distance(now, before)
        return change > gap.tolerance or change > max(10 * gap.error, gap.tolerance / 4)
