"""Probe records, and how they are read. No stored verdict is trusted: the samples are judged again."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert, to_builtins
from msgspec.structs import replace

from gpulore.bench.analysis.machine import Environment
from gpulore.bench.probe.check import BaseSamples, Check, Figures, Judgement
from gpulore.bench.probe.registry import CHECK_IDS, load_check
from gpulore.bench.probe.verdict import INCONCLUSIVE, SKIPPED, ProbeVerdict, ResultState
from gpulore.support.errors import GpuloreError
from gpulore.support.expectation import Expectation
from gpulore.support.records import Json, check_record, typed
from gpulore.support.report import Chart

FORMAT = 1


class Entry(Struct, frozen=True, omit_defaults=True):
    """One check, as a record stores it."""

    id: str
    verdict: ProbeVerdict
    summary: str
    judge: int | None = None
    figures: Figures | None = None
    samples: Json | None = None
    """Still plain JSON: only the check knows their type, and it may come from a newer gpulore."""
    seconds: int | float | None = None
    failed: bool = False
    code_sha256: str | None = None
    """Of the file that ran, if this is an experiment."""

    def __post_init__(self) -> None:
        if self.samples is not None and (self.judge is None or "telemetry" not in self.samples):
            raise ValueError(f'check {self.id} has samples, but no "judge" version or no "telemetry"')


class ProbeRecord(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: str = "probe"
    date: str | None = None
    quick: bool = False
    seconds: float | None = None
    environment: Environment
    checks: Sequence[Entry]


class Result(Struct, frozen=True):
    """One check of a record, as this release judges it."""

    id: str
    verdict: ProbeVerdict
    summary: str
    figures: Figures
    stored_verdict: ProbeVerdict
    state: ResultState
    path: str
    check: Check[Any] | None
    """None for a check that this release does not know."""
    samples: BaseSamples | None = None
    edited: tuple[str, ...] = ()
    """Which of the stored verdict, summary and figures do not follow from the samples."""
    code_sha256: str | None = None

    @property
    def is_cpu_experiment(self) -> bool:
        return getattr(self.samples, "on_cpu", False)

    def expecting(self, expect: Expectation) -> Result:
        """An experiment's result, for a claim that may expect something else by now."""
        if not (self.code_sha256 and self.samples):
            return self
        from gpulore.bench.probe import experiment_judge

        assert isinstance(self.samples, experiment_judge.Samples)
        samples = replace(self.samples, expect=expect)
        check = experiment_judge.check_for(samples)
        return replace(self, verdict=check.judge(samples).verdict, check=check, samples=samples)

    @property
    def question(self) -> str:
        return self.check.question if self.check else ""

    def charts(self) -> Sequence[Chart]:
        if self.check is None or self.samples is None:
            return ()
        with _refusing_bad_samples(self.id, self.path):
            return self.check.charts(self.samples)


class Run(Struct, frozen=True):
    environment: Environment
    quick: bool
    results: Sequence[Result]
    record: Json
    """The JSON that was read, with this release's verdicts in place of the stored ones."""

    @property
    def gpu(self) -> str | None:
        """The card's short name, such as ``H100``. None for a record that is no GPU evidence."""
        if self.environment.device != "cuda" or not self.environment.capability:
            return None
        name = re.sub(r"\b(NVIDIA|GeForce|Tesla) ", "", self.environment.model)
        return re.split(r"[ -](?:\d+GB|SXM|PCI[Ee]|HBM|NVL|MIG)", name)[0]

    @property
    def place(self) -> str:
        """What follows "on" in a label."""
        return self.gpu or "a CPU"

    def of(self, result: Result) -> Run:
        """The run as far as it concerns one result. An experiment that needs no GPU uses none."""
        on_cpu = result.is_cpu_experiment and self.environment.device != "cpu"
        return replace(self, environment=Environment(device="cpu", model="CPU")) if on_cpu else self


def judge_samples(check_id: str, data: Json, code_sha256: str | None = None) -> tuple[Entry, BaseSamples]:
    """Validate and judge a check's samples. Returns the entry to store, and the samples as their type."""
    check = _experiment_check() if code_sha256 else load_check(check_id)
    samples = convert(data, check.samples_type)
    verdict, summary, figures = check.judge(samples)
    entry = Entry(check_id, verdict, summary, check.judge_version, rounded(figures), data)
    return replace(entry, code_sha256=code_sha256), samples


