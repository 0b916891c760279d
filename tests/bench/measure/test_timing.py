"""Timers, attribution, pairing and warm-up, without a GPU."""

from itertools import count
from random import Random

import pytest

from gpulore.bench.measure import timers, tracing
from gpulore.bench.measure.device import Device, Unsupported
from gpulore.bench.measure.flush import cache_flush
from gpulore.bench.measure.kernels import MARK, spin
from gpulore.bench.measure.pairing import time_pairs
from gpulore.bench.measure.timers import time_device, time_events, time_host
from gpulore.bench.measure.tracing import Activity, split_at_marks
from gpulore.bench.measure.warmup import warm_up

CPU, GPU = Device("cpu", "a processor"), Device("cuda:0", "a card")


def mark(launch):
    return launch, Activity(MARK, 7, 0, 1)


def test_the_host_clock_times_the_call_and_not_what_precedes_it(monkeypatch):
    now = [0]
    monkeypatch.setattr(timers, "perf_counter_ns", lambda: now[0])

    def taking(nanoseconds):
        return lambda: now.append(now.pop() + nanoseconds)

    assert time_host(CPU, [taking(2000), taking(500)], before=taking(10**9)) == [2, 0.5]


def test_a_spin_on_the_cpu_lasts_at_least_as_long_as_asked():
    assert time_host(CPU, [spin(CPU, 2000)])[0] >= 2000


@pytest.mark.parametrize("needs_a_gpu", [time_events, time_device, lambda device, _: cache_flush(device)])
def test_what_the_cpu_lacks_is_unsupported(needs_a_gpu):
    with pytest.raises(Unsupported):
        needs_a_gpu(CPU, [print])


def test_activity_belongs_to_the_call_that_launched_it_whenever_it_ran():
    late, early = Activity("late", 9, 500, 600), Activity("early", 7, 2, 3)
    launched = [(6, early), mark(9), mark(5), mark(8), (4, late), mark(3), (1, Activity("before", 7, 0, 1))]
    assert split_at_marks(launched) == [[late], [early], []]


def test_device_time_is_the_union_over_streams_without_the_flush(monkeypatch):
    flush, first, second = Activity("sum", 7, 0, 90), Activity("a", 7, 100, 110), Activity("b", 9, 105, 120)
    trace = [mark(1), (2, flush), mark(3), (4, first), (5, second), mark(6)]
    monkeypatch.setattr(tracing, "_record", lambda *_: trace)
    assert time_device(GPU, [print], before=print) == [20]


def test_a_trace_that_lost_a_marker_is_taken_again_but_not_for_ever(monkeypatch):
    whole = [mark(1), (2, Activity("a", 7, 0, 4)), mark(3)]
    traces = iter([whole[1:], whole])
    monkeypatch.setattr(tracing, "_record", lambda *_: next(traces, []))
    assert time_device(GPU, [print]) == [4]
    with pytest.raises(Unsupported, match="lacks GPU activity"):
        time_device(GPU, [print])


def test_pairs_are_adjacent_in_random_order_and_sorted_back_to_their_sides():
    def timer(calls):
        return [call() + position for position, call in enumerate(calls)]

    pairs = time_pairs(timer, lambda: 1000, lambda: 2000, 200, Random(0))
    assert [b - a for a, b in zip(pairs.a, pairs.b, strict=True)] == [
        1001 if h else 999 for h in pairs.a_first
    ]
    assert 70 < sum(pairs.a_first) < 130


def test_warm_up_goes_on_while_the_time_falls():
    times = iter([9000, *[500] * 5, *[300] * 5, *[100] * 100])
    warmed = warm_up(lambda _: [next(times)], print, most_s=600)
    assert warmed.steady
    assert warmed.times_us[-5:] == [100] * 5
    assert len(warmed.times_us) < 25


def test_warm_up_gives_up_at_its_limit_after_a_second_call():
    times = count(1)
    assert warm_up(lambda _: [next(times)], print, most_s=0) == ([1, 2], False)
