"""Calls the user's code, and turns what it raises into an error that points at the user's own line."""

from __future__ import annotations

import inspect
import os
import re
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from gpulore.support.errors import GpuloreError

_NOT_THE_USERS = (
    f"{Path(__file__).parents[2]}{os.sep}",
    f"{Path(traceback.__file__).parent}{os.sep}",
    "<frozen",
)
_DIAGNOSTIC = re.compile(
    r"[:(]\d+\)?: (fatal |catastrophic )?error\b|undefined reference|^(nvcc|ptxas) (fatal|error)"
)
_TRITON_PLACE = re.compile(r"at \d+:\d+:")
_LONGEST = 300
FIX_IT = "Fix it and run again."
_MATCH_INPUTS = (
    "Give it matching arguments with --inputs (inputs=). A list or dict is spread over the parameters: "
    "to pass it as one, return `(value,)`."
)


def as_arguments(made: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Inputs as arguments: a tuple or list by position, a mapping by name, anything else as the only one."""
    if isinstance(made, Mapping) and all(isinstance(key, str) for key in made):
        return (), dict(made)
    if isinstance(made, tuple | list):
        return tuple(made), {}
    return (() if made is None else (made,)), {}


def make_arguments(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments for a call. ``inputs`` is a function that makes them, the values themselves, or None."""
    try:
        return as_arguments(inputs() if callable(inputs) else inputs)
    except (Exception, SystemExit) as error:
        raise user_error("making the inputs", error) from error


def named_arguments(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments under the names that messages give them."""
    named = {f"argument {index + 1}": value for index, value in enumerate(args)}
    return named | {f"argument {name}": value for name, value in kwargs.items()}


@contextmanager
def users_code(who: str, side: str | None = None) -> Iterator[None]:
    """Turn what the block raises into a ``user_error``."""
    try:
        yield
    except GpuloreError as error:
        error.side = error.side or side
        raise
    except (Exception, SystemExit) as error:
        raise user_error(who, error, side) from error


def user_error(who: str, error: BaseException, side: str | None = None) -> GpuloreError:
    """``error``, raised by the user's code, as a short message that points at the user's last frame."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
    path, line = (frames[-1].filename, frames[-1].lineno) if frames else (None, None)
    printed = [getattr(error, stream, None) for stream in ("stdout", "stderr")]  # by a compiler that it ran
    output = "".join(f"\n{os.fsdecode(each)}" for each in printed if isinstance(each, str | bytes))
    detail, kind = _gist(str(error) + output), "exception"
    if isinstance(error, MemoryError) or "out of memory" in detail or "can't allocate memory" in detail:
        cause = f"{who} ran out of memory" + (f" ({detail.split('. GPU ')[0]})" if detail else "")
        hint, kind = "Use smaller inputs, or free the device's memory.", "out_of_memory"
    elif isinstance(error, SystemExit):
        cause = f"{who} called sys.exit({error.code!r})"
        hint = 'Put script code under `if __name__ == "__main__":`.'
    else:
        cause = f"{who} raised {type(error).__name__}" + (f": {detail}" if detail else "")
        needs_inputs = isinstance(error, TypeError) and not frames and "argument" in detail
        hint = _MATCH_INPUTS if needs_inputs else FIX_IT
    whole = "".join(traceback.format_exception(error)) + output
    return GpuloreError(cause, path=path, line=line, hint=hint, kind=kind, side=side, traceback=whole)


def _gist(message: str) -> str:
    """A compiler's diagnostics, which stand below its command or the source, or else the first line."""
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    if lines and _TRITON_PLACE.fullmatch(lines[0]):
        return f"{lines[0]} {lines[-1]}"[:_LONGEST]
    diagnostics = [line[:_LONGEST] for line in lines if _DIAGNOSTIC.search(line)]
    return " | ".join(diagnostics[:3]) or "".join(lines[:1])[:_LONGEST]


def function_name(function: Any) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def source_file(function: Any) -> Path | None:
    """The user's file that defines the function or its class."""
    inner = function.func if isinstance(function, partial) else function
    with suppress(TypeError, OSError, ValueError):
        file = inspect.getfile(inspect.unwrap(inner) if inspect.isroutine(inner) else type(inner))
        if is_users_file(file):
            return Path(file)
    return None


def is_users_file(filename: str) -> bool:
    is_installed = "site-packages" in filename or "dist-packages" in filename
    return not (is_installed or filename.startswith(_NOT_THE_USERS))
