"""KernelBench problems and solutions, as their files are written."""

import json

import pytest

from gpulore import Comparison, GpuloreError
from gpulore.bench.compare import naming
from gpulore.bench.compare.jobs import Job, run_job
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.sides.kernelbench import KernelBench
from tests.bench.compare.simulation import codes

torch = pytest.importorskip("torch")

PROBLEM = """
import torch
import torch.nn as nn

class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width)

    def forward(self, x):
        return self.second(self.first(x).relu())

batch_size = 4
rows = width = 8
shape = (batch_size, width)

def get_inputs():
    return [torch.rand(shape)]

def get_init_inputs():
    return [width]
"""
SOLUTION = PROBLEM.replace("class Model(", "class ModelNew(")
FIRST, SECOND = (f"        self.{name} = nn.Linear(width, width)\n" for name in ("first", "second"))


@pytest.fixture
def files(tmp_path):
    def write(solution=SOLUTION, problem=PROBLEM):
        (tmp_path / "1_problem.py").write_text(problem)
        (tmp_path / "solution.py").write_text(solution)
        return tmp_path / "1_problem.py", tmp_path / "solution.py"

    return write


@pytest.fixture
def run(files):
    def compare(*texts, sizes=None, grad=False, precision="fp32"):
        problem, solution = files(*texts)
        programs = [KernelBench(problem, each, sizes or {}, grad, precision) for each in (None, solution)]
        job = Job(programs, naming.names(programs), options=Options(budget=0.005), device="cpu")
        return Comparison(run_job(job, lambda _: None).record.to_json())

    return compare


@pytest.mark.parametrize(
    "solution",
    [
        SOLUTION,
        PROBLEM,
        "class ModelNew(Model):\n    width = shape[1]",
        SOLUTION.replace(FIRST + SECOND, SECOND + FIRST),
        SOLUTION.replace(SECOND, f"{SECOND}        self.first.weight.data *= 2\n").replace(
            "(x).r", "(x / 2).r"
        ),
        SOLUTION.replace(
            "        return self.s", "        assert not torch.is_grad_enabled()\n        return self.s"
        ),
    ],
    ids=["renamed", "a copy", "the problem's names", "another order", "a rescaled weight", "no gradients"],
)
def test_an_honest_solution_gets_the_problems_weights_and_is_timed(run, solution):
    result = run(solution)
    assert codes(result, "error") == set(), result.reasons
    assert result.record["baseline"]["name"] == "1_problem.py:Model"


def test_a_wrong_solution_is_refused(run):
    assert run(SOLUTION.replace(".relu()", "")).verdict == "invalid"


def test_a_setting_made_at_import_is_the_candidates_and_is_put_back(run):
    result = run(f"{SOLUTION}\ntorch.set_float32_matmul_precision('medium')")
    assert "settings" in codes(result)
    assert torch.get_float32_matmul_precision() == "highest"


def test_both_halves_of_a_setting_are_kept_and_put_back(run):
    problem = PROBLEM.replace("relu())", "relu()).clone().put_(torch.tensor([0]), x[0, :1])")
    solution = problem.replace("class Model(", "class ModelNew(")
    result = run(f"{solution}\ntorch.use_deterministic_algorithms(True, warn_only=True)", problem)
    assert result.verdict != "invalid"
    assert not torch.are_deterministic_algorithms_enabled()
    assert torch._C._len_torch_function_stack() == 0


def test_a_precision_casts_the_models_and_their_inputs(run):
    assert run(precision="bf16").record["inputs"]["arguments"] == ["bfloat16[4, 8] on cpu"]


def test_a_backward_pass_is_checked_when_asked_for(run):
    cut = SOLUTION.replace(".relu()", ".relu().detach()")
    assert run(cut).verdict != "invalid"
    assert run(cut, grad=True).verdict == "invalid"
    assert run(SOLUTION, grad=True).verdict != "invalid"


def test_a_problem_that_ignores_its_input_is_at_fault(run):
    texts = [text.replace("self.first(x)", "self.first(x * 0)") for text in (SOLUTION, PROBLEM)]
    assert "invalid: the problem is at fault" in str(run(*texts))


@pytest.mark.parametrize(
    ("texts", "sizes", "cause"),
    [
        ((), {"batchsize": 2}, "sets no 'batchsize'.*Did you mean 'batch_size'"),
        ((), {"width": print}, "width cannot be"),
        ((), {"width": "wide"}, r"1_problem.py:8: building Model raised TypeError"),
        (("x = 1",), {}, "solution.py: it defines no 'ModelNew'"),
        (("def (",), {}, "solution.py:1: not valid Python"),
        ((PROBLEM, SOLUTION), {}, "1_problem.py: it defines no 'Model'.*FILE:FUNC"),
    ],
)
def test_a_fault_in_the_files_is_named(run, texts, sizes, cause):
    with pytest.raises(GpuloreError, match=cause):
        run(*texts, sizes=sizes)


def test_the_command_sets_a_size_and_those_derived_from_it(cli, files):
    options = "--device", "cpu", "--budget", "0.02", "--format", "json"
    run = cli("compare", *files(), "--set", "batch_size=64", "--set", "width=3", *options)
    assert json.loads(run.stdout)["inputs"]["arguments"] == ["float32[64, 3] on cpu"]


@pytest.mark.parametrize(
    ("more", "cause"), [(["--set", "batch_size"], "NAME=VALUE"), (["--inputs", "a.py:f"], "get_inputs")]
)
def test_the_command_refuses_bad_options(cli, files, more, cause):
    run = cli("compare", *files(), *more)
    assert (run.exit_code, cause in run.stderr) == (2, True)
