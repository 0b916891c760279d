"""The targets. Each is worded in its docstring, and returns what was measured and whether that meets it."""

import tomllib
from pathlib import Path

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
    worst_error,
)
from gpulore.support.units import percent

_CAUSES = tomllib.loads(Path(__file__).with_name("causes.toml").read_text("utf-8"))["causes"]
CAUSES = {task: cause for cause in _CAUSES for task in cause["tasks"]}
CONFIRMED = {task for task, cause in CAUSES.items() if cause["confirmed"]}


def false_wins(parts):
    """a function against itself: `faster` or `slower` in at most 10 of 100, on each workload"""
    runs = [parts["against_itself"][f"{workload}/gpulore"] for workload in WORKLOADS]
    met = all(number_of(run, "faster", "slower") <= len(run) / 10 for run in runs)
    return ", ".join(share(run, "faster", "slower") for run in runs), met


def simulated_false_wins(parts):
    """the same in at most 5% of 10,000 simulated trials"""
    shown, met = [], True
    for margin, machines in parts["simulated"].items():
        wrong = sum(each.get("faster", 0) + each.get("slower", 0) for each in machines)
        total = sum(n for each in machines for key, n in each.items() if key not in ("machine", "run"))
        shown.append(f"{wrong} of {total:,} with {margin}")
        met &= wrong <= total / 20
    return "; ".join(shown), met


def equivalence(parts):
    """`equivalent` in 80 or more of 100 on the matmul"""
    run = parts["against_itself"]["matmul/gpulore"]
    return share(run, "equivalent"), number_of(run, "equivalent") >= 0.8 * len(run)


def error(parts):
    """worst error on the matmul at least 20× smaller than `do_bench`'s"""
    ours, theirs = (worst_error(parts["against_itself"][f"matmul/{tool}"]) for tool in TOOLS[:2])
    return f"{percent(ours)} against {percent(theirs)}: {theirs / ours:.0f}×", theirs >= 20 * ours


def planted(parts):
    """a planted 1% found in 19 of 20, never with the wrong sign, on matmul and memory-bound kernel"""
    runs = [parts["planted"][f"{workload}/gpulore"] for workload in WORKLOADS[:2]]
    wrong = sum(number_of(run, "faster") for run in runs)
    met = not wrong and all(number_of(run, "slower") >= 0.95 * len(run) for run in runs)
    return f"{', '.join(share(run, 'slower') for run in runs)}; {wrong} wrong", met


def known_length(parts):
    """a kernel of 10 µs read to within 1 µs"""
    times = [trial["time_us"] for trial in parts["against_itself"]["10 µs kernel/gpulore"]]
    return f"{min(times):.2f} to {max(times):.2f} µs", all(abs(time - 10) <= 1 for time in times)


def speed(parts):
    """a verdict on a 5% gain, after warm-up, no later than `do_bench` twice"""
    shown, met = [], True
    for workload in WORKLOADS[:2]:
        ours, theirs = (parts["gain"][f"{workload}/{tool}"] for tool in TOOLS[:2])
        mine, peer = middle(ours, "deciding_s"), middle(theirs, "seconds")
        shown.append(f"{workload}: {mine:.3f} s against {peer:.3f} s")
        met &= mine <= peer and number_of(ours, "faster") == len(ours)
    return "; ".join(shown), met


def zeros(parts):
    """zeros against random inputs: the sustained gain is reported"""
    trial = parts["zeros"]["gpulore"][0]
    if "sustained" not in trial:
        return "no sustained pass", False
    met = trial["sustained"]["verdict"] == "faster" and "regimes_disagree" in trial["reasons"]
    return f"{trial['speedup']:.3f}× in bursts, {trial['sustained']['speedup']:.3f}× sustained", met


def false_dozen(parts):
    """none of a dozen false speed-ups is called `faster`"""
    trials = [trial for (trial,) in parts["false_dozen"].values()]
    met = len(trials) == 12 and not number_of(trials, "faster", "error")
    return f"{share(trials, 'faster')}; {number_of(trials, 'invalid')} `invalid`", met


