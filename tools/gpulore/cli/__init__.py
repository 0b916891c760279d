"""The ``gpulore`` command. Each subcommand is the ``command`` of one module, imported when it runs."""

from __future__ import annotations

import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from gpulore.cli._arguments import given_options, refuse_lost_values
from gpulore.cli._failures import report_failure
from gpulore.cli._output import flush_json
from gpulore.support.version import __version__

_GIVEN = "the arguments, and the values of their options"
_COMMANDS = {
    "Measure": {
        "review": "Does this benchmark script time the GPU correctly?",
        "time": "How long does a function take, and how much faster could it be?",
        "compare": "Is the candidate faster than the baseline?",
        "sweep": "Which candidate is fastest, at each point of a grid?",
        "probe": "Which timing traps are real on this GPU, and how large?",
        "explain": "Why does the GPU wait, and where does a gain come from?",
        "ncu": "Read or collect Nsight Compute counters.",
        "audit": "Is this inference benchmark result sound?",
    },
    "Check a knowledge base": {
        "check": "Run every rule, offline.",
        "rule": "List the rules, or explain one.",
        "verify": "Download the sources again and compare every hash.",
        "drift": "Which claims does another version of a source touch?",
        "changes": "Show a reviewer everything that a branch changes.",
    },
    "Write and publish": {
        "init": "Start a knowledge base.",
        "adopt": "Make a whole skills repository a knowledge base.",
        "new": "Add a skill or a reference.",
        "move": "File a reference under another section.",
        "pin": "Add a source and hash its bytes.",
        "cite": "Bind a claim to a passage, show it or confirm it again.",
        "decide": "Record an owner's decision on a skill or a reference.",
        "generate": "Write the coverage records.",
        "site": "Build the site.",
        "install": "Give the skills to a coding agent.",
    },
}


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for group in _COMMANDS.values() for name in group]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        gc.disable()  # what an import makes stays for good, so looking for garbage in it only costs time
        try:
            command: click.Command = import_module(f"gpulore.cli.{cmd_name}").command
        finally:
            gc.freeze()
            gc.enable()
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        ctx.meta[_GIVEN] = args, given_options(None, args)  # in case there is no such command
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None:
            ctx.meta[_GIVEN] = args, (given := given_options(command, arguments))
            refuse_lost_values(command, given)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in _COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl(list(group.items()))

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # "µs" must not crash an ASCII terminal
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, BrokenPipeError):  # click ends quietly on both
            raise
        except (Exception, KeyboardInterrupt) as error:
            arguments, given = ctx.meta.get(_GIVEN, ((), {}))
            status = report_failure(error, given.get("output_format", [None])[-1], arguments)
            raise click.exceptions.Exit(status) from None
        finally:
            flush_json()


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="gpulore")
def main() -> None:
    """GPU benchmarking guidance that proves itself.

    Exit status: 0 fine, 1 findings or a failed check, 2 bad usage or unreadable input.
    """
