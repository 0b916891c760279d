"""The checks, in the order in which they run."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpulore.bench.probe.check import Check

EXPERIMENT_IDS = ("launches", "hidden-sync", "allocator", "alignment", "pageable-copy")
"""Those that are experiments of our guides."""
# warm-up is first because it needs a process that has loaded no kernels yet. Those up to timers time
# launches, so they precede all tracing, which starts at its end and slows a process's launches for good.
CHECK_IDS = (
    "warm-up",
    "prefill-decode",
    "timers",
    "clock-drift",
    "input-data",
    "cache-state",
    "side-stream",
    "run-order",
    "carry-over",
    "placement",
    "baseline",
    "neighbour",
    "profiler",
    "amdahl",
    "work-counts",
    "starved-loader",
    "page-cache",
    "closed-loop",
    "slowest-rank",
    *EXPERIMENT_IDS,
)


def load_check(check_id: str) -> Check[Any]:
    if check_id in EXPERIMENT_IDS:
        from gpulore.bench.probe.checks.pairs import CHECKS

        return CHECKS[check_id]
    check: Check[Any] = import_module(f"gpulore.bench.probe.checks.{check_id.replace('-', '_')}").CHECK
    return check
