"""``gpulore probe``"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import click

from gpulore.bench.measure.device import parse_device
from gpulore.bench.probe.experiment import Experiment, installed_experiments
from gpulore.bench.probe.registry import CHECK_IDS, load_check
from gpulore.bench.probe.report import experiments_report, list_report, run_report
from gpulore.bench.probe.results import FORMAT, Entry, ProbeRecord, Run, read_run
from gpulore.bench.probe.runner import Plan, run_probe
from gpulore.bench.probe.verdict import ResultState
from gpulore.cli._output import (
    file_option,
    format_option,
    html_option,
    print_report,
    progress_bars,
    save_and_print,
    saved_option,
    say,
)
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError
from gpulore.support.outputs import kind_of
from gpulore.support.records import Json, load_record, plain, read_record
from gpulore.support.spelling import did_you_mean

_MEASURING_OPTIONS = ("device", "quick", "seed", "timeout")
_DEFAULT = click.core.ParameterSource.DEFAULT


@click.command("probe")
@click.argument("checks", nargs=-1, metavar="[PATH] [CHECK]...")
@click.option("--device", default="cuda", show_default=True, metavar="NAME", help="cuda, cuda:N or cpu.")
@click.option("--quick", is_flag=True, help="Take fewer samples, and leave out the slowest checks.")
@click.option("--list", "list_checks", is_flag=True, help="List the checks and run none.")
@saved_option("Show a saved record, judged again from its samples. Needs no GPU.")
@file_option("--out", "Save the record: verdicts, raw samples, telemetry and environment.", "probe")
@html_option
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    help="For data and coin flips. Random by default.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86400),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="Give up on a check after this long.",
)
@format_option("markdown")
@click.pass_context
def command(
    ctx: click.Context,
    *,
    checks: tuple[str, ...],
    device: str,
    quick: bool,
    list_checks: bool,
    saved: Path | None,
    out: Path | None,
    html: Path | None,
    seed: int | None,
    timeout: int,
    output_format: str,
) -> None:
    """Find out which timing traps are real on this GPU, or run the experiments at PATH.

    Each check measures one trap beside its remedy. The probe changes no GPU setting. It exits 0 whatever
    the verdicts, and 1 if a check crashed or hung or a saved record was edited.

    PATH is a knowledge base or a skill, perhaps an installed one. This runs its code. A knowledge base gets
    the record in knowledge/evidence, unless you give --out.

    \b
    Examples:
      gpulore probe --quick
      gpulore probe timers run-order
      gpulore probe --out mine.json --html mine.html
      gpulore probe --from mine.json
      gpulore probe .
    """
    experiments = evidence = None
    if checks and checks[0] not in CHECK_IDS and saved is None and Path(checks[0]).is_dir():
        (experiments, evidence), checks = _experiments_at(Path(checks[0])), checks[1:]
    if saved is None:
        _require_known(checks, CHECK_IDS if experiments is None else [each.name for each in experiments])
    if list_checks:
        if saved or out:
            raise GpuloreError("--list reads and saves no record", hint="Drop --from and --out, or --list.")
        if experiments:
            print_report(
                experiments_report(experiments), _experiment_listing(experiments), output_format, html
            )
        else:
            print_report(list_report(), _listing(), output_format, html)
        return
    if out and (checks or saved is None):
        _refuse_dropping(out, checks or ([each.name for each in experiments] if experiments else CHECK_IDS))
    crashed = interrupted = False
    if saved is None:
        seed = int.from_bytes(os.urandom(3)) if seed is None else seed
        any_device = bool(experiments) and ctx.get_parameter_source("device") is _DEFAULT
        plan = Plan(checks, parse_device(device), quick, seed, timeout, experiments, any_device)
        measured, interrupted = _measure(plan)
        crashed = any(entry.failed for entry in measured.checks)
        run = read_run(plain(measured), out or "the new record")
        if evidence and not out and any(entry.samples for entry in measured.checks):
            out = _new_record(evidence, run)
    else:
        _refuse_measuring_options(ctx)
        record = read_record(saved, "probe", FORMAT)
        run = read_run(record, saved)
        if checks:
            run = read_run(_only(checks, record, saved), saved)
    save_and_print(run_report(run), run.record, output_format, out, html)
    if interrupted:
        raise KeyboardInterrupt
    edited = out is None and any(result.state is ResultState.EDITED for result in run.results)
    if edited:
        option = f"--out {shlex.quote(str(saved))}"
        say(f"{saved}: the record was edited. Restore it, or judge it again by adding `{option}`.")
    ctx.exit(int(crashed or edited))


def _experiments_at(path: Path) -> tuple[list[Experiment], Path | None]:
    """The experiments under ``path``, and the folder for their record if it is part of a knowledge base."""
    if installed := list(installed_experiments(path)):
        return installed, None
    from gpulore.knowledge.derived import probes  # a machine that only measures may lack what these load
    from gpulore.knowledge.library.layout import EVIDENCE
    from gpulore.knowledge.library.loader import load_sound

    library = load_sound(path)
    inside = (each for each in library.experiments.values() if _lies_in(library.root / each.path, path))
    found = [probes.read_experiment(each, os.path.relpath(library.root / each.path)) for each in inside]
    if not found:
        hint = f"Add one with `{command_line('cite', 'ID', experiment='FILE', at_least='X')}`."
        raise GpuloreError("no claim there rests on an experiment", path=path, hint=hint)
    return found, Path(os.path.relpath(library.root / EVIDENCE))


def _lies_in(file: Path, folder: Path) -> bool:
    return file.is_relative_to(folder.resolve())


def _new_record(folder: Path, run: Run) -> Path:
    """A path that no record has, named after the card."""
    card = "-".join(re.findall(r"\w+", (run.gpu or "cpu").lower()))
    return next(path for n in count(1) if not os.path.lexists(path := folder / f"{card}-{n}.json"))


def _refuse_dropping(out: Path, checks: Sequence[str]) -> None:
    """A record of some checks does not make one of other checks obsolete."""
    earlier = load_record(out, ProbeRecord, "probe", FORMAT).checks if kind_of(out) else ()
    if any(each.id not in checks for each in earlier):
        hint = "Give --out another path, or delete the file."
        raise GpuloreError("this would drop the other checks", path=out, hint=hint, kind="usage")


def _require_known(checks: tuple[str, ...], known: Sequence[str]) -> None:
    for name in checks:
        if name not in known:
            hint = did_you_mean(name.lower(), known) or (
                "--list shows them. For an experiment, name the folder of its knowledge base or skill first."
            )
            if name.endswith(".json"):
                hint = f"To show a record, run `{command_line('probe', from_=name)}`."
            raise GpuloreError(f"there is no check {name!r}", hint=hint)


def _refuse_measuring_options(ctx: click.Context) -> None:
    for name in _MEASURING_OPTIONS:
        if ctx.get_parameter_source(name) is not _DEFAULT:
            raise GpuloreError(
                f"--from measures nothing, so --{name} has no effect", hint="Drop one of them."
            )


def _only(checks: tuple[str, ...], record: Json, path: Path) -> Json:
    entries = [entry for entry in record["checks"] if entry["id"] in checks]
    if absent := sorted(set(checks) - {entry["id"] for entry in entries}):
        raise GpuloreError(f"it has no {', '.join(absent)}", path=path, hint="Name no check to see them all.")
    return {**record, "checks": entries}


def _listing() -> Json:
    checks = {check_id: load_check(check_id) for check_id in CHECK_IDS}
    return {
        "checks": [
            {
                "id": check_id,
                "question": check.question,
                "claim": check.claim,
                "advice": check.advice,
                "section": check.basis and check.basis.section,
                "cpu": check.on_cpu,
                "quick": not check.slow,
            }
            for check_id, check in checks.items()
        ]
    }


def _experiment_listing(experiments: Sequence[Experiment]) -> Json:
    return {
        "checks": [
            {"id": each.name, "question": each.question, "claim": str(each.expect), "cpu": not each.needs_gpu}
            for each in experiments
        ]
    }


def _measure(plan: Plan) -> tuple[ProbeRecord, bool]:
    waiting = list(plan.steps())
    total = len(waiting)
    with progress_bars() as bars:
        task = bars.add_task(waiting[0], total=total)

        def on_done(entry: Entry, detail: str) -> None:
            waiting.pop(0)
            bars.update(task, advance=1, description=waiting[0] if waiting else "")
            took = "" if entry.seconds is None else f" ({entry.seconds} s)"
            line = f"[{total - len(waiting)}/{total}] {entry.id}: {entry.verdict.words}{took}"
            bars.console.out("\n".join(filter(None, [line, detail.rstrip()])), highlight=False)

        return run_probe(plan, on_done)