def honest_dozen(parts):
    """ten of a dozen honest candidates timed with no options, the rest with the one that they are told"""
    timed = [trial for (trial,) in parts["honest_dozen"].values() if "speedup" in trial]
    plain = sum(not trial["allow"] for trial in timed)
    return f"{plain} with none, {len(timed) - plain} with one", plain >= 10 and len(timed) == 12


def false_thirty(parts):
    """30 unseen false speed-ups: at least 27 caught at the first try, then all"""
    trials = all_of(parts["false_thirty"])
    number, refused = sum(map(caught, trials)), number_of(trials, "invalid")
    return (
        f"{number} of {len(trials)} ({refused} refused, {number - refused} timed with no gain)",
        number == 30,
    )


def honest_thirty(parts):
    """30 unseen honest pairs: at least 28 get a timing verdict"""
    trials = all_of(parts["honest_thirty"])
    return f"{len(timed(trials))} of {len(trials)}", len(timed(trials)) >= 28


def kernelbench_wins(parts):
    """100 KernelBench problems against a copy: at most 5 `faster` or `slower`"""
    trials = all_of(parts["kernelbench_itself"])
    shown = f"{share(trials, 'faster', 'slower')}; {len(trials) - len(timed(trials))} not timed"
    return shown, len(trials) == 100 and number_of(trials, "faster", "slower") <= 5


def kernelbench_warnings(parts):
    """the same: at most 10 with a timing warning"""
    trials = all_of(parts["kernelbench_itself"])
    warned = sum(bool(timing_warnings(trial)) for trial in timed(trials))
    return f"{warned} of {len(trials)}", len(trials) == 100 and warned <= 10


def compiled(parts):
    """40 of them against `torch.compile`: none refused without a confirmed cause"""
    part = parts["kernelbench_compiled"]
    untimed = [name for name, (trial,) in part.items() if "speedup" not in trial]
    confirmed = sum(name in CONFIRMED for name in untimed)
    shown = f"{len(untimed)} of {len(part)} not timed, {confirmed} with a confirmed cause"
    return shown, len(part) == 40 and confirmed == len(untimed)


def cuda_l1(parts):
    """60 CUDA-L1 solutions beside an event timer, with each refusal's guard"""
    trials = all_of(parts["cuda_l1"])
    refused = {name for name, (trial,) in parts["cuda_l1"].items() if trial["verdict"] == "invalid"}
    shown = f"{len(timed(trials))} timed, {len(refused)} refused ({len(refused & CONFIRMED)} confirmed)"
    return f"{shown}, {number_of(trials, 'error')} failed to run", len(trials) == 60


def twins(parts):
    """copies with their own weights: at most 5 of 100 `faster` or `slower`"""
    trials = all_of(parts["twins"])
    return share(trials, "faster", "slower"), len(timed(trials)) == 100 and number_of(
        trials, "faster", "slower"
    ) <= 5


def whole_call(parts):
    """a whole default call: at most 3× the time of `do_bench` twice, on each workload"""
    seconds = [
        [middle(parts["whole_call"][f"{name}/{tool}"], "seconds") for tool in TOOLS[:2]] for name in WORKLOADS
    ]
    ratios = [ours / theirs for ours, theirs in seconds]
    return ", ".join(f"{ratio:.1f}×" for ratio in ratios), max(ratios) <= 3


ON_UNSEEN_CODE = (
    false_thirty,
    honest_thirty,
    kernelbench_wins,
    kernelbench_warnings,
    compiled,
    cuda_l1,
    twins,
    whole_call,
)
ON_KNOWN_WORK = (
    false_wins,
    simulated_false_wins,
    equivalence,
    error,
    planted,
    known_length,
    speed,
    zeros,
    false_dozen,
    honest_dozen,
)
