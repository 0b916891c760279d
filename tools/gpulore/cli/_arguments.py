"""Looks over a command line before click reads it, for what holds for every command."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

import click

from gpulore.support.errors import GpuloreError


def given_options(command: click.Command | None, arguments: Sequence[str]) -> dict[str, list[Any]]:
    """Every value of each option that was given, by its parameter's name. It never fails."""
    options = [copy(each) for each in _options(command)] if command else []
    if not any("--format" in option.opts for option in options):
        options.append(click.Option(["--format", "output_format"]))
    for option in options:
        option.multiple = True
    lenient = click.Command(None, params=[*options], add_help_option=False)
    context = click.Context(lenient, resilient_parsing=True, ignore_unknown_options=True)
    values = lenient.make_parser(context).parse_args(list(arguments))[0]
    return {name: each for name, each in values.items() if isinstance(each, list)}


def refuse_lost_values(command: click.Command, given: dict[str, list[Any]]) -> None:
    """Refuse two values where one counts, since click would keep the last without a word."""
    for option in _options(command):
        values = given.get(option.name or "", [])
        if not option.multiple:
            _refuse_several("/".join(option.opts[:1] + option.secondary_opts), values)
        elif option.metavar == "NAME=VALUE":
            for name in {value.partition("=")[0].strip() for value in values}:
                same = (value for value in values if value.partition("=")[0].strip() == name)
                _refuse_several(f"{option.opts[0]} {name}", same)


def _refuse_several(what: str, values: Iterable[object]) -> None:
    if len(distinct := list(dict.fromkeys(values))) > 1:
        cause = f"{what} takes one value, and was given {distinct[0]} and {distinct[1]}"
        raise GpuloreError(cause, hint="Keep one, or run the command once for each.", kind="usage")


def _options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option)]
