"""Calls that stay on the host: settings, options, printing and statistics."""

from __future__ import annotations

import re

from gpulore.bench.review.reading import figures, libraries
from gpulore.bench.review.reading.effects.acts import acts, call_unseen
from gpulore.bench.review.reading.machine import Machine
from gpulore.bench.review.reading.values import (
    Arguments,
    Const,
    Figure,
    Function,
    Items,
    Kernel,
    Partial,
    Symbol,
    Thing,
    Value,
    constant,
    first_on_device,
    flatten,
    integer,
    names_device,
    numbered_device,
)
from gpulore.bench.review.timeline import HOST


@acts
def _nothing(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    figures.note(arguments, "shown")
    if symbol.name.endswith("()") and isinstance(arguments.first, Function | Kernel | Partial):
        return Partial(arguments.first, Arguments(), within=symbol)  # it is used as a decorator
    if first_on_device(arguments) and not libraries.KEEPS_ON_DEVICE.match(symbol.name):
        machine.unseen()  # a plot or a range needs the contents
    if symbol.name.endswith(".scale"):
        return arguments.first
    return Symbol(f"{symbol.name}()", made_with=arguments)


@acts
def _unseen(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return call_unseen(machine, symbol.name, arguments)


@acts
def _same(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    value = arguments.first
    if symbol.name == "copy.deepcopy" and isinstance(value, Thing):
        twin = Thing()
        vars(twin).update(vars(value), attributes=dict(value.attributes))
        return twin
    return value


@acts
def _true(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return Const(True)


@acts
def _false(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return Const(False)


@acts
def _device(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    kind, index = arguments.first, arguments.get(1, "index")
    if index and names_device(kind):
        return numbered_device(constant(kind), index)
    if integer(kind) is not None:
        return Const(machine.device_named(kind))
    return kind if isinstance(kind, Const) else Thing("device")


@acts
def _set_default(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    given = arguments.first
    if symbol.name.endswith("type"):
        given = Const("cuda" if "cuda" in str(getattr(given, "name", constant(given))) else HOST)
    machine.modes = machine.modes._replace(default_device=machine.device_named(given))
    return Const(None)


@acts
def _switch(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    made, _, method = symbol.name.partition("().")
    if method in ("stop", "disable", "__exit__"):
        machine.modes = machine.modes._replace(profiled=False)
    elif not (made in libraries.PROFILERS and machine.arms):  # a profiler behind a flag is no fault
        machine.switch(made, symbol.owner.made_with if method and symbol.owner else arguments)
    return Value()


@acts
def _show(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    first, rest = arguments.first, arguments.positional[1:]
    if symbol.name in ("builtins.str", "builtins.format") and isinstance(first, Figure | Const):
        return first
    if symbol.name.endswith("getLogger"):
        return Symbol("logging")
    if symbol.name.startswith("logging") and isinstance(constant(first), str):
        return figures.fill_in(machine, figures.PERCENT_FIELD.split(constant(first)), rest)
    return figures.show(machine, arguments.positional)


@acts
def _statistic(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    if summary := figures.summarise(arguments, symbol.name.rpartition(".")[2]):
        return summary
    machine.read_on_host(arguments)
    return Value().marked(mark for value in flatten(arguments) for mark in value.marks)


@acts
def _partial(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return Partial(arguments.first, Arguments(arguments.positional[1:], arguments.named, arguments.spread))


@acts
def _map(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return machine.call(arguments.first, Arguments(arguments.positional[1:]))


@acts
def _add_option(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    """Keep an option's default if it is a count or a GPU. Every value of any other option is followed."""
    flags = [flag for flag in map(constant, arguments.positional) if isinstance(flag, str)]
    longest = max(flags, key=len, default="")
    name = constant(arguments.named.get("dest")) or longest.lstrip("-").replace("-", "_")
    default = arguments.named.get("default") or Value()
    offered = flatten([default, arguments.named.get("choices") or Value()])
    kept = next(filter(names_device, offered), default if integer(default) is not None else None)
    if symbol.owner and kept and (names_device(kept) or not re.search("gpu|cuda|device|rank", name)):
        symbol.owner.attributes[name] = kept
    elif (
        symbol.owner
        and constant(default) == HOST
        and not re.search("cuda|gpu", machine.place.source.code, re.I)
    ):
        symbol.owner.attributes[name] = default
    return Value()


@acts
def _options(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    options = Thing("args")
    options.attributes.update(symbol.owner.attributes if symbol.owner else {})
    return Items([options, Value()]) if symbol.name.endswith("known_args") else options