def _experiment_check(samples: Any = None) -> Check[Any]:
    from gpulore.bench.probe.experiment_judge import check_for  # it loads the types of `compare`

    return check_for(samples)


def rounded(value: Any) -> Any:
    """Round every float to five significant digits: finer than any timer, and it halves a record's size."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    if isinstance(value, float):
        short = float(f"{value:.5g}")
        return int(short) if short == int(short) else short
    return value


def read_run(data: Any, path: str | Path) -> Run:
    """Validate the JSON data of a probe record, and judge each of its checks."""
    record = typed(check_record(data, "probe", FORMAT, path), ProbeRecord, path)
    if not _is_finite(data):
        raise _damaged("it holds a number that is not finite", path)
    if twice := [name for name, count in Counter(entry.id for entry in record.checks).items() if count > 1]:
        raise _damaged(f"check {twice[0]} is there twice", path)
    judged = [_judge_again(entry, str(path)) for entry in record.checks]
    checks = [old | to_builtins(entry) for old, (entry, _) in zip(data["checks"], judged, strict=True)]
    return Run(record.environment, record.quick, [result for _, result in judged], data | {"checks": checks})


def _judge_again(stored: Entry, path: str) -> tuple[Entry, Result]:
    """The entry as this release would store it, and the result to show."""
    code = stored.code_sha256
    check = _experiment_check() if code else load_check(stored.id) if stored.id in CHECK_IDS else None
    version = stored.judge or 0
    if check is None or (stored.samples and version > check.judge_version):
        unjudged = INCONCLUSIVE, "A newer gpulore recorded this. Upgrade to judge it."
        return stored, Result(stored.id, *unjudged, {}, stored.verdict, ResultState.NEWER, path, check)
    if stored.samples:
        with _refusing_bad_samples(stored.id, path):
            entry, samples = judge_samples(stored.id, stored.samples, code)
        check = _experiment_check(samples) if code else check
    else:
        entry, samples = replace(stored, verdict=INCONCLUSIVE if stored.failed else SKIPPED), None
    edited = tuple(key for key in Judgement._fields if not _same(getattr(stored, key), getattr(entry, key)))
    state = ResultState.EDITED if edited else ResultState.CURRENT
    if samples and version < check.judge_version:
        state, edited = ResultState.OLDER, ()
    judgement = Judgement(entry.verdict, entry.summary, entry.figures if samples and entry.figures else {})
    return entry, Result(stored.id, *judgement, stored.verdict, state, path, check, samples, edited, code)


def _same(stored: object, judged: object) -> bool:
    """Whether two values are equal, except for a last digit, which another platform may round differently."""
    if isinstance(stored, dict) and isinstance(judged, dict):
        return stored.keys() == judged.keys() and all(_same(stored[key], judged[key]) for key in stored)
    if isinstance(stored, int | float) and isinstance(judged, int | float):
        return math.isclose(stored, judged, rel_tol=2e-4, abs_tol=1e-9)
    return stored == judged


def _is_finite(value: object) -> bool:
    """Whether JSON data is free of NaN, infinity and huge integers, all of which msgspec lets through."""
    if not isinstance(value, dict | list):
        return not isinstance(value, int | float) or abs(value) < 1e300
    items = value.values() if isinstance(value, dict) else value
    # Nearly every item is a float. Testing those here, without a call, makes `gpulore check` faster.
    return all(abs(item) < 1e300 if type(item) is float else _is_finite(item) for item in items)


@contextmanager
def _refusing_bad_samples(check_id: str, path: str) -> Iterator[None]:
    """Refuse samples that have the wrong type, or that no run gives, such as pairs of unequal length."""
    try:
        yield
    except (ValidationError, ArithmeticError, LookupError, ValueError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else str(error).replace("`$.", "`")
        raise _damaged(f"the samples of check {check_id} cannot be judged ({why})", path) from None


def _damaged(fault: str, path: str | Path) -> GpuloreError:
    return GpuloreError(fault, path=path, hint="Restore the saved record, or run `gpulore probe` again.")
