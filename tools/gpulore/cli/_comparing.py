"""The options that ``compare`` and ``sweep`` share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from gpulore.bench.compare.options import Cache, Clock, Options, Regime
from gpulore.bench.compare.reasons import GUARD_CODES

_F = TypeVar("_F", bound=Callable[..., Any])


def fraction(text: str | float) -> float:
    """A number such as 0.03, which may also be written as 3%."""
    written = str(text).strip()
    return float(written[:-1]) / 100 if written.endswith("%") else float(written)


def field_option(name: str, kind: Any, metavar: str | None, help: str) -> Callable[[_F], _F]:
    """An option that is a field of ``Options``, and has its default."""
    kind = click.Choice(get_args(kind)) if get_args(kind) else kind
    default = getattr(Options(), name)
    return click.option(
        f"--{name}", type=kind, metavar=metavar, default=default, show_default=True, help=help
    )


def method_options(command: _F) -> _F:
    """Add the options that say how the sides are timed and checked."""
    options: list[Callable[[_F], _F]] = [
        field_option(
            "clock", Clock, None, "Which time decides. auto takes wall time where the host is the bottleneck."
        ),
        field_option("cache", Cache, None, "cold empties the GPU's L2 cache before each call."),
        field_option(
            "regime", Regime, None, "Which decides: calls that alternate, or long blocks of each function."
        ),
        field_option(
            "tolerance",
            fraction,
            None,
            "The relative error allowed in outputs. By default, by their type.",
        ),
        click.option(
            "--allow",
            multiple=True,
            type=click.Choice([code.value for code in GUARD_CODES]),
            metavar="GUARD",
            help=f"Only warn of what this guard finds: {', '.join(GUARD_CODES)}. Repeatable.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
