"""The result of a comparison."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from gpulore.bench.compare import exports
from gpulore.bench.compare.judge import gate, judge
from gpulore.bench.compare.record import JUDGED_KEYS, ComparisonRecord, read_comparison
from gpulore.bench.compare.report import comparison_report, headline
from gpulore.support import render
from gpulore.support.errors import GpuloreError
from gpulore.support.records import Json, write_record
from gpulore.support.redaction import redact
from gpulore.support.report import Report


@dataclass(frozen=True, repr=False)
class Comparison:
    """What ``gpulore.compare`` found. ``print`` shows it as a table."""

    record: Json
    """Everything, as JSON data: the verdict, the raw samples, the telemetry and the environment."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "record", redact(self.record))

    @property
    def verdict(self) -> str:
        """``faster``, ``slower``, ``equivalent``, ``inconclusive`` or ``invalid``."""
        verdict: str = self.record["verdict"]
        return verdict

    @property
    def speedup(self) -> float | None:
        """Baseline time over candidate time, so above 1 is a gain. None if the verdict is ``invalid``."""
        speedup: float | None = self.record["speedup"]
        return speedup

    @property
    def interval(self) -> tuple[float, float] | None:
        """Where the speed-up lies. None if the verdict is ``invalid`` or there were too few pairs."""
        bounds = self.record["interval"]
        return None if bounds is None else (bounds[0], bounds[1])

    @property
    def baseline_us(self) -> float | None:
        """The baseline's mean time a call, in microseconds, by the deciding clock, if it has one."""
        return self._time("baseline_us")

    @property
    def candidate_us(self) -> float | None:
        """The same for the candidate. ``speedup`` is the ratio of the two."""
        return self._time("candidate_us")

    def _time(self, key: str) -> float | None:
        time: float | None = self.record[key]
        return None if self.record["clock"] == "figure" else time

    @property
    def skipped(self) -> list[dict[str, str]]:
        """Each ``check`` that was not made, with the ``reason``."""
        return list(self.record["skipped"])

    @property
    def quality(self) -> Json | None:
        """With ``quality=``, its ``name``, ``value`` and ``interval``."""
        quality: Json | None = self.record["quality"]
        return quality

    @property
    def reasons(self) -> list[dict[str, str]]:
        """Each has a ``code``, a ``severity``, a ``message`` and the ``guide`` section that explains it."""
        return list(self.record["reasons"])

    def require(self, *verdicts: str, max_slowdown: float | None = None) -> None:
        """Fail a test, with the table, unless the result is acceptable. A pass prints what it rules out.

        Args:
            verdicts: The verdicts to accept.
            max_slowdown: Accept a valid result that is not slower by more than this fraction, as far as
                the gate can tell. By default it is the one that was given to ``compare``.

        Raises:
            AssertionError: If the result is not acceptable.
        """
        __tracebackhide__ = True  # so that pytest points at the caller
        record = ComparisonRecord.from_json(self.record)
        outcome = gate(
            record, verdicts, record.options.max_slowdown if max_slowdown is None else max_slowdown
        )
        if outcome is None:
            raise GpuloreError(
                "nothing is required", hint='Try require("faster") or require(max_slowdown=0.03).'
            )
        if not outcome.passed:
            raise AssertionError(f"{outcome.message}\n\n{self}")
        print(outcome.message)

    def to_markdown(self) -> str:
        """The report as Markdown, for a pull request."""
        return exports.to_markdown(ComparisonRecord.from_json(self.record))

    def to_html(self) -> str:
        """One self-contained page with plots."""
        return render.to_html(self._report())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the record, for ``Comparison.load`` or ``gpulore compare --from``."""
        write_record(Path(path), self.record)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Comparison:
        """Read a saved record and judge its samples again. It needs neither a GPU nor torch."""
        saved, measured = read_comparison(Path(path))
        judged = judge(measured).to_json()
        return cls(judged | saved | {key: judged[key] for key in (*JUDGED_KEYS, "passes")})

    def _report(self) -> Report:
        return comparison_report(ComparisonRecord.from_json(self.record))

    def __str__(self) -> str:
        return render.to_text(self._report()).rstrip("\n")

    def __repr__(self) -> str:
        return f"<Comparison {headline(ComparisonRecord.from_json(self.record))}>"
