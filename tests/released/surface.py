"""Describes gpulore's public surface as a set of facts, one line each. A later release may only add to it."""

import inspect
import json

import click

import gpulore
from gpulore.cli import main
from tests.released import tour

_DUNDERS = ("__call__", "__str__")
# The keys under these are the user's own, or depend on what is installed.
_OPEN_TABLES = (".build", ".results[].build")


def facts(folder, reason_codes):
    """Everything that is public. Of ``reason_codes``, those that a comparison can give."""
    run = tour.Tour()
    with tour.workplace(folder) as publish:
        tour.write_base(run)
        tour.change_base(run, publish)
        tour.measure(run)
    rules, checks = run("rule")["rules"], run("probe --list", name="probe --list")["checks"]
    run("rule", rules[0]["name"], name="rule NAME")
    timed = gpulore.time_generation(lambda: iter(range(3)), device="cpu", warmups=0, runs=1)
    run.outputs.append(("Generation.record", timed.record))
    verified = [finding for name, data in run.outputs if name == "verify" for finding in data["findings"]]
    return {
        *_api(),
        *_commands(),
        *(f"rule {rule['name']}" for rule in rules),
        *(f"rule {finding['rule']} of verify" for finding in verified),
        *(f"probe check {check['id']}" for check in checks),
        *(f"reason {code}" for code in reason_codes if _is_reason(code, folder)),
        *(f"json of {name}: {key}" for name, data in run.outputs for key in _keys(data)),
    }


def required_arguments():
    """For each function and command, what a caller must pass."""
    required = {
        f"gpulore {name}": [_spellings(parameter)[0] for parameter in command.params if parameter.required]
        for name, command in _each_command()
    }
    for name, parameters in _signatures():
        starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        required[name] = [p.name for p in parameters if p.default is p.empty and p.kind not in starred]
    return required


def _members():
    for name in gpulore.__all__:
        value = getattr(gpulore, name)
        yield name, value
        if inspect.isclass(value):
            own = [base for base in value.__mro__ if base.__module__.startswith("gpulore")]
            for member in {key for base in own for key in (*vars(base), *inspect.get_annotations(base))}:
                if not member.startswith("_") or member in _DUNDERS:
                    yield f"{name}.{member}", getattr(value, member, None)


def _signatures():
    for name, value in _members():
        if inspect.isclass(value) and inspect.isfunction(value.__init__):
            signature = inspect.signature(value.__init__)
        elif inspect.isclass(value) or inspect.isfunction(value) or inspect.ismethod(value):
            signature = inspect.signature(value)
        else:
            continue
        yield name, [parameter for parameter in signature.parameters.values() if parameter.name != "self"]


def _api():
    for name, value in _members():
        yield f"api {name}"
        for base in value.__mro__[1:] if inspect.isclass(value) else ():
            if base is Exception or base.__name__ in gpulore.__all__:
                yield f"api {name} is a subclass of {base.__name__}"
    yield from (f"api GpuloreError.{name}" for name in vars(gpulore.GpuloreError("a cause")))
    for name, parameters in _signatures():
        for position, parameter in enumerate(parameters):
            argument = f"api {name}({parameter.name})"
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                yield f"{argument} at position {position}"
            if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                yield f"{argument} by keyword"
            if parameter.default is not parameter.empty:
                yield f"{argument} defaults to {parameter.default!r}"


def _each_command():
    return [(name, main.get_command(None, name)) for name in main.list_commands(None)]


def _spellings(parameter):
    return (
        [*parameter.opts, *parameter.secondary_opts] if isinstance(parameter, click.Option) else ["ARGUMENT"]
    )


def _commands():
    yield from (f"gpulore {flag}" for option in main.params for flag in option.opts)
    for name, command in _each_command():
        yield f"gpulore {name}"
        for parameter in command.params:
            if not isinstance(parameter, click.Option):
                continue  # the tour passes the arguments
            for flag in (f"gpulore {name} {spelling}" for spelling in _spellings(parameter)):
                yield flag if parameter.is_flag else f"{flag} VALUE"
                yield from (f"{flag} {choice}" for choice in getattr(parameter.type, "choices", ()))
                if parameter.multiple:
                    yield f"{flag} may be repeated"
                is_listed = isinstance(parameter.default, list | tuple)
                for default in parameter.default if is_listed else [parameter.default]:
                    if type(default) in (str, int, float):
                        yield f"{flag} defaults to {default}"


def _is_reason(code, folder):
    """Whether a saved comparison that holds a finding with this code gives it as a reason."""
    record = json.loads((tour.SAVED / "comparison-plain.json").read_text(encoding="utf-8"))
    record["findings"] = [{"code": code, "message": "Seen."}]
    (folder / "reason.json").write_text(json.dumps(record))
    try:
        return code in [reason["code"] for reason in gpulore.Comparison.load(folder / "reason.json").reasons]
    except gpulore.GpuloreError:
        return False


def _keys(data, path=""):
    if isinstance(data, dict) and path not in _OPEN_TABLES:
        for key, value in data.items():
            yield f"{path}.{key}"
            yield from _keys(value, f"{path}.{key}")
    elif isinstance(data, list):
        for item in data:
            yield from _keys(item, f"{path}[]")
