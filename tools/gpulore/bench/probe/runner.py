"""Run checks in a worker process, so that a crash, a hang or a full memory costs only one of them."""

from __future__ import annotations

import gc
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from time import perf_counter

from msgspec import to_builtins
from msgspec.structs import replace

from gpulore.bench.analysis.machine import Environment
from gpulore.bench.compare.isolation import Isolated
from gpulore.bench.measure.child import ChildError, Worker
from gpulore.bench.measure.device import Unsupported, open_device, require_torch
from gpulore.bench.measure.environment import read_environment
from gpulore.bench.measure.telemetry import Telemetry
from gpulore.bench.probe.check import BaseSamples
from gpulore.bench.probe.experiment import Experiment, built_in_experiment, code_sha256
from gpulore.bench.probe.experiment_runner import describe_device, measure_experiment, require_needs
from gpulore.bench.probe.registry import CHECK_IDS, EXPERIMENT_IDS, load_check
from gpulore.bench.probe.results import Entry, ProbeRecord, judge_samples, rounded
from gpulore.bench.probe.rig import Rig
from gpulore.bench.probe.verdict import INCONCLUSIVE, SKIPPED
from gpulore.support.errors import GpuloreError
from gpulore.support.records import plain
from gpulore.support.redaction import redact

_START_LIMIT_S = 300  # importing torch from a cold network disk
_TELEMETRY_ROWS = 40
_QUICK_BUDGET_S = 1
_PATH = re.compile(r"""(?<![\w/])(?:[A-Za-z]:\\|~?/)[^\s'"`:,)]*[/\\][^\s'"`:,)]*""")


@dataclass(frozen=True)
class Plan:
    """Which checks to run, and how. If none is ``named``, all of them run."""

    named: Sequence[str] = ()
    device: str = "cuda"
    quick: bool = False
    seed: int = 0
    limit_s: float = 120
    experiments: Sequence[Experiment] | None = None
    """Those of a knowledge base, in place of the built-in checks."""
    may_lack_device: bool = False
    """Whether to go on with the experiments that need no GPU, if there is none."""

    def steps(self) -> dict[str, Experiment | None]:
        """The checks in the order in which they run, each with its experiment if it is one."""
        if self.experiments is None:
            names = [name for name in CHECK_IDS if not self.named or name in self.named]
            return {name: built_in_experiment(name) if name in EXPERIMENT_IDS else None for name in names}
        return {each.name: each for each in self.experiments if not self.named or each.name in self.named}


def run_probe(plan: Plan, on_done: Callable[[Entry, str], object]) -> tuple[ProbeRecord, bool]:
    """Run the plan's checks. Returns the record, and whether Ctrl-C cut it short.

    ``on_done`` gets each check's entry and, if it failed, the traceback, which stays out of the record.
    """
    start, steps = perf_counter(), plan.steps()
    entries: list[Entry] = []
    interrupted = False
    with Worker(quiet=True) as worker, Isolated(lambda _: None) as child:
        environment = _environment(worker, child, plan)
        try:
            for check_id, experiment in steps.items():
                if experiment:
                    worker.close()  # or it would be another process on the GPU
                    run = partial(_run_experiment, child, plan, experiment, environment)
                else:
                    run = partial(_run_check, worker, plan, check_id)
                entry, detail = _attempt(check_id, run)
                entries.append(entry)
                on_done(entry, detail)
        except KeyboardInterrupt:
            if not any(entry.samples for entry in entries):
                raise
            interrupted = True
    entries += [Entry(left, SKIPPED, "The run was interrupted.") for left in list(steps)[len(entries) :]]
    hashes = {name: code_sha256(each.code) for name, each in steps.items() if each}
    entries = [replace(entry, code_sha256=hashes.get(entry.id)) for entry in entries]
    date, took = datetime.now(UTC).date().isoformat(), round(perf_counter() - start, 1)
    record = ProbeRecord(date=date, quick=plan.quick, seconds=took, environment=environment, checks=entries)
    return record, interrupted


