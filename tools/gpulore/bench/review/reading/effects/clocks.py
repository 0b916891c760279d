"""Calls that read a clock, time a function or wait."""

from __future__ import annotations

from gpulore.bench.review.reading import figures
from gpulore.bench.review.reading.effects.acts import acts
from gpulore.bench.review.reading.machine import Machine
from gpulore.bench.review.reading.values import (
    Arguments,
    Array,
    Const,
    Items,
    Stamp,
    Symbol,
    Thing,
    Value,
    constant,
    integer,
)
from gpulore.bench.review.timeline import HOST, SOME_DEVICE, Kind, Loop, Over

_MILLISECOND = 1e-3


@acts
def _clock(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    unit = None if symbol.name.startswith("datetime") else 1e-9 if symbol.name.endswith("_ns") else 1
    return Stamp(machine.add(Kind.HOST_CLOCK), unit)


@acts
def _record(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    device = (
        SOME_DEVICE if list(arguments) or "cuda" not in symbol.name else machine.device_named(Const("cuda"))
    )
    (symbol.owner or symbol).attributes["recorded"] = Stamp(
        machine.add(Kind.EVENT, device=device), _MILLISECOND
    )
    return Const(None)


@acts
def _elapsed(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    events = [symbol.owner, *arguments][-2:]
    stamps = [each.attributes.get("recorded") for each in events if isinstance(each, Symbol)]
    steps = [stamp.step for stamp in stamps if isinstance(stamp, Stamp) and machine.timeline.has(stamp.step)]
    machine.add(Kind.WAIT)  # it fails unless both events are done
    start, stop = (
        sorted(steps, key=lambda step: step.index) if len(steps) == 2 else [machine.add(Kind.EVENT)] * 2
    )
    return figures.measure(machine, start, stop, _MILLISECOND)


def _run_statement(machine: Machine, statement: Value | None) -> None:
    if isinstance(code := constant(statement), str):
        machine.run_text(code)
    elif statement:
        machine.call(statement, Arguments())


@acts
def _timeit(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    timer = symbol.owner if symbol.owner and symbol.owner.name.endswith("()") else None
    given = timer.made_with if timer else arguments
    repeats = symbol.name.endswith("repeat")
    number = arguments.get((0 if timer else 3) + repeats, "number") or Const(10**6)
    loop = Loop(Over.AUTORANGE) if symbol.name.endswith("autorange") else Loop(Over.REPEATS, integer(number))
    readings: list[Value] = []

    def once() -> None:
        _run_statement(machine, given.get(1, "setup"))
        start = machine.add(Kind.HOST_CLOCK)
        machine.repeat(loop, lambda: _run_statement(machine, given.get(0, "stmt")))
        readings.append(figures.measure(machine, start, machine.add(Kind.HOST_CLOCK), 1))

    if not repeats:
        once()
        return readings[0]
    machine.repeat(Loop(Over.REPEATS), once)
    return Items(readings, exact=False)


@acts
def _harness(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    start = machine.add(Kind.HARNESS)
    if not symbol.name.startswith("triton"):
        machine.unseen([Array(SOME_DEVICE)])
        machine.add(Kind.WAIT)
        return Value()
    machine.repeat(Loop(Over.AUTORANGE), lambda: machine.call(arguments.first, Arguments()))
    machine.add(Kind.WAIT)
    figure = figures.measure(machine, start, machine.add(Kind.HARNESS), _MILLISECOND)
    return Items([figure], exact=False) if "quantiles" in arguments.named else figure


@acts
def _wait(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    kind = symbol.name.split(".")[1]
    device = arguments.get(0, "device")
    if device is None or (isinstance(device, Const) and device.value is None):
        device = Const(kind) if kind != "accelerator" else Thing()
    named = machine.device_named(device)
    machine.add(Kind.WAIT, device=SOME_DEVICE if named == HOST else named)
    return Const(None)


@acts
def _wait_for_all(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    machine.add(Kind.WAIT)
    return arguments.first
