"""The reasons that come with a verdict, and the findings from which some of them are made."""

from __future__ import annotations

from enum import StrEnum
from typing import Self

from msgspec import Struct

from gpulore.support.findings import Severity
from gpulore.support.guide import Section


class ReasonCode(StrEnum):
    """Each code has a severity, and the section of the guide that explains it."""

    severity: Severity
    guide: Section

    def __new__(cls, code: str, severity: Severity, guide: Section) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.severity, member.guide = code, severity, guide
        return member

    # Every error is a guard, with a file of its name in guards/. The most general comes first.
    MISMATCH = "mismatch", "error", Section.FALSE_SPEED_UPS
    PRECISION = "precision", "error", Section.FALSE_SPEED_UPS
    DOMAIN = "domain", "error", Section.FALSE_SPEED_UPS
    PARAMETERS = "parameters", "error", Section.FALSE_SPEED_UPS
    STATE = "state", "error", Section.FALSE_SPEED_UPS
    ALIAS = "alias", "error", Section.FALSE_SPEED_UPS
    MUTATION = "mutation", "error", Section.FALSE_SPEED_UPS
    CACHED = "cached", "error", Section.FALSE_SPEED_UPS
    UNFINISHED = "unfinished", "error", Section.FALSE_SPEED_UPS
    SUBCLASS = "subclass", "error", Section.FALSE_SPEED_UPS
    PATCHED = "patched", "error", Section.FALSE_SPEED_UPS
    INSENSITIVE = "insensitive", "error", Section.FALSE_SPEED_UPS

    UNCHECKED = "unchecked", "warning", Section.FALSE_SPEED_UPS
    FIXED_INPUTS = "fixed_inputs", "warning", Section.FALSE_SPEED_UPS
    UNREPEATABLE = "unrepeatable", "warning", Section.FALSE_SPEED_UPS
    SAME_FILE = "same_file", "warning", Section.FALSE_SPEED_UPS
    MODES = "modes", "warning", Section.FALSE_SPEED_UPS
    SETTINGS = "settings", "note", Section.FALSE_SPEED_UPS
    LAYOUT = "layout", "note", Section.FALSE_SPEED_UPS
    TOLERANCE = "tolerance", "note", Section.FALSE_SPEED_UPS
    IN_PLACE = "in_place", "note", Section.INPUTS

    INTERVAL = "interval", "note", Section.PAIRING
    BUDGET = "budget", "warning", Section.PAIRING
    RANKS = "ranks", "note", Section.PAIRING
    DRIFT = "drift", "note", Section.PAIRING
    SLOW_CALLS = "slow_calls", "warning", Section.PAIRING
    THROTTLED = "throttled", "warning", Section.CLOCKS
    REGIMES_DISAGREE = "regimes_disagree", "warning", Section.CLOCKS
    SUSTAINED_SKIPPED = "sustained_skipped", "warning", Section.CLOCKS
    CLOCKS_DISAGREE = "clocks_disagree", "warning", Section.TIMERS
    NO_GPU_WORK = "no_gpu_work", "warning", Section.TIMERS
    TRACED_BEFORE = "traced_before", "warning", Section.TIMERS
    NEIGHBOURS = "neighbours", "warning", Section.RECORD
    BUSY_HOST = "busy_host", "warning", Section.RECORD
    UNAVAILABLE = "unavailable", "warning", Section.RECORD
    UNSTEADY = "unsteady", "warning", Section.WARM_UP
    FITS_IN_CACHE = "fits_in_cache", "note", Section.CACHE


GUARD_CODES = tuple(code for code in ReasonCode if code.severity == "error")


class Finding(Struct, frozen=True, omit_defaults=True):
    """Something that was noticed, before the user's ``--allow`` decides how severe it is."""

    code: ReasonCode
    message: str
    remedy: str = ""
    """What to do about a refusal, where ``--allow`` is not the answer."""

    def refuses(self, allowed: tuple[str, ...]) -> bool:
        """Whether it makes the verdict ``invalid``."""
        return self.code in GUARD_CODES and self.code not in allowed


class Reason(Struct, frozen=True):
    """A finding as the user sees it."""

    code: ReasonCode
    severity: Severity
    message: str
    guide: str


class Findings:
    """Collects findings during a run. It keeps the first for each code and subject."""

    def __init__(self) -> None:
        self._first: dict[tuple[ReasonCode, str], Finding] = {}

    def add(self, code: ReasonCode, message: str, about: str = "", remedy: str = "") -> None:
        self._first.setdefault((code, about), Finding(code, message, remedy))

    def so_far(self) -> tuple[Finding, ...]:
        return tuple(self._first.values())
