"""What a record says about the machine. People publish records, so nothing here names a host or a user."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

POWER_CAP = "power cap"

# Idleness, application clocks and the like also have bits, but they are no slow-down under load.
_SLOW_DOWNS = {
    0x04: POWER_CAP,
    0x08: "hardware slow-down",
    0x20: "temperature",
    0x40: "temperature",
    0x80: "power brake",
}

Column = tuple[int | None, ...]


class Environment(Struct, frozen=True, kw_only=True):
    """The device and the software of a measurement. None stands for unknown, or does not apply."""

    device: Literal["cuda", "cpu"]
    model: str
    capability: str | None = None
    multiprocessors: int | None = None
    memory_bytes: int | None = None
    l2_bytes: int | None = None
    power_limit_w: int | None = None
    max_sm_mhz: int | None = None
    mig: bool | None = None
    neighbours: int | None = None
    """Other compute processes on the GPU."""
    driver: str | None = None
    cuda: str | None = None
    torch: str | None = None
    python: str | None = None
    system: str | None = None
    gpulore: str | None = None
    seed: int | None = None

    def rows(self) -> list[tuple[str, str]]:
        """The known facts as rows for a report's table."""
        device = _listed(
            ("{}", self.model),
            ("{:.0f} GiB", self.memory_bytes / 2**30 if self.memory_bytes else None),
            ("{:.0f} MiB L2", self.l2_bytes / 2**20 if self.l2_bytes else None),
            ("{} W limit", self.power_limit_w),
            ("MIG", self.mig or None),
        )
        software = _listed(
            ("driver {}", self.driver),
            ("CUDA {}", self.cuda),
            ("torch {}", self.torch),
            ("Python {}", self.python),
            ("gpulore {}", self.gpulore),
        )
        rows = [
            ("Device", device),
            ("Software", software),
            ("Other processes", _listed(("{}", self.neighbours))),
            ("Seed", _listed(("{}", self.seed))),
        ]
        return [(label, text) for label, text in rows if text]


class HostEnvironment(Environment, frozen=True, kw_only=True):
    """An environment with the state of the host, and the commit of the code that was measured."""

    threads: int | None = None
    """The threads over which an operation on the CPU is spread."""
    cores: int | None = None
    """The cores that this process may use."""
    load: float | None = None
    """The load average of the last minute."""
    commit: str | None = None
    """Ends in ``-dirty`` if tracked files differ from it."""

    def describe_host(self) -> str:
        return _listed(("cores {}", self.cores), ("threads {}", self.threads), ("load {:.1f}", self.load))

    def rows(self) -> list[tuple[str, str]]:
        more = [("Host", self.describe_host()), ("Commit", self.commit or "")]
        return [*super().rows(), *((label, text) for label, text in more if text)]


def _listed(*parts: tuple[str, object]) -> str:
    return ", ".join(form.format(value) for form, value in parts if value is not None)


class Readings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """NVML's readings during a measurement, as columns. A field that the card never gave is empty."""

    time_s: tuple[int | float, ...] = ()
    sm_mhz: Column = ()
    memory_mhz: Column = ()
    power_w: Column = ()
    temperature_c: Column = ()
    throttle: Column = ()
    """NVML's bit masks of the reasons for which the clocks were held down."""
    neighbours: Column = ()

    def throttle_shares(self) -> dict[str, float]:
        """For each reason for a slow-down that was seen, the share of readings that show it."""
        masks = known(self.throttle)
        seen = [{name for bit, name in _SLOW_DOWNS.items() if mask & bit} for mask in masks]
        reasons = sorted(set().union(*seen))
        return {name: sum(name in names for names in seen) / len(masks) for name in reasons}

    def reached_power_cap(self) -> bool:
        return POWER_CAP in self.throttle_shares()

    def most_neighbours(self) -> int | None:
        """The most other processes that were on the GPU at once. None if NVML would not say."""
        return max(known(self.neighbours), default=None)


def known(column: Column) -> list[int]:
    """The column without the readings that NVML did not answer."""
    return [value for value in column if value is not None]
