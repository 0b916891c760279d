import json

import pytest

from gpulore.bench.analysis.traces.paths import Request, explain_paths
from tests.bench.analysis.traces.building import CASES, RECORDED, launch, recorded_events, region, write

BASELINE, CANDIDATE = RECORDED / "block_baseline.json.gz", RECORDED / "block_candidate.json.gz"


@pytest.fixture
def explain(cli):
    def explain(*arguments):
        done = cli("explain", *arguments, "--format", "json")
        result = json.loads(done.stdout)
        assert done.exit_code == (0 if result["verdict"] in (None, "explained") else 1)
        assert cli("explain", *arguments).stdout
        return result

    return explain


def test_a_real_optimisation_is_explained(explain):
    check = explain(BASELINE, CANDIDATE, "--claim", "norm")["amdahl"]
    assert check["verdict"] == "explained"
    assert check["predicted_gain_us"] == pytest.approx((5239.2 - 554.0) / 10, abs=0.01)
    assert abs(check["remainder_us"]) < 1
    assert abs(check["drift"]) < 0.01


@pytest.mark.parametrize("name", ["block_baseline", "block_candidate"])
@pytest.mark.parametrize("claim", ["norm", "matmul", "act"])
def test_every_kernel_slowed_by_a_tenth_is_drift(explain, tmp_path, name, claim):
    events = [{**e, "dur": e["dur"] * 1.1} if e.get("cat") == "kernel" else e for e in recorded_events(name)]
    check = explain(BASELINE, write(tmp_path / "slow.json", events), "--claim", claim)["amdahl"]
    assert (check["verdict"], check["drift"]) == ("drift", pytest.approx(0.1, abs=0.01))


@pytest.mark.parametrize("claim", ["matmul", "act", "nvjet", "SILU"])
def test_a_gain_outside_the_claim_is_unexplained(explain, claim):
    check = explain(BASELINE, CANDIDATE, "--claim", claim)["amdahl"]
    assert (check["verdict"], check["remainder_us"]) == ("unexplained", pytest.approx(468, abs=1))


def test_one_untouched_kernel_that_got_faster_is_not_drift(explain, tmp_path):
    events = recorded_events("block_baseline")
    events = [{**e, "dur": e["dur"] / 2} if e["name"].startswith("nvjet") else e for e in events]
    assert (
        explain(BASELINE, write(tmp_path / "fast.json", events), "--claim", "norm")["verdict"]
        == "unexplained"
    )


def test_overlapping_claims_count_once_and_a_part_explains_a_part(explain):
    both = explain(BASELINE, CANDIDATE, "--claim", "norm", "--claim", "reduce_kernel")["amdahl"]
    assert both["claimed_before_us"] == pytest.approx(523.92, abs=0.01)
    part = explain(BASELINE, CANDIDATE, "--claim", "elementwise_kernel<128, …")
    assert part["verdict"] == "partly_explained"
    assert "matches nothing in the candidate" in part["notes"][-1]


def test_a_timed_gain_larger_than_the_kernels_is_partly_explained(explain):
    result = explain(BASELINE, CANDIDATE, "--claim", "norm", "--timed", 1500, 500)
    assert (result["verdict"], result["amdahl"]["observed_speedup"]) == ("partly_explained", 3)


def test_without_a_claim_there_are_changes_but_no_verdict(explain):
    result = explain(BASELINE, CANDIDATE)
    assert (result["verdict"], result["amdahl"]) == (None, None)
    norm = result["changes"]["by_region"][0]
    assert (norm["name"], norm["kernels_before"], norm["kernels_after"]) == ("norm", 8, 1)


def test_traces_of_different_lengths_compare_by_step(explain, cli, tmp_path):
    def trace(steps, fast):
        events = [
            e
            for n in range(steps)
            for e in launch("a", 99 * n, 99 * n, fast) + launch("b", 99 * n + 1, 99 * n + 50, 20)
        ]
        return write(tmp_path / f"{steps}.json", events)

    result = explain(trace(2, 40), trace(6, 10), "--steps", 2, "--steps", 6, "--claim", "a")
    assert (result["verdict"], result["amdahl"]["observed_speedup"]) == ("explained", 2)
    assert "marks no steps" in cli("explain", BASELINE, trace(6, 10)).stderr


