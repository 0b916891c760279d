"""The table of which calls wait, against waits.tsv, and waits.tsv against a GPU."""

import re

import pytest

from gpulore.bench.review.parsing import parse_source
from gpulore.bench.review.project import Project
from gpulore.bench.review.reading.libraries import CALLS, METHODS, Effect
from gpulore.bench.review.reading.program import read_program
from gpulore.bench.review.rules.waits import judge_stop
from gpulore.bench.review.timeline import Kind
from tests.bench.review.waits import SETUPS, measure, rows

WORK = {"jax": "x = double(x)", "numba": "kernel[1, 1](x)"}


def as_reviewed(folder, library, calls):
    """Whether `review` takes each call to wait for a product that was queued before it."""
    work = WORK.get(library, "y @ y")
    region = f"start = time.time()\n{work}\n{{}}\nprint(time.time() - start)\n"
    (folder / "script.py").write_text(SETUPS[library] + "".join(map(region.format, calls)))
    script = parse_source(folder / "script.py", (folder / "script.py").read_text())
    regions = read_program(script, Project()).timelines[0].regions
    return [
        "not judged"
        if judge_stop(each)[0] == "not-judged"
        else "returns"
        if each.work[0] in each.pending
        else "waits"
        for each in regions
        if each.start.kind is Kind.HOST_CLOCK
    ]


@pytest.mark.parametrize("library", SETUPS)
def test_review_knows_which_calls_wait(tmp_path, library):
    expected = {call: result for name, call, result in rows() if name == library}
    assert dict(zip(expected, as_reviewed(tmp_path, library, expected), strict=True)) == expected


def test_each_call_that_is_listed_as_waiting_has_a_row():
    waiting = (Effect.WAIT, Effect.TO_HOST, Effect.FROM_HOST)
    text = "\n".join(call for _, call, result in rows() if result == "waits")
    text = text.replace("jnp.", "jax.numpy.").replace("dist.", "torch.distributed.").replace("np.", "numpy.")
    # These need another maker's device.
    untested = re.compile(r"torch\.(mps|xpu|npu)\.")
    names = [name for name, effect in CALLS.items() if effect in waiting and not untested.match(name)]
    names += [f"array().{name}" for name, effect in METHODS.items() if effect in waiting]
    written = {name: re.sub(r"^.*\(\)|^builtins\.|^numba\.", "", name) for name in names}
    assert [name for name, call in written.items() if not re.search(rf"{re.escape(call)}[.(]", text)] == []


@pytest.mark.gpu
@pytest.mark.parametrize("library", SETUPS)
def test_on_a_gpu_each_call_does_as_listed(library):
    pytest.importorskip(library)
    expected = {call: result for name, call, result in rows() if name == library}
    assert dict(measure(library, expected)) == expected
