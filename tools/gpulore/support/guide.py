"""gpulore's own guides: the claims that its findings and advice stand on, and the sections that make them."""

from __future__ import annotations

import re
from enum import StrEnum
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_SKILLS = (_PACKAGE / "bundled/skills", _PACKAGE.parents[1] / "skills")  # in a wheel, and in a checkout
_FOOTNOTE = re.compile(r"(?m)^\[\^([^\]]+)\]: (.*)")


class GuideClaim(StrEnum):
    """The id of each claim that the code names. `gpulore check` fails if no skill declares one of them."""

    AMDAHL = "amdahl"
    BASELINE_CHOICE = "baseline-choice"
    BOTH_REGIMES = "both-regimes"
    BOUND_FLOOR = "bound-floor"
    BOUND_ODD_SIDES = "bound-odd-sides"
    BOUND_PEAKS = "bound-peaks"
    CARRY_OVER = "carry-over"
    DATA_PAGE_CACHE = "data-page-cache"
    DATA_PAGEABLE_COST = "data-pageable-cost"
    DATA_STARVED = "data-starved"
    DEVICE_OR_WALL = "device-or-wall"
    EVENT_MILLISECONDS = "event-milliseconds"
    EVENT_ONE_STREAM = "event-one-stream"
    FALSE_SPEED_UPS = "false-speed-ups"
    FIRST_CALLS = "first-calls"
    FLUSH_KIND = "flush-kind"
    GEN_COUNT_MADE = "gen-count-made"
    GEN_FIFTY_TOKENS = "gen-fifty-tokens"
    GEN_FOUR_METRICS = "gen-four-metrics"
    GEN_IDLE_GPU = "gen-idle-gpu"
    GEN_MATCH_DEFINITIONS = "gen-match-definitions"
    GEN_NODE_FALLBACK = "gen-node-fallback"
    GEN_ONE_DIMENSION = "gen-one-dimension"
    GEN_ONE_SITTING = "gen-one-sitting"
    GEN_RECORD_BUILD = "gen-record-build"
    GEN_TWO_PHASES = "gen-two-phases"
    GEN_VLLM_FAILURES = "gen-vllm-failures"
    GEN_WARM_UP = "gen-warm-up"
    GRADIENTS_OFF = "gradients-off"
    HOST_ALLOCATION_COST = "host-allocation-cost"
    HOST_CLOCK = "host-clock"
    HOST_GC_PAUSE = "host-gc-pause"
    HOST_ITEM = "host-item"
    HOST_LAUNCHES = "host-launches"
    HOST_LAZY_LATENCY = "host-lazy-latency"
    NCU_REPLAY = "ncu-replay"
    NEIGHBOUR = "neighbour"
    PEEKING = "peeking"
    PLACEMENT = "placement"
    POWER_CAP = "power-cap"
    PROFILE_BUSY_FIRST = "profile-busy-first"
    PROFILE_LABELS = "profile-labels"
    RANKS_LATE = "ranks-late"
    RUN_ORDER = "run-order"
    SERVE_CLOSED_LOOP = "serve-closed-loop"
    SERVE_COUNT_TOKENS = "serve-count-tokens"
    SERVE_OVERLOAD = "serve-overload"
    SERVE_SAME_SEED = "serve-same-seed"
    SERVE_TAIL_SAMPLES = "serve-tail-samples"
    SEVERAL_READINGS = "several-readings"
    TF32 = "tf32"
    TRACING_OVERHEAD = "tracing-overhead"
    WARM_UNTIL_STEADY = "warm-until-steady"
    WHAT_TO_RECORD = "what-to-record"
    WORK_COUNTS = "work-counts"
    ZEROS_FASTER = "zeros-faster"

    @property
    def section(self) -> str:
        """Where a guide makes it, as ``FILE.md#anchor``. Its id, on a host that has no guides."""
        return _section_by_claim().get(self, self.value)

    def describe(self) -> str:
        check, result = MEASURED.get(self, ("", ""))
        return f"{self}, in {self.section}" + (f". Probe `{check}` on an H100: {result}." if check else ".")


MEASURED = {
    GuideClaim.HOST_CLOCK: ("timers", "without a wait, the host clock reads 13.7 µs for 1.00 ms of work"),
    GuideClaim.FIRST_CALLS: ("warm-up", "the first call takes 281 ms, 2,561× the steady 110 µs"),
    GuideClaim.TRACING_OVERHEAD: ("profiler", "launch-bound code takes 1.23× as long when traced"),
    GuideClaim.RUN_ORDER: (
        "run-order",
        "a matmul differs from itself in 15 of 20 trials timed as one run after the other",
    ),
}
"""The probe's check that sized a mistake, and what it found. A test holds each to the probe's record."""


@cache
def sections() -> dict[str, str]:
    """The Markdown of each section by ``FILE.md#anchor``, from its title on, without footnote lines."""
    found: dict[str, str] = {}
    for file, text in _guides().items():
        # The first part is the title, with what stands under it.
        title, *parts = _FOOTNOTE.sub("", text).removeprefix("# ").split("\n## ")
        subsections = [each for part in parts for each in part.split("\n### ")[1:]]
        found |= {f"{file}#{_anchor(part)}": part for part in (title, *subsections, *parts)}
    return found


@cache
def footnotes() -> dict[str, str]:
    """The Markdown of each claim's footnote, which says what stands behind it, by the claim's id."""
    return {claim: note for text in _guides().values() for claim, note in _FOOTNOTE.findall(text)}


def skill_files(pattern: str) -> list[Path]:
    """The files that match, in any of the skills."""
    return sorted(path for skills in _SKILLS for path in skills.glob(f"*/{pattern}"))


@cache
def _guides() -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in skill_files("references/*.md")}


@cache
def _section_by_claim() -> dict[str, str]:
    """The first section that cites each claim. A subsection comes before the section around it."""
    cited = reversed(sections().items())
    return {claim: name for name, text in cited for claim in re.findall(r"\[\^([^\]]+)\]", text)}


def _anchor(section: str) -> str:
    return re.sub(r"[^\w -]", "", section.partition("\n")[0].lower()).replace(" ", "-")
