"""Calls that make arrays and models, move them, or launch work on them."""

from __future__ import annotations

import re
from math import prod

from gpulore.bench.review.reading import figures, libraries
from gpulore.bench.review.reading.effects.acts import acts, call_unseen
from gpulore.bench.review.reading.libraries import Effect
from gpulore.bench.review.reading.machine import Machine
from gpulore.bench.review.reading.values import (
    Arguments,
    Array,
    Const,
    Items,
    Kernel,
    Stamp,
    Symbol,
    Thing,
    Value,
    constant,
    first_on_device,
    may_be_array,
    on_device,
)
from gpulore.bench.review.timeline import HOST, SOME_GPU, Kind, Mark


def _library(symbol: Symbol) -> str:
    root = symbol.name.partition(".")[0]
    return {"cupy": "cupy", "cupyx": "cupy", "jax": "jax", "flax": "jax", "equinox": "jax"}.get(root, "torch")


def _home(machine: Machine, symbol: Symbol) -> Array | None:
    """Where the arrays of CuPy and JAX always are. None for torch."""
    library = _library(symbol)
    devices = {"cupy": f"cuda:{machine.modes.current_gpu}", "jax": "jax"}
    return Array(devices[library], library) if library in devices else None


def _destination(machine: Machine, symbol: Symbol, arguments: Arguments) -> Array:
    """Where a new array is made."""
    if home := _home(machine, symbol):
        return home
    if device := arguments.named.get("device"):
        return Array(machine.device_named(device))
    if symbol.name.endswith("_like"):
        return Array(arguments.first.device)
    if symbol.name.startswith("torch.cuda."):
        return Array(machine.device_named(Const("cuda")))
    return Array(
        None if any(isinstance(each, Thing) for each in arguments.spread) else machine.modes.default_device
    )


@acts
def _to_host(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    first = arguments.first
    if figures.regions_in([first]):
        return first
    if symbol.name == "builtins.abs" and on_device(first):
        return machine.operate("abs", [first])
    if (
        symbol.name == "builtins.int"
        and isinstance(constant(first), int | float)
        and abs(constant(first)) < 1e30
    ):
        return Const(int(constant(first))).marked(first.marks)
    machine.read_on_host(arguments)
    if may_be_array(first):
        machine.unseen()
    if symbol.name.startswith(("builtins", "math")):
        return first if isinstance(first, Stamp) else Value().marked(first.marks)
    return Array(first.device) if symbol.name.startswith("torch") else Array(HOST, "numpy")


@acts
def _from_host(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    if figures.regions_in([arguments.first]):
        return arguments.first
    result = _destination(machine, symbol, arguments)
    if on_device(result) and not on_device(arguments.first) and result.library != "jax":
        machine.add(Kind.TRANSFER, device=result.device)
    return arguments.first if on_device(arguments.first) and not on_device(result) else result


@acts
def _fill(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    where = _destination(machine, symbol, arguments)
    if "empty" not in symbol.name:
        shapes = [each.items for each in arguments if isinstance(each, Items)]
        by_position = arguments.positional if re.search("randn?$|zeros$|ones$", symbol.name) else []
        sizes = [constant(each) for each in (shapes[0] if shapes else by_position)]
        size = prod(sizes) if all(type(each) is int for each in sizes) else 0
        machine.launch(Kind.FILL, symbol.name, where, size=size)
    return where.marked([Mark.PINNED] if constant(arguments.named.get("pin_memory")) else [])


@acts
def _operation(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    name = symbol.name.rpartition(".")[2]
    if summary := figures.summarise(arguments, name):
        return summary
    if name == "where" and len(arguments.positional) == 1:
        return _to_host(machine, symbol, arguments)
    if name in libraries.VIEWS:
        return arguments.first
    if name[:1].isupper() or name.startswith(("_", "get_", "set_", "is_")) or "()" in symbol.name:
        return call_unseen(machine, symbol.name, arguments)
    home = _home(machine, symbol)
    result = machine.operate(name, [*arguments, *([home] if home and not first_on_device(arguments) else [])])
    return result.marked([Mark.JOINED] if name in ("cat", "concat", "concatenate") else [])


@acts
def _update(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    last = next((step for step in reversed(machine.timeline.steps) if step.kind is Kind.BACKWARD), None)
    machine.launch(Kind.UPDATE, "step", Array(last.device if last else None))
    if "GradScaler" in symbol.name:  # it reads whether the gradients are finite
        machine.unseen()
    return Const(None)


@acts
def _backward(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return machine.launch(Kind.BACKWARD, "backward", first_on_device(arguments) or Array(None))


@acts
def _replay(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return machine.launch(Kind.OPERATION, symbol.owner, Array(SOME_GPU))


@acts
def _model(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    if symbol.name.startswith("torch.nn.") and not symbol.name.rpartition(".")[2][:1].isupper():
        return _operation(machine, symbol, arguments)
    model = Thing(symbol.name)
    model.is_model = model.is_new = True
    if device := arguments.named.get("device") or arguments.named.get("device_map"):
        spread_out = isinstance(device, Items) or constant(device) in ("auto", "balanced", "sequential")
        model.device = SOME_GPU if spread_out else machine.device_named(device)
    elif machine.modes.default_device != HOST:
        model.device = machine.modes.default_device
    return model


@acts
def _compile(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    if not arguments.positional and "Kernel" not in symbol.name and "model" not in arguments.named:
        return symbol  # it was given its options, and takes the function next
    home = _home(machine, symbol)
    runs_on = home.device if home else SOME_GPU if symbol.name.startswith("triton") else None
    return Kernel(
        arguments.first, libraries.effect_of(symbol.name) is Effect.COMPILE, _library(symbol), runs_on
    )


@acts
def _kernel(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    if "cpp_extension" in symbol.name:
        return Symbol("compiled_ext")
    return _compile(machine, symbol, arguments)


@acts
def _load(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    machine.add(Kind.LOAD)
    machine.read_on_host(arguments)
    return Thing()


@acts
def _pretrained(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    machine.add(Kind.LOAD)
    is_model = not re.search("Tokenizer|Processor|Config|Extractor", symbol.name)
    return _model(machine, symbol, arguments) if is_model else Thing("tokenizer")


@acts
def _array_module(machine: Machine, symbol: Symbol, arguments: Arguments) -> Value:
    return Symbol("cupy") if first_on_device(arguments) else Thing()
