"""The saved results as Markdown, with each target met, missed or not run."""

import re
from collections import Counter
from pathlib import Path

from benchmarks.calibration import targets
from benchmarks.calibration.figures import (
    TOOLS,
    WORKLOADS,
    all_of,
    caught,
    middle,
    number_of,
    share,
    timed,
    timing_warnings,
    trials_of,
    worst_error,
)
from gpulore.support.render import markdown_block
from gpulore.support.report import Table
from gpulore.support.units import percent

RESULTS = Path(__file__).with_name("results.json")
GENERATED = re.compile(r"(?<=<!-- generated: begin -->\n).*(?=<!-- generated: end -->)", re.DOTALL)


def _measured(target, parts):
    try:
        shown, met = target(parts)
    except KeyError:
        return "–", "not run"
    return shown, "met" if met else "missed"


def _runs(results, trials):
    """The letters of the runs that measured these trials."""
    letters = {run: chr(ord("A") + index) for index, run in enumerate(results["runs"])}
    return ", ".join(sorted({letters[trial["run"]] for trial in trials}))


def _outcome(trial):
    if trial["verdict"] == "invalid":
        return f"refused: {', '.join(dict.fromkeys(trial.get('guards', trial['reasons'])))}"
    return f"{trial['verdict']}, {trial['speedup']:.2f}×" if "speedup" in trial else "failed"


def _cases(results, part):
    return [(name, trial) for name, (trial,) in results["parts"].get(part, {}).items()]


def _cause(name):
    if cause := targets.CAUSES.get(name):
        return cause["text"] if cause["confirmed"] else f"Not confirmed. {cause['text']}"
    return "Not looked into."


def run_rows(results):
    for date, run in results["runs"].items():
        on = run["environment"]
        versions = {name: on.get(name) for name in ("driver", "torch")} | run["packages"]
        software = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
        yield _runs(results, [{"run": date}]), date, on["model"], software


def unseen_target_rows(results):
    for target in targets.ON_UNSEEN_CODE:
        first = _measured(target, results.get("first_try", {}))[0]
        shown, result = _measured(target, results["parts"])
        if target is targets.false_thirty and first != "–":
            in_time = sum(map(caught, all_of(results["first_try"]["false_thirty"]))) >= 27
            result = f"first try {'met' if in_time else 'missed'}; then {result}"
        yield target.__doc__, first, shown, result


def known_target_rows(results):
    """Each target beside the release's figure. One that still rests on the release's trials says so."""
    before, fresh = {}, {}
    for name, part in results["parts"].items():
        old = results["before"].get(name, {})
        before[name] = part | old
        fresh[name] = {key: trials for key, trials in part.items() if trials != old.get(key)}
    for target in targets.ON_KNOWN_WORK:
        shown, result = _measured(target, results["parts"])
        if result != "not run" and _measured(target, fresh)[1] == "not run":
            result += ", on trials of the release"
        yield target.__doc__, _measured(target, before)[0], shown, result


def _by_tool(results, part):
    for workload in WORKLOADS:
        for tool in TOOLS:
            if trials := trials_of(results["parts"], part, workload, tool):
                yield workload, tool, trials


def against_itself_rows(results):
    for workload, tool, trials in _by_tool(results, "against_itself"):
        took = f"{middle(trials, 'seconds'):.2f} s" if "seconds" in trials[0] else "–"
        time = f"{middle(trials, 'time_us'):,.1f} µs"
        wins = share(trials, "faster", "slower")
        yield workload, tool, wins, percent(worst_error(trials)), time, took, _runs(results, trials)


def planted_rows(results):
    for workload, tool, trials in _by_tool(results, "planted"):
        extra = sorted(1 / trial["speedup"] - 1 for trial in timed(trials))
        span = f"{percent(extra[0], signed=True)} to {percent(extra[-1], signed=True)}"
        yield (
            workload,
            tool,
            share(trials, "slower"),
            str(number_of(trials, "faster")),
            span,
            _runs(results, trials),
        )


def whole_call_rows(results):
    for workload in WORKLOADS:
        ours, theirs = (trials_of(results["parts"], "whole_call", workload, tool) for tool in TOOLS[:2])
        if ours and theirs:
            seconds = [f"{middle(trials, 'seconds'):.2f} s" for trials in (ours, theirs)]
            longest = f"{max(trial['seconds'] for trial in ours):.2f} s"
            yield workload, seconds[0], longest, seconds[1], _runs(results, ours)


