"""What a user may choose about a comparison, checked once for both Python and the command line."""

from __future__ import annotations

import math
import os
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from gpulore.bench.analysis.statistics import ALPHA, MARGIN, SpeedVerdict
from gpulore.bench.compare.checks.guards import GUARDS
from gpulore.support.errors import GpuloreError

Clock = Literal["auto", "device", "wall"]
Cache = Literal["warm", "cold"]
Regime = Literal["burst", "sustained"]

REQUIRABLE = tuple(verdict.value for verdict in SpeedVerdict if verdict is not SpeedVerdict.INVALID)
_OPTIONAL_NUMBERS = (
    ("budget", 1e-9, 1e6, "Give a positive number of seconds."),
    ("tolerance", 0, 1e6, "Give a relative error, such as 1e-3."),
    ("max_slowdown", 0, 1, "Give a fraction up to 1: 0.03 is 3%."),
    ("min_quality", -1e300, 1e300, "Give a finite number."),
    ("max_quality", -1e300, 1e300, "Give a finite number."),
)


class Options(Struct, frozen=True):
    """The arguments of ``gpulore.compare`` that the record keeps. That function documents them."""

    budget: float | None = None
    margin: float = MARGIN
    alpha: float = ALPHA
    clock: Clock = "auto"
    cache: Cache = "warm"
    regime: Regime = "burst"
    tolerance: float | None = None
    allow: tuple[str, ...] = ()
    timeout: float = 120.0
    seed: int | None = None
    explain: bool | int | None = False  # a saved record holds whatever the caller passed
    claims: tuple[str, ...] = ()
    max_slowdown: float | None = None
    require: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    quality: str | None = None
    min_quality: float | None = None
    max_quality: float | None = None
    thresholds: tuple[float, ...] = ()
    """Speed-ups that a claim depends on. Sampling goes on while the interval holds one."""

    def __post_init__(self) -> None:
        self._check_number("timeout", 1e-9, 1e6, "Give a positive number of seconds.")
        self._check_number("margin", 0, 0.4999, "Give a fraction below 0.5: 0.005 is 0.5%.")
        self._check_number("alpha", 1e-12, 0.5, "Give an error rate above 0 and up to 0.5, such as 0.05.")
        for name, *limits in _OPTIONAL_NUMBERS:
            if getattr(self, name) is not None:
                self._check_number(name, *limits)  # type: ignore[arg-type]
        if self.quality is None and (self.min_quality is not None or self.max_quality is not None):
            raise GpuloreError("a limit on quality needs a measure", hint="Name one with --quality.")
        backwards = {"kl": self.min_quality, "cosine": self.max_quality, "top1": self.max_quality}
        if backwards.get(self.quality or "") is not None:
            hint = "Use --max-quality for kl, and --min-quality for cosine and top1."
            raise GpuloreError(f"that limit on {self.quality} would ask for a worse output", hint=hint)
        for verdict in self.require:
            _check_choice("a required verdict", verdict, REQUIRABLE)
        if self.seed is not None and not (type(self.seed) is int and 0 <= self.seed < 2**32):
            raise GpuloreError(f"seed cannot be {self.seed!r}", hint="Give a whole number from 0 to 2³² − 1.")
        _check_choice("clock", self.clock, get_args(Clock))
        _check_choice("cache", self.cache, get_args(Cache))
        _check_choice("regime", self.regime, get_args(Regime))
        for guard in self.allow:
            _check_choice("allow", guard, tuple(GUARDS))
        if self.regime == "sustained" and (self.clock == "device" or self.cache == "cold"):
            raise GpuloreError(
                "sustained blocks run back to back, so they use the wall clock and a warm cache",
                hint="Leave out --clock device and --cache cold, or use --regime burst.",
            )

    @property
    def has_gate(self) -> bool:
        return bool(self.require) or self.max_slowdown is not None

    def seeded(self) -> Options:
        """These options with a seed, which is drawn if none was given."""
        return replace(self, seed=int.from_bytes(os.urandom(4))) if self.seed is None else self

    def _check_number(self, name: str, low: float, high: float, hint: str) -> None:
        value = getattr(self, name)
        if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
            raise GpuloreError(f"{name} must be a number, not {value!r}", hint=hint)
        if not low <= value <= high:
            raise GpuloreError(f"{name} cannot be {value:g}", hint=hint)
        if isinstance(value, float):
            force_setattr(self, name, float(value))  # NumPy's floats are a subclass, which msgspec refuses


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise GpuloreError(f"{name} cannot be {value!r}", hint=f"Choose from {', '.join(choices)}.")
