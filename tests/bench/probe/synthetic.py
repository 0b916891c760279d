"""Made-up samples for every check, with its effect present or absent. For tests only."""

from hashlib import sha256
from random import Random

from gpulore.bench.probe import contrast
from gpulore.bench.probe.registry import CHECK_IDS, load_check
from gpulore.bench.probe.results import FORMAT, judge_samples, rounded
from gpulore.support.records import plain

ENVIRONMENT = {
    "device": "cuda",
    "model": "NVIDIA H100 80GB HBM3",
    "capability": "9.0",
    "multiprocessors": 132,
    "memory_bytes": 80 * 2**30,
    "l2_bytes": 50 * 2**20,
    "power_limit_w": 700,
    "max_sm_mhz": 1980,
    "mig": False,
    "neighbours": 0,
    "driver": "0.0",
    "cuda": "0.0",
    "torch": "0.0",
    "python": "3.11.0",
    "system": "Linux x86_64",
    "gpulore": "0.1.0",
    "seed": 0,
}


def samples_for(check_id, present=True, seed=0):
    rng = Random(seed)

    def around(value, count=20):
        return [value * rng.gauss(1, 0.002) for _ in range(count)]

    def pair(first, second, count=20):
        return [around(first, count), around(second, count)]

    def either(with_effect, without):
        return with_effect if present else without

    def counted(*shares):
        read = [round(share * 3e8) for share in shares]
        return {"read_bytes": read, "written_bytes": [10**8] * len(read), "times_us": around(sum(read) / 1e6)}

    lengths = [2, 10, 100, 1000]
    made = {
        "timers": lambda: {
            "lengths_us": lengths,
            "times_us": {
                "host_unsynchronised": [around(either(8, length)) for length in lengths],
                "host": [around(length + 9) for length in lengths],
                "events_blocked": [around(length + 3) for length in lengths],
                "cupti": [around(length + 0.5) for length in lengths],
            },
        },
        "warm-up": lambda: {"times_us": either([90000, 300], [101, 100]) + around(100, 58)},
        "clock-drift": lambda: {
            "calls_a_block": 10,
            "times_us": around(1400, 8) + around(either(1600, 1400), 60),
        },
        "input-data": lambda: {"pairs_us": pair(1600, either(1400, 1600), 8)},
        "cache-state": lambda: {
            "l2_bytes": 2**25,
            "bytes": [2**23, 2**27],
            "times_us": {
                "warm": [around(5), around(50)],
                "read": [around(either(8, 5)), around(50)],
                "written": [around(either(9, 5)), around(either(60, 50))],
            },
        },
        "side-stream": lambda: {
            "length_us": 1000,
            "times_us": {
                "events": around(either(3, 1003)),
                "events_joined": around(1005),
                "host": around(1020),
            },
        },
        "run-order": lambda: {
            "trials_us": {
                "sequential": [pair(1400, either(1500, 1400)) for _ in range(10)],
                "paired": [pair(1450, 1450) for _ in range(10)],
            }
        },
        "carry-over": lambda: {
            "calls_a_block": [1, 200],
            "pairs_us": {
                "less_power": [pair(1600, either(1595, 1400)), pair(3.2e5, 2.8e5, 8)],
                "less_work": [pair(1600, 1400), pair(3.2e5, 2.8e5, 8)],
            },
        },
        "placement": lambda: {
            "times_us": {
                "copies": [around(20 + either(copy / 10, 0), 300) for copy in range(4)],
                "control": [around(20, 300) for _ in range(4)],
            }
        },
        "baseline": lambda: {
            "first_compiled_call_us": 6e6,
            "times_us": {"eager": around(either(500, 70)), "compiled": around(70), "candidate": around(68)},
        },
        "neighbour": lambda: {
            "before": {"times_us": around(1500), "neighbours": 0},
            "beside": {"times_us": around(either(3200, 1500)), "neighbours": 1},
            "after": {"times_us": around(1500), "neighbours": 0},
        },
        "profiler": lambda: {
            "trace_pairs_us": pair(either(1500, 1000), 1000),
            "kernel_us": around(5),
            "replayed_us": around(either(9, 5), 5),
        },
        "amdahl": lambda: {
            "pairs_us": {
                "large": pair(600, 300),
                "tiny": pair(16, 8),
                "untouched": pair(400, 400),
                "whole": pair(1030, either(722, 1029)),
            }
        },
        "work-counts": lambda: {
            "input_bytes": 3 * 10**8,
            "unfused": counted(2 / 3, 2 / 3),
            "fused": counted(1),
            "skipping": counted(either(2 / 3, 1)),
        },
        "prefill-decode": lambda: {
            "prompts": [128, 8192],
            "outputs": [8, 50],
            "tokens_us": [[around(1000, 50)], [[either(20000, 1000), *around(1000, 49)]]],
        },
    }
    if load_check(check_id).samples_type is contrast.Samples:
        made[check_id] = lambda: {"effect_us": pair(either(900, 300), 300), "control_us": pair(300, 300)}
    telemetry = {"time_s": [0, 0.5], "sm_mhz": [1980, 1500], "throttle": [0, 4], "neighbours": [0, None]}
    return rounded({**made[check_id](), "telemetry": telemetry})


def judged(check_id, samples):
    return judge_samples(check_id, samples)[0]


def gpu_record(*check_ids, present=True, seed=0):
    """A record that looks like an H100's, of the named checks or of all."""
    samples = {check_id: samples_for(check_id, present, seed) for check_id in check_ids or CHECK_IDS}
    return {
        "format": FORMAT,
        "kind": "probe",
        "date": "2026-01-01",
        "quick": False,
        "seconds": 1,
        "environment": dict(ENVIRONMENT),
        "checks": [plain(judged(name, made)) for name, made in samples.items()],
    }


def experiment_record(name, code, speedup=4.0, expect=("faster", 2), on_cpu=False, seed=0):
    """A record that looks like an H100's, of one experiment whose baseline takes 100 µs."""
    noise = Random(seed)
    old, new = ([us * noise.uniform(0.99, 1.01) for _ in range(20)] for us in (100, 100 / speedup))
    pairs = {
        "regime": "burst",
        "clock": "wall",
        "cache": "warm",
        "calls_per_sample": [30, 30],
        "seconds": 0.1,
    }
    pairs |= {"baseline_us": old, "candidate_us": new, "baseline_first": [0, 1] * 10, "statistic": "mean"}
    samples = {
        "telemetry": {},
        "question": "Is it?",
        "expect": list(expect),
        "on_cpu": on_cpu,
        "pairs": pairs,
    }
    entry, _ = judge_samples(name, rounded(samples), sha256(code.encode()).hexdigest())
    return gpu_record("timers") | {"checks": [plain(entry)]}
