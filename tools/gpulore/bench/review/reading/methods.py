"""Methods and attributes of values that are not the user's own classes: arrays, models, lists and text."""

from __future__ import annotations

import ast
import re

from gpulore.bench.review.reading import figures, libraries
from gpulore.bench.review.reading.effects.acts import call_unseen
from gpulore.bench.review.reading.machine import Machine
from gpulore.bench.review.reading.values import (
    Arguments,
    Array,
    Const,
    Figure,
    Items,
    Stamp,
    Symbol,
    Thing,
    Value,
    constant,
    first_on_device,
    flatten,
    names_device,
    on_device,
)
from gpulore.bench.review.timeline import HOST, SOME_DEVICE, SOME_GPU, Kind, Mark

_FORCED_LENGTH = re.compile(r"min_new_tokens|min_length|ignore_eos|eos_token_id\W+(None|-1)|suppress_tokens")


def plain_attribute(value: Value, name: str) -> Value | None:
    """An attribute that is data, where it is known to be."""
    if name == "device" and value.device:
        return Const(value.device) if value.device != SOME_DEVICE else Thing(name)
    if name == "is_cuda" and value.device:
        return Const(value.device.startswith(("cuda", SOME_DEVICE)))
    if name == "type" and isinstance(constant(value), str):
        return Const(constant(value).partition(":")[0])
    if name == "shape":
        return Items([value.length, Value().marked(value.marks)], exact=False)
    if isinstance(value, Array):
        return Value() if name in libraries.METADATA | libraries.SIZES else value
    if isinstance(value, Figure):
        return Figure(value.reading._replace(unit=None))
    return None


def call_method(machine: Machine, owner: Value, name: str, arguments: Arguments) -> Value:
    if isinstance(owner, Figure | Stamp) or (isinstance(owner, Items) and name not in libraries.MOVES):
        return _of_data(machine, owner, name, arguments)
    if isinstance(owner, Const) or (type(owner) is Value and name not in libraries.MOVES):
        return _of_plain(machine, owner, name, arguments)
    if name in libraries.MOVES:
        return _move(machine, owner, name, arguments)
    if name == "elapsed_time":
        machine.add(Kind.WAIT)
        step = machine.add(Kind.EVENT)
        return figures.measure(machine, step, step, 1e-3) if arguments.positional else Value()
    if name in ("block_until_ready", "synchronize"):
        machine.add(Kind.WAIT)
        return owner
    if name == "backward":
        return (
            machine.launch(Kind.BACKWARD, name, owner)
            if owner.device
            else call_unseen(machine, name, arguments)
        )
    if isinstance(owner, Thing):
        return _of_thing(machine, owner, name, arguments)
    return _of_array(machine, owner, name, arguments)


def _of_plain(machine: Machine, owner: Value, name: str, arguments: Arguments) -> Value:
    text = constant(owner)
    if isinstance(text, str) and name == "format":
        if text.startswith("cuda:"):
            return Const(SOME_GPU)
        pieces = re.split(r"\{(?::[^{}]*)?\}", text)
        return figures.fill_in(machine, pieces, list(arguments))
    if isinstance(text, str) and name == "startswith" and isinstance(constant(arguments.first), str):
        return Const(text.startswith(constant(arguments.first)))
    return owner if names_device(owner) and name == "lower" else Value().marked(owner.marks)


def _of_data(machine: Machine, owner: Value, name: str, arguments: Arguments) -> Value:
    if isinstance(owner, Items):
        if name in ("append", "extend", "add", "insert", "update"):
            if machine.on_some_passes:
                figures.note(arguments, "trimmed")
            added = arguments.positional[-1:]
            owner.items += flatten(added, 1) if name in ("extend", "update") else added
            owner.exact = owner.exact and name == "append" and not (machine.loops or machine.arms)
            return Const(None)
        if owner.keys is not None and name in ("items", "keys", "values"):
            pairs = [Items(pair) for pair in zip(owner.keys, owner.items, strict=False)]
            return Items(
                pairs if name == "items" else owner.keys if name == "keys" else owner.items, owner.exact
            )
        if name in ("pop", "remove", "clear", "get", "setdefault"):
            figures.note([owner], "trimmed")
            owner.exact = owner.exact and name == "get"
            return owner.example() if figures.regions_in([owner]) else Thing()
    if isinstance(owner, Figure) and name == "total_seconds":
        return Figure(owner.reading._replace(unit=1))
    if name in ("item", "tolist", "copy", "timestamp"):
        return owner
    return figures.summarise([owner], name) or Thing()


