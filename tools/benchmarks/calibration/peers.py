"""The usual way: time one function, then the other, and test the two samples against each other."""

import time
from statistics import median


def do_bench(call) -> list[float]:
    from triton.testing import do_bench

    return [1e3 * ms for ms in do_bench(call, return_mode="all")]


def twice(peer, baseline, candidate) -> dict:
    start = time.perf_counter()
    old, new = peer(baseline), peer(candidate)
    seconds = time.perf_counter() - start
    return {**judge(old, new), "seconds": round(seconds, 4)}


def judge(old, new) -> dict:
    """By a Mann-Whitney test at 5%."""
    from scipy.stats import mannwhitneyu

    speedup = median(old) / median(new)
    test = mannwhitneyu(old, new)
    direction = "faster" if test.statistic > len(old) * len(new) / 2 else "slower"
    verdict = direction if test.pvalue < 0.05 else "inconclusive"
    return {"verdict": verdict, "speedup": round(speedup, 6), "time_us": round(median(old), 3)}
