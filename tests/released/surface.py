"""Describes gpulore's public surface as pairs of a subject and a word, such as ("gpulore check", "--fix")."""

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
    return {
        *_api(),
        *_commands(),
        *(("rules", rule["name"]) for rule in rules),
        *(("probe checks", check["id"]) for check in checks),
        *(("reasons", str(code)) for code in reason_codes if _is_reason(code, folder)),
        *((f"json of {name.split()[0]}", key) for name, data in run.outputs for key in _keys(data)),
    }


def required_arguments():
    """For each function and command, what a caller must pass."""
    for name, command in _each_command():
        needed = (_spellings(parameter)[0] for parameter in command.params if parameter.required)
        yield from ((f"needed by gpulore {name}", word) for word in needed)
    for name, parameters in _signatures():
        starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        needed = (p.name for p in parameters if p.default is p.empty and p.kind not in starred)
        yield from ((f"needed by {name}()", word) for word in needed)


def dump(pairs):
    lines = {}
    for subject, word in sorted(pairs):
        lines.setdefault(subject, []).append(word)
    return "".join(f"{subject}: {' '.join(words)}\n" for subject, words in lines.items())


def parse(text):
    lines = (line.partition(": ") for line in text.splitlines())
    return {(subject, word) for subject, _, words in lines for word in words.split()}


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
        if name == "Counters":
            signature = inspect.signature(value.__init__)  # users construct no other class
        elif inspect.isfunction(value) or inspect.ismethod(value):
            signature = inspect.signature(value)
        else:
            continue
        yield name, [parameter for parameter in signature.parameters.values() if parameter.name != "self"]


def _api():
    """An argument is ``NAME`` by keyword, ``NAME@N`` by position, and ``NAME=VALUE`` with its default."""
    for name, value in _members():
        yield "api", name
        for base in value.__mro__[1:] if inspect.isclass(value) else ():
            if base is Exception or base.__name__ in gpulore.__all__:
                yield f"bases of {name}", base.__name__
    yield from (("api", f"GpuloreError.{name}") for name in vars(gpulore.GpuloreError("a cause")))
    for name, parameters in _signatures():
        for position, parameter in enumerate(parameters):
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                yield f"{name}()", f"{parameter.name}@{position}"
            if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                yield f"{name}()", parameter.name
            if parameter.default is not parameter.empty:
                yield f"{name}()", f"{parameter.name}={parameter.default!r}".replace(" ", "")


def _each_command():
    return [(name, main.get_command(None, name)) for name in main.list_commands(None)]


def _spellings(parameter):
    return (
        [*parameter.opts, *parameter.secondary_opts] if isinstance(parameter, click.Option) else ["ARGUMENT"]
    )


def _commands():
    """An option is ``--FLAG``, ``--NAME=`` with a value, ``=A`` with a choice, and ``...`` if it repeats."""
    yield from (("gpulore", flag) for option in main.params for flag in option.opts)
    for name, command in _each_command():
        yield "gpulore", name
        for option in (each for each in command.params if isinstance(each, click.Option)):
            endings = (
                [""] if option.is_flag else [f"={each}" for each in getattr(option.type, "choices", [""])]
            )
            endings += ["..."] * option.multiple
            yield from (
                (f"gpulore {name}", flag + ending) for flag in _spellings(option) for ending in endings
            )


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