def _move(machine: Machine, owner: Value, name: str, arguments: Arguments) -> Value:
    """``.to()``, ``.cuda()`` or ``.cpu()``. A model moves in place, and a tensor is copied."""
    device = _target(machine, name, arguments)
    if device is None:
        return owner
    if isinstance(owner, Thing) and (
        owner.is_model or owner.cls or _discards_result(machine.place.statement)
    ):
        machine.add(Kind.TRANSFER, device=owner.device if on_device(owner) else SOME_DEVICE)
        owner.device, owner.is_model = device, True
        return owner
    if device != owner.device:
        blocking = (
            not arguments.named.get("non_blocking") or constant(arguments.named["non_blocking"]) is False
        )
        gpu = Array(device) if device != HOST else owner
        if blocking:
            machine.add(Kind.TRANSFER, device=gpu.device or SOME_DEVICE)
        else:
            machine.launch(
                Kind.OPERATION if Mark.PINNED in owner.marks or gpu is owner else Kind.FILL, "copy", gpu
            )
    if not isinstance(owner, Thing):
        return Array(device).marked(owner.marks - {Mark.PINNED})
    moved = Thing(owner.name)
    moved.device, moved.is_new, moved.origin = device, owner.is_new, owner.origin
    return moved


def _discards_result(statement: ast.stmt) -> bool:
    """Whether it is a statement such as ``x.to(device)``, which has an effect only on a model."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method))):
            return method in libraries.MOVES | libraries.MODEL_SETTINGS
    return False


def _target(machine: Machine, name: str, arguments: Arguments) -> str | None:
    """The device that a move names, or None if it changes only the type."""
    given = arguments.get(0, "device")
    if name == "cpu":
        return HOST
    if name == "cuda":
        named = machine.device_named(given or Const("cuda"))
        return named if named.startswith("cuda") else SOME_GPU
    called = getattr(given, "name", "")
    if name == "type":
        return SOME_GPU if "cuda" in called else HOST if called.endswith("Tensor") else None
    if given is None or (isinstance(given, Symbol) and called.startswith("torch.") and "()" not in called):
        return None
    if re.search("type|precision|format", called):
        return None
    if type(given) in (Const, Value):
        return machine.device_named(given)
    return given.device or (SOME_DEVICE if re.search("dev|gpu|rank|cuda", called, re.I) else None)


def _of_array(machine: Machine, array: Value, name: str, arguments: Arguments) -> Value:
    if name in libraries.READS:
        machine.read_on_host([array])
        return Array(HOST, "numpy").marked(array.marks)
    if name in libraries.SIZES:
        size = array.length if constant(arguments.get(0, "dim")) == 0 else Value().marked(array.marks)
        return size if arguments.positional or name != "size" else Items([array.length, size], exact=False)
    if name in libraries.METADATA:
        return Value()
    if name in libraries.VIEWS:
        view = Array(array.device, array.library).marked(array.row_marks)
        return view.marked([Mark.PINNED]) if name == "pin_memory" else view
    if name in libraries.FILLS or (name in libraries.CASTS and name not in ("clone", "contiguous")):
        return machine.launch(Kind.FILL, name, array)
    if name in ("copy_", "set") and HOST in (array.device, arguments.first.device):
        if not constant(arguments.named.get("non_blocking")):
            machine.read_on_host([array, arguments.first])
            return array
    elif name == "generate":
        return _generate(machine, array, arguments)
    return machine.operate(name, [array, *arguments])


def _of_thing(machine: Machine, thing: Thing, name: str, arguments: Arguments) -> Value:
    if name in libraries.MODEL_SETTINGS:
        thing.is_model = thing.is_model or name not in ("zero_grad", "train") or not list(arguments)
        if name == "train" and not thing.device:  # a trainer's, perhaps
            machine.unseen()
        return thing if name in ("eval", "train") else Items([Array(thing.device)], exact=False)
    if name == "generate":
        return _generate(machine, thing, arguments)
    if libraries.FORWARD_NAME.fullmatch(name):
        return call_thing(machine, thing, arguments, is_model=True)
    if name in libraries.CASTS or name in libraries.VIEWS:
        return thing
    if name in libraries.SIZES | libraries.METADATA or (thing.device and name in libraries.OPERATIONS):
        return _of_array(machine, thing, name, arguments)
    if name in libraries.READS and not arguments.positional:
        machine.add(Kind.TRANSFER, device=thing.device or SOME_DEVICE)
        return Array(HOST, "numpy").marked(thing.marks)
    return _of_unknown(machine, thing, name, arguments)


def _of_unknown(machine: Machine, thing: Thing, name: str, arguments: Arguments) -> Value:
    if name in ("decode", "batch_decode", "encode", "tokenize") and "token" in thing.name.lower():
        machine.read_on_host(arguments)
        return Thing().marked(arguments.first.row_marks if name == "decode" else arguments.first.marks)
    if name == "apply" and (where := first_on_device(arguments)) and (where.library == "jax" or thing.cls):
        return machine.launch(
            Kind.MODEL if where.library == "jax" else Kind.OPERATION, thing.cls or thing, where, arguments
        )
    if name == "step" and "optim" in thing.name.lower():
        return machine.call(Symbol("torch.optim().step"), arguments)
    if name in ("items", "values") and thing.device:
        array = Array(thing.device)
        return Items([Items([Value(), array]) if name == "items" else array], exact=False)
    if name in libraries.HARMLESS and not first_on_device(arguments):
        figures.note(arguments, "shown")
        return Thing(str(constant(arguments.first) or ""))
    return call_unseen(machine, name, Arguments([*arguments, thing]))


def call_thing(machine: Machine, thing: Thing, arguments: Arguments, *, is_model: bool = False) -> Value:
    """Call an object whose code cannot be read. A plain model launches work and does not wait."""
    where, names = first_on_device([thing, *arguments]), f"{thing.origin} {thing.name}"
    is_model = is_model or thing.is_model or on_device(thing) or bool(libraries.MODEL_NAME.search(thing.name))
    takes_raw_input = isinstance(constant(arguments.first), str) or arguments.first.library == "numpy"
    if where and libraries.PIPELINE_NAME.search(thing.origin):
        machine.launch(Kind.GENERATE, thing, where, arguments)
        machine.add(Kind.TRANSFER)
        return Thing()
    if is_model and not (takes_raw_input or libraries.WAITING_MODEL.search(names)):
        if where:
            return machine.launch(Kind.MODEL, thing, where, arguments)
        if any(each.device == HOST for each in flatten([thing, *arguments])):
            return Array(HOST)
    if "token" in thing.name.lower() and not where:
        return Thing().marked(arguments.first.marks)
    return call_unseen(machine, thing.name, Arguments([*arguments, thing]))


def _generate(machine: Machine, model: Value, arguments: Arguments) -> Value:
    """A call of ``generate``. It reads each token on the host, so its work is done when it returns."""
    where = first_on_device([model, *arguments]) or Array(None)
    machine.launch(Kind.GENERATE, model, where, arguments)
    machine.add(Kind.TRANSFER)
    limit = arguments.named.get("max_new_tokens") or arguments.named.get("max_length")
    if limit and not _FORCED_LENGTH.search(machine.place.source.code):
        for each in (limit, *filter(constant, limit.terms)):
            each.marked([Mark.LIMIT])
    name = getattr(model, "name", "")
    is_transformers = (
        name.startswith("transformers.") or {"max_new_tokens", "input_ids"} & arguments.named.keys()
    )
    answer_only = libraries.ANSWER_ONLY_MODEL.search(name if "." in name else machine.place.source.code)
    echoes = is_transformers and not answer_only and "inputs_embeds" not in arguments.named
    return Array(where.device).marked([Mark.PROMPT, Mark.BATCH] if echoes else [])