@pytest.mark.parametrize("claim", ["nrom", ""])
def test_a_claim_that_matches_nothing_lists_what_would(cli, claim):
    done = cli("explain", BASELINE, CANDIDATE, "--claim", claim)
    assert done.exit_code == 2
    assert "  norm\n" in done.stderr
    assert "  nvjet_sm90" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        [BASELINE, "--claim", "norm"],
        [BASELINE] * 3,
        [BASELINE, "--steps", 1, "--steps", 2],
        [BASELINE, CANDIDATE, "--claim", "norm", "--timed", "nan", 1],
        ["absent.json"],
        [RECORDED],
    ],
)
def test_bad_usage(cli, arguments):
    done = cli("explain", *arguments)
    assert (done.exit_code, done.stdout) == (2, "")


def test_one_run_as_text_and_as_a_page(cli, tmp_path):
    done = cli("explain", RECORDED / "overlap.json.gz", "--html", tmp_path / "page.html")
    assert "10.3 ms" in done.stdout
    assert "20.2 ms" in done.stdout
    assert "<svg" in (tmp_path / "page.html").read_text()


def test_the_page_never_replaces_the_trace(cli, tmp_path):
    (trace := tmp_path / "t.json.gz").write_bytes(BASELINE.read_bytes())
    assert cli("explain", trace, "--html", trace).exit_code == 2
    assert trace.read_bytes() == BASELINE.read_bytes()


def ranks(folder, stall):
    """Three ranks of three steps. Rank 1's loader takes ``stall`` µs, for which the others wait."""
    folder.mkdir()
    for rank in range(3):
        events, late = [], stall * (rank == 1)
        for at in range(100, 100 + 3 * (stall + 1500), stall + 1500):
            events += [region("step", at, stall + 1500), region("dataloader", at, late)]
            events += launch("gemm", at + late, at + late, 1000)
            events += launch("ncclDevKernel_AllReduce", at + late + 5, at + late + 1000, 500 + stall - late)
        trace = {"distributedInfo": {"rank": rank}, "traceEvents": events}
        (folder / f"host_{9 - rank}.pt.trace.json").write_text(json.dumps(trace))
    return folder


def test_a_folder_shows_each_rank_and_the_straggler(explain, cli, tmp_path):
    (ranks(tmp_path / "run", 4000) / "config.json").write_text("{}")
    result = explain(tmp_path / "run")
    assert [(run["rank"], run["exposed_communication_us"]) for run in result["runs"]] == [
        (0, 13500),
        (1, 1500),
        (2, 13500),
    ]
    excess = {"cause": "loader", "us": 4000} | dict.fromkeys(["name", "source", "source_share", "library"])
    assert result["jobs"][0]["straggler"] == {"rank": 1, "others_wait_us": 4000, "excess": excess}
    assert (result["changes"], "config.json` is left out" in result["notes"][0]) == (None, True)
    assert "Rank 1 is the straggler" in cli("explain", tmp_path / "run", "--html", tmp_path / "p.html").stdout
    assert "Rank 1: a step of median length" in (tmp_path / "p.html").read_text()


def test_two_folders_compare_the_baselines_straggler(explain, tmp_path):
    result = explain(ranks(tmp_path / "old", 4000), ranks(tmp_path / "new", 0))
    assert [(run["rank"], run["per_step"]["wall_us"]) for run in result["runs"]] == [(1, 5500), (1, 1500)]
    assert [bool(job["straggler"]) for job in result["jobs"]] == [True, False]


@pytest.mark.parametrize("path", ["", "merged-run.trace.json.gz"])
def test_sglangs_folder_and_its_merged_trace_have_the_same_straggler(explain, path):
    (job,) = explain(CASES / "trace-sglang-folder" / path)["jobs"]
    late = job["straggler"]
    assert [row["rank"] for row in job["ranks"]] == [0, 1]
    assert (late["rank"], late["others_wait_us"], late["excess"]["name"]) == (1, 1000, "tokenize")