def _environment(worker: Worker, child: Isolated, plan: Plan) -> Environment:
    """Describe the device in the process that measures first."""
    experiments = plan.steps().values()
    if all(experiments):
        try:
            if any(each and each.needs_gpu for each in experiments):
                return describe_device(child, plan.device, plan.seed)
        except GpuloreError as error:
            if not (plan.may_lack_device and error.cause.startswith(("no GPU", "torch is not installed"))):
                raise
        return describe_device(child, "cpu", plan.seed)
    try:
        environment: Environment = worker.call(describe_machine, plan, limit_s=_START_LIMIT_S)
    except ChildError as error:
        hint = 'Check that `python -c "import torch"` and `nvidia-smi` work.'
        raise GpuloreError(f"cannot start measuring: {error.cause}", hint=hint) from None
    return environment


def _attempt(check_id: str, run: Callable[[], Entry]) -> tuple[Entry, str]:
    start = perf_counter()
    try:
        entry = run()
    except Unsupported as error:
        return Entry(check_id, SKIPPED, _publishable(error)), ""
    except GpuloreError as error:
        if "out of memory" in error.cause or error.cause.startswith("MemoryError"):
            return Entry(check_id, SKIPPED, "It ran out of memory. Free the device and run it again."), ""
        entry = Entry(check_id, INCONCLUSIVE, f"The check failed. {_publishable(error)}", failed=True)
        return entry, error.detail if isinstance(error, ChildError) else error.traceback or ""
    return replace(entry, seconds=round(perf_counter() - start, 1)), ""


def _run_check(worker: Worker, plan: Plan, check_id: str) -> Entry:
    check = load_check(check_id)
    if plan.device == "cpu" and not check.on_cpu:
        raise Unsupported("it needs a GPU")
    if plan.quick and check.slow and not plan.named:
        raise Unsupported("`--quick` leaves it out unless it is named")
    if check.fresh_process and plan.device != "cpu":
        worker.close()
    # Start the worker first, so that importing torch does not count against the check's time limit.
    worker.call(describe_machine, plan, limit_s=_START_LIMIT_S)
    entry: Entry = worker.call(measure_check, plan, check_id, check.measure, limit_s=plan.limit_s)
    return entry


def _run_experiment(child: Isolated, plan: Plan, experiment: Experiment, environment: Environment) -> Entry:
    require_needs(experiment, environment)
    if plan.quick:
        experiment = experiment._replace(options=replace(experiment.options, budget=_QUICK_BUDGET_S))
    samples = measure_experiment(child, experiment, plan.device, plan.seed, plan.limit_s)
    # The summary is judged from the samples as they are stored, which is redacted.
    data = redact(rounded(plain(samples) | {"telemetry": plain(samples.telemetry)}))
    return judge_samples(experiment.name, data, code_sha256(experiment.code))[0]


def _publishable(error: GpuloreError) -> str:
    """The error as a sentence, without the paths that would name a user."""
    text = _PATH.sub("…", f"{error.cause.rstrip('.')[:300]}. {error.hint or ''}").strip()
    return text if text.startswith(("ncu", "torch")) else text[0].upper() + text[1:]


def describe_machine(plan: Plan) -> Environment:
    """Open the device and describe it. Runs in the worker."""
    require_torch()
    return read_environment(open_device(plan.device), plan.seed)


def measure_check(plan: Plan, check_id: str, measure: Callable[[Rig], BaseSamples]) -> Entry:
    """Measure one check while reading NVML, and judge the samples as they are stored. Runs in the worker."""
    import torch

    device = open_device(plan.device)
    torch.manual_seed(plan.seed)
    torch.set_num_threads(1)  # torch's idle threads spin, and would compete with the one being timed
    gc.freeze()  # a full collection over torch's objects would stall a sample for 100 ms
    try:
        with Telemetry(device) as telemetry, torch.no_grad():
            samples = measure(Rig(device, plan.seed, quick=plan.quick))
    finally:
        gc.collect()
        if device.is_gpu:
            torch.cuda.empty_cache()
    readings = telemetry.so_far(at_most=_TELEMETRY_ROWS)
    data = rounded(to_builtins(samples) | {"telemetry": to_builtins(readings)})
    if "note" in data:
        data["note"] = _publishable(GpuloreError(data["note"]))
    return judge_samples(check_id, data)[0]
