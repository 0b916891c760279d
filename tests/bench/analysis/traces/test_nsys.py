import lzma
import sqlite3
from contextlib import closing

import pytest

from gpulore.bench.analysis.traces.explain import explain_traces
from gpulore.bench.analysis.traces.read import read_trace
from gpulore.bench.analysis.traces.summary import summarise
from gpulore.support.errors import GpuloreError
from tests.bench.analysis.traces.building import CASES, regions_of

ONE, TWO = 1 << 24, 2 << 24
TWO_RANKS = f"""
CREATE TABLE StringIds (id, value);
INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'cudaLaunchKernel_v7000'), (3, 'left'),
    (4, 'cudaGraphLaunch_v10000');
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid);
INSERT INTO NVTX_EVENTS VALUES (0, 900, 59, NULL, 3, {ONE + 5}), (0, 900, 59, 'right', NULL, {TWO + 5}),
    (0, 900, 59, 'step 1', NULL, {ONE + 5}), (0, 900, 60, 'step 1', NULL, {TWO + 5}),
    (0, NULL, 59, 'never closed', NULL, {ONE + 5}), (0, NULL, 34, 'mark', NULL, {ONE + 5});
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (10, 20, {ONE + 5}, 1, 2), (10, 20, {TWO + 5}, 1, 2),
    (30, 40, {TWO + 5}, 2, 4);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, globalPid, correlationId, demangledName);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1000, 2000, 0, {ONE}, 1, 1), (1000, 4000, 1, {TWO}, 1, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, deviceId, globalPid, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (5000, 9000, 1, {TWO}, 2);
"""


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_a_real_export_without_a_memset_table(samples, tmp_path):
    packed = samples / "third-party" / "nsys2025_t4_power_iteration.sqlite.xz"
    (path := tmp_path / "report.sqlite").write_bytes(lzma.decompress(packed.read_bytes()))
    run = summarise(read_trace(path))
    assert (run.kernels, run.kernel_sum_us, run.copy_bytes) == (3689, 1131742.684, 2883944)
    assert (run.launches, run.synchronisations, run.memsets) == (3689, 89, 0)
    assert run.by_region[0].name == "Loop"


def test_processes_keep_their_own_launches_and_graphs_count_as_busy(tmp_path):
    result = explain_traces([read_trace(database(tmp_path / "what? #1.sqlite", TWO_RANKS))])
    (run,) = result.runs
    assert regions_of(run) == {"left": 1, "right": 3, "step 1": 4}
    assert (run.kernel_union_us, run.gpu_busy_us, run.graph_launches, run.steps) == (3, 7, 1, 1)
    assert "--cuda-graph-trace node" in result.notes[0]
    assert "2 GPUs" in result.notes[1]


def test_processes_that_each_see_one_gpu_are_on_their_own_cards(tmp_path):
    script = (
        TWO_RANKS
        + "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 0;"
        + "DROP TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE;"
    )
    table = "CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);"
    table += "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES "
    for name, rows, cards in (
        ("two", "(3, 0, 1), (5, 0, 2);", ["3", "5"]),
        ("one", "(3, 0, 1), (3, 0, 2);", []),
    ):
        trace = read_trace(database(tmp_path / name, script + table + rows))
        assert ([row.gpu for row in summarise(trace).by_gpu], trace.events.notes) == (cards, [])
    assert "same device number" in read_trace(database(tmp_path / "unmapped", script)).events.notes[0]


@pytest.mark.parametrize(
    ("script", "kept", "cause"),
    [
        (TWO_RANKS, -4096, "cut short"),
        (TWO_RANKS, -1, "cut short"),
        (TWO_RANKS, 20, "cut short"),
        ("CREATE TABLE users (name)", None, "not an Nsight Systems export"),
        ("CREATE TABLE StringIds (id, value)", None, "no GPU work"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_databases_are_refused(tmp_path, script, kept, cause):
    path = database(tmp_path / "report.sqlite", script)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(GpuloreError, match=cause):
        read_trace(path)


def test_the_calls_that_emit_nvtx_numbers_are_one_region():
    traces = [read_trace(CASES / "nsys-emit-nvtx-ids" / f"{side}.sqlite") for side in ("before", "after")]
    check = explain_traces(traces, ["aten::addmm"]).amdahl
    assert (check.verdict, check.claimed_before_us, check.claimed_after_us) == ("explained", 300, 150)