def test_a_folder_counts_each_rank_once(cli, explain, tmp_path):
    merged, *own = sorted((CASES / "trace-sglang-folder").iterdir())
    write(tmp_path / "host.async_llm.json", [region("front end", 10, 5)])
    for name, path in (("merged", merged), ("r-TP-0-DP-0-EXTEND", own[0])):
        (tmp_path / f"{name}.json.gz").write_bytes(path.read_bytes())
    result = explain(tmp_path)
    assert (len(result["jobs"][0]["ranks"]), " ".join(result["notes"]).count("left out")) == (2, 2)
    (tmp_path / "r-TP-0-DP-0-DECODE.json.gz").write_bytes(own[0].read_bytes())
    assert "both rank TP-0-DP-0" in cli("explain", tmp_path).stderr


def stalled(path, stall, name):
    """Three steps of 1 ms of compute, each after a stall on the host."""
    starts = range(100, 100 + 3 * (stall + 1000), stall + 1000)
    steps = (
        [
            region("step", at, stall + 1000),
            region(name, at, stall),
            *launch("gemm", at + stall, at + stall, 1000),
        ]
        for at in starts
    )
    return write(path, [item for step in steps for item in step])


@pytest.mark.parametrize(
    ("name", "claim", "verdict"),
    [
        ("next_batch", "loader", "explained"),
        ("next_batch", "Data loader", "explained"),
        ("tokenise", "tokenise", "explained"),
        ("next_batch", "compute", "unexplained"),
        ("next_batch", "synchronization", "unexplained"),
    ],
)
def test_a_cause_can_be_claimed(explain, tmp_path, name, claim, verdict):
    check = explain(
        stalled(tmp_path / "a.json", 4000, name), stalled(tmp_path / "b.json", 0, name), "--claim", claim
    )["amdahl"]
    assert (check["verdict"], check["basis"], check["observed_speedup"]) == (verdict, "wall", 5)


def test_two_timelines_share_one_scale(tmp_path):
    paths = [stalled(tmp_path / f"{stall}.json", stall, "data") for stall in (4000, 0)]
    _, timelines = explain_paths(Request(paths, [None, None], draw=True))
    assert [(line.unit, line.length, line.lanes[0].stretches[0].end) for line in timelines] == [
        ("ms", 5, 5),
        ("ms", 5, 1),
    ]


def test_two_ranks_are_never_silently_a_baseline_and_a_candidate(explain, cli, tmp_path):
    first, second, _ = sorted(ranks(tmp_path / "run", 4000).iterdir())
    done = cli("explain", first, second)
    assert (done.exit_code, "ranks 2 and 1" in done.stderr) == (2, True)
    assert "different ranks" in explain(first, second.rename(tmp_path / "other.json"))["notes"][-1]


def test_a_folder_with_one_rank_twice_is_refused(cli, tmp_path):
    first = min(ranks(tmp_path / "run", 0).iterdir())
    first.with_name("again.json").write_bytes(first.read_bytes())
    assert "are both rank 2" in cli("explain", first.parent).stderr


def test_the_text_names_the_cause_the_gain_and_the_guide(cli):
    text = " ".join(cli("explain", RECORDED / "planted" / "loader.json.gz").stdout.split())
    assert "The largest part is the data loader: 19.4 ms" in text
    assert "would gain at most" in text
    assert "data-and-storage.md#loader-workers-and-prefetch" in text


def test_the_folder_that_jax_writes_is_one_trace(explain, tmp_path):
    (folder := tmp_path / "plugins" / "profile" / "today").mkdir(parents=True)
    for name in ("host.trace.json.gz", "perfetto_trace.json.gz"):
        (folder / name).write_bytes((RECORDED / "jax.json.gz").read_bytes())
    assert [run["steps"] for run in explain(tmp_path)["runs"]] == [4]


def test_work_without_a_time_is_not_shown_as_an_idle_gpu(cli):
    text = cli("explain", CASES / "trace-zero-timestamps" / "trace.json").stdout
    assert ("Set aside for impossible values: 4" in text, "in the 2 whole steps" in text) == (True, True)


def test_sums_are_shown_with_what_they_lack(cli):
    text = cli("explain", CASES / "nsys-stats-csv" / "kern_sum.csv").stdout
    assert ("4.00 ms" in text, "no timeline" in text, "is busy" in text) == (True, True, False)


def test_running_out_of_memory_is_a_refusal(cli, monkeypatch):
    def exhaust(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr("gpulore.bench.analysis.traces.paths.read_trace", exhaust)
    done = cli("explain", BASELINE)
    assert (done.exit_code, "too large" in done.stderr) == (2, True)
