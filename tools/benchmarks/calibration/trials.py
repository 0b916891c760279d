"""The parts of the calibration on workloads of its own. A part takes the options and yields jobs."""

import time
from functools import partial
from random import Random

from benchmarks.calibration import peers
from benchmarks.calibration.attempts import TRIAL_BUDGET_S, attempt
from benchmarks.calibration.workers import Job
from benchmarks.calibration.workloads import WORKLOADS

GROWING = ("matmul", "memory-bound")  # the workloads that can be given extra work
# A benchmark starts on a GPU that has idled for no fixed time. Within a trial all tools get the same pause.
LONGEST_PAUSE_S = 0.1


def _side_by_side(name, device, extras, trials, budget=None):
    """`extras` are the fractions of extra work in the baseline and in the candidate.

    The peer runs on the matmul.
    """
    workload = WORKLOADS[name](device)
    functions, dice = [workload.function(*extra) for extra in extras], Random(0)
    padded = ["1"] * (
        name == "matmul" and extras[0] != extras[1]
    )  # the sides agree only while its end holds zeros
    for _ in range(max(trials, 1)):
        time.sleep(pause := dice.uniform(0, LONGEST_PAUSE_S) * (name == "matmul"))
        yield (
            f"{name}/gpulore",
            attempt(*functions, workload.inputs, device=device, budget=budget, fixed=padded),
        )
        if name == "matmul":
            calls = [
                partial(function, *arguments) for arguments in [workload.inputs()] for function in functions
            ]
            time.sleep(pause)
            yield f"{name}/do_bench", peers.twice(peers.do_bench, *calls)


def against_itself(options):
    """The workloads take turns, so a run that is cut short has trials of each."""
    for done in range(0, options.trials, 20):
        for name in WORKLOADS:
            yield Job(
                "failure",
                partial(
                    _side_by_side,
                    name,
                    options.device,
                    [(), ()],
                    min(options.trials - done, 20),
                    TRIAL_BUDGET_S,
                ),
            )


def planted(options):
    for name in GROWING:
        yield Job("failure", partial(_side_by_side, name, options.device, [(), (0.01,)], options.trials // 5))


def _whole_call(name, device, trials):
    workload = WORKLOADS[name](device)
    function = workload.function()
    call = partial(function, *workload.inputs())
    for _ in range(trials):
        yield f"{name}/gpulore", attempt(function, function, workload.inputs, device=device)
        yield f"{name}/do_bench", peers.twice(peers.do_bench, call, call)


def whole_call(options):
    """A function against itself with no options, in turn with `do_bench`."""
    for name in WORKLOADS:
        yield Job(f"{name}/failure", partial(_whole_call, name, options.device, max(options.trials // 20, 1)))