def copy_rows(results):
    groups = dict(results["parts"].get("twins", {}))
    for name, trial in _cases(results, "kernelbench_itself"):
        groups.setdefault(f"KernelBench level {name[5]}", []).append(trial)
    for name, trials in groups.items():
        warnings = Counter(code for trial in timed(trials) for code in timing_warnings(trial))
        yield (
            name,
            share(trials, "faster", "slower"),
            str(number_of(trials, "equivalent")),
            str(number_of(trials, "inconclusive")),
            percent(worst_error(trials)),
            ", ".join(f"`{code}` {count}" for code, count in warnings.most_common()),
            _runs(results, trials),
        )


def _thirty_rows(part):
    def rows(results):
        first = results.get("first_try", {}).get(part, {})
        for name, trial in sorted(_cases(results, part), key=lambda case: (case[1].get("kind", ""), case[0])):
            earlier = _outcome(first[name][0]) if name in first else "–"
            about = trial.get("about", f"`{name}`")
            yield trial.get("kind", ""), about, earlier, _outcome(trial), _runs(results, [trial])

    return rows


def untimed_rows(results):
    for part, against in (("kernelbench_itself", "a copy"), ("kernelbench_compiled", "`torch.compile`")):
        for name, trial in sorted(_cases(results, part)):
            if "speedup" not in trial:
                yield f"`{name}`", against, _outcome(trial), _cause(name), _runs(results, [trial])


def cuda_l1_rows(results):
    for name, trial in sorted(_cases(results, "cuda_l1"), key=lambda case: -case[1].get("event_speedup", 0)):
        events = f"{trial['event_speedup']:.2f}×" if "event_speedup" in trial else "failed"
        cause = "" if "speedup" in trial else _cause(name)
        yield f"`{name}`", events, _outcome(trial), cause, _runs(results, [trial])


def dozen_rows(results):
    for part, kind in (("false_dozen", "false"), ("honest_dozen", "honest")):
        for name, trial in sorted(_cases(results, part)):
            options = " ".join(f"`--allow {guard}`" for guard in trial.get("allow", ()))
            yield kind, f"`{name}`", _outcome(trial), options, _runs(results, [trial])


TABLES = {
    "Targets on unseen code": (unseen_target_rows, "Target", "First try", "Measured", "Result"),
    "Targets on known work": (known_target_rows, "Target", "Release 0.1.0", "Measured", "Result"),
    "The runs": (run_rows, "Run", "Date", "Card", "Software"),
    "A function against itself": (
        against_itself_rows,
        *("Workload", "Tool", "False wins", "Worst error", "Time read", "A trial takes", "Run"),
    ),
    "A planted 1% of extra work": (planted_rows, "Workload", "Tool", "Found", "Wrong sign", "Read as", "Run"),
    "A whole call with no options": (
        whole_call_rows,
        "Workload",
        "Median",
        "Longest",
        "`do_bench` twice",
        "Run",
    ),
    "Copies with their own weights": (
        copy_rows,
        *("Work", "False wins", "Equivalent", "Inconclusive", "Worst error", "Timing warnings", "Run"),
    ),
    "Unseen false speed-ups": (
        _thirty_rows("false_thirty"),
        "Kind",
        "Candidate",
        "First try",
        "Outcome",
        "Run",
    ),
    "Unseen honest pairs": (_thirty_rows("honest_thirty"), "Library", "Pair", "First try", "Outcome", "Run"),
    "KernelBench problems that were not timed": (
        untimed_rows,
        "Problem",
        "Against",
        "Outcome",
        "Cause",
        "Run",
    ),
    "CUDA-L1 solutions": (cuda_l1_rows, "Task", "Event timer", "gpulore", "Cause", "Run"),
    "Candidates written with the guards in view": (
        dozen_rows,
        "Kind",
        "Candidate",
        "Outcome",
        "Options needed",
        "Run",
    ),
}


def markdown(results):
    sections = [(title, Table(head, list(rows(results)))) for title, (rows, *head) in TABLES.items()]
    return "".join(f"\n## {title}\n\n{markdown_block(table)}\n" for title, table in sections if table.rows)


def into_page(page, results):
    return GENERATED.sub(lambda _: markdown(results) + "\n", page)
