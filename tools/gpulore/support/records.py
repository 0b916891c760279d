"""Reads and writes JSON records. Each says what it is (``kind``) and in which ``format`` version.

msgspec and redaction are imported only where needed, because loading them would slow every `gpulore check`.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypeVar

from gpulore.support.errors import GpuloreError
from gpulore.support.files import read_text
from gpulore.support.outputs import write_output

Json = dict[str, Any]
"""Only for foreign JSON on its way in, and for a public ``.record`` on its way out."""
T = TypeVar("T")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def parse_json(text: str, path: str | Path) -> Any:
    if not text.strip():
        raise GpuloreError("the file is empty", path=path, hint="Write it again.")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the JSON is cut short" if cut else f"not JSON ({error.msg}, column {error.colno})"
        raise GpuloreError(cause, path=path, line=error.lineno, hint="Write the file again.") from None
    except (RecursionError, ValueError):
        raise GpuloreError(
            "the JSON nests too deeply or holds an endless number", path=path, hint="Check the file."
        ) from None


def check_record(data: Any, kind: str, newest: int, path: str | Path) -> Json:
    """Return ``data`` if it is a record of this kind, in a format that this release reads."""
    found = data.get("kind") if isinstance(data, dict) else None
    if found != kind:
        what = f"it is a {found} record" if isinstance(found, str) else f'it has no "kind": "{kind}"'
        raise GpuloreError(f"not a {kind} record: {what}", path=path, hint="Name a file that gpulore saved.")
    version = data.get("format")
    if type(version) is not int or version < 1:
        raise GpuloreError('"format" is missing or not a version', path=path, hint="Restore the saved file.")
    if version > newest:
        raise GpuloreError(
            f"format {version} is newer than this gpulore reads ({newest})",
            path=path,
            hint="Upgrade gpulore.",
        )
    record: Json = data
    return record


def read_record(path: Path, kind: str, newest: int) -> Json:
    return check_record(parse_json(read_text(path), path), kind, newest, path)


def typed(data: Any, shape: type[T], path: str | Path) -> T:
    """Validate the JSON data of a record, and return it as ``shape``."""
    import msgspec

    try:
        return msgspec.convert(data, shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:  # the second, for a lone surrogate
        cause = f"the record is damaged: {str(error).replace('`$.', '`')}"
        raise GpuloreError(cause, path=path, hint="Restore the saved file.") from None


def load_record(path: Path, shape: type[T], kind: str, newest: int) -> T:
    return typed(read_record(path, kind, newest), shape, path)


def plain(value: object) -> Any:
    """Typed data as ``json.loads`` would give it: only dicts, lists, strings, numbers and None."""
    return json.loads(json.dumps(value, default=_to_builtins))


def _to_builtins(value: object) -> Any:
    import msgspec

    return msgspec.to_builtins(value)


def write_record(path: Path, record: object) -> None:
    """Save a record, redacted. It replaces only an earlier record of its kind."""
    from gpulore.support.redaction import redact

    data = redact(plain(record))
    first = {"format": data["format"], "kind": data["kind"]}  # by which `kind_of` knows the file
    write_output(path, data["kind"], dump_json(first | data) + "\n")


def dump_json(value: object) -> str:
    """Indented JSON with each list of plain values on one line, so that samples stay small and diff well."""
    return _indented(plain(value), "")


def _indented(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_indented(key, inner)}: {_indented(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "[\n" + ",\n".join(inner + _indented(item, inner) for item in value) + f"\n{indent}]"
    return _ENCODER.encode(value)
