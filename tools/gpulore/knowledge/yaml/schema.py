"""Validates YAML against its JSON Schema, and words each fault for the person who typed it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache, reduce
from operator import getitem
from typing import Any, NamedTuple

from gpulore import schemas
from gpulore.knowledge.yaml.parse import Keys, Yaml
from gpulore.support.errors import GpuloreError
from gpulore.support.spelling import did_you_mean, nearest

FORMAT = 1

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_EXPECTED = {
    "object": "a mapping of keys to values",
    "array": "a list",
    "string": "text",
    "boolean": "true or false",
    "integer": "a number from 1",
}
_ABOUT_PARTS = ("items", "properties", "additionalProperties", "propertyNames")
_CHECKED_LATER = ("anyOf", "oneOf", "minProperties", "maxProperties")  # see library/from_yaml.py


class SchemaError(GpuloreError):
    """Well-formed YAML that is not what this file should hold."""


class _Fault(NamedTuple):
    keys: Keys
    cause: str
    hint: str
    discard: bool = True
    """Whether the value at ``keys`` is removed from the data."""


def read_schema(name: str) -> Any:
    return json.loads((schemas.FOLDER / f"{name}.schema.json").read_bytes())


def conform(parsed: Yaml, name: str) -> tuple[Any, list[GpuloreError]]:
    """Return the data without its malformed parts, and an error for each fault. Raise if none is usable."""
    if parsed.data is None and name == "config":  # every setting is commented out
        return {}, []
    if not isinstance(parsed.data, dict):
        cause = "the file is empty" if parsed.data is None else "the file is not a mapping of keys to values"
        raise SchemaError(cause, line=1, hint=f"Begin it with `format: {FORMAT}`.")
    version = parsed.data.get("format")
    schema = _enforced_schema(name)
    newest = max(_formats(schema["properties"]["format"]))
    if isinstance(version, str) and re.fullmatch("[0-9]{1,9}", version) and int(version) > newest:
        cause = f"format {version} is newer than this gpulore reads ({newest})"
        raise SchemaError(cause, line=parsed.line_of(("format",)), hint="Upgrade gpulore.")
    data = _coerce(parsed.data, schema)
    faults = sorted(set(_faults(data, schema)))
    for keys in [fault.keys for fault in reversed(faults) if fault.discard]:  # a list's last items first
        del reduce(getitem, keys[:-1], data)[keys[-1]]
    return data, [SchemaError(each.cause, line=parsed.line_of(each.keys), hint=each.hint) for each in faults]


@cache
def _enforced_schema(name: str) -> Any:
    root = read_schema(name)
    return _enforced(root, root.get("$defs"))


def _validator(schema: Any) -> Any:
    return _compiled(json.dumps(schema))


@cache
def _compiled(schema: str) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(json.loads(schema))


def _enforced(schema: Any, definitions: Any) -> Any:
    """The schema with each ``$ref`` written out, and without the checks that are made elsewhere.

    ``x-left-to-rules`` lists the required keys, or the ``pattern``, that a rule reports with more context.
    """
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    left = schema.get("x-left-to-rules", ())
    skipped = (*_CHECKED_LATER, *left)
    kept = {key: _enforced(value, definitions) for key, value in schema.items() if key not in skipped}
    if "required" in kept:
        kept["required"] = [key for key in kept["required"] if key not in left]
    return kept


def _coerce(value: Any, schema: Any) -> Any:
    """Turn the typed text into the types that the schema asks for. What cannot be turned stays as it is."""
    match schema and schema["type"], value:
        case ["string", "array"], _:
            return _coerce(value, schema | {"type": "array" if isinstance(value, list) else "string"})
        case "object", dict() | None:
            known = schema.get("properties", {})
            return {
                key: _coerce(item, known.get(key, schema["additionalProperties"]))
                for key, item in (value or {}).items()
                if key not in known or item not in (None, "")  # a key without a value counts as absent
            }
        case "array", list() | str():
            items = value if isinstance(value, list) else value.strip(", ").split(",")
            return [_coerce(item, schema["items"]) for item in items]
        case "string", str():
            return (
                _spelled(value) if "enum" in schema and _spelled(value) in schema["enum"] else value.strip()
            )
        case "boolean", str():
            return _BOOLEANS.get(value.lower(), value)
        case "integer", str() if "exclusiveMinimum" in schema and re.fullmatch("[1-9][0-9]{0,8}", value):
            return int(value)
        case "integer", str() if value.removesuffix(".0") in map(str, _formats(schema)):
            return int(value.removesuffix(".0"))
    return value


def _formats(schema: Any) -> list[int]:
    """The values that the schema of a ``format`` key allows."""
    return list(range(1, schema.get("maximum", 1) + 1))


def _spelled(word: str) -> str:
    """Spell a word as the schemas do: ``Host memory`` is ``host-memory``."""
    return re.sub("[ _]", "-", word.strip().lower())


def _faults(value: Any, schema: Any, keys: Keys = ()) -> Iterator[_Fault]:
    """Every fault, except those inside an entry whose name is malformed.

    It walks the data itself, because the validator's own errors garble keys (``007`` becomes 7).
    """
    if _validator(schema).is_valid(value):
        return
    for keyword in schema.keys() - _ABOUT_PARTS:
        if not _validator({keyword: schema[keyword]}).is_valid(value):
            yield from _describe(keyword, value, schema, keys)
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from _faults(item, schema["items"], (*keys, index))
    for key, item in value.items() if isinstance(value, dict) else ():
        inner = schema.get("properties", {}).get(key, schema.get("additionalProperties", {}))
        if misnamed := list(_faults(key, schema.get("propertyNames", {}), (*keys, key))):
            yield from misnamed
        elif inner is False:
            yield _unknown((*keys, key), item, list(schema.get("properties", {})))
        else:
            yield from _faults(item, inner, (*keys, key))


def _describe(keyword: str, value: Any, schema: Any, keys: Keys) -> Iterator[_Fault]:
    name, known = _name(keys), schema.get("properties", {})
    match keyword:
        case "type":
            types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
            allowed = map(str, _formats(schema)) if keys == ("format",) else map(_EXPECTED.__getitem__, types)
            expected = " or ".join(allowed)
            shapes: dict[type, str] = {dict: "a mapping", list: "a list"}
            found = f"`{value:.60}`" if isinstance(value, str) else shapes.get(type(value), "empty")
            hint = "Put it in quotes." if schema["type"] == "string" and value else f"Make it {expected}."
            yield _Fault(keys, f"{name} is {found}, not {expected}", hint)
        case "enum" if isinstance(value, str):
            hint = _suggest(_spelled(value), schema["enum"])
            yield _Fault(keys, f"{name} cannot be `{value}`", hint, discard=False)
        case "pattern":
            yield _Fault(keys, f"`{value:.80}` is malformed in {_name(keys[:-1])}", schema["description"])
        case "required":  # a misspelt key is not also reported as missing
            meant = {close for key in value if key not in known for close in nearest(key, known)}
            for key in (key for key in schema["required"] if key not in value and key not in meant):
                hint = f"Add `format: {FORMAT}`." if key == "format" else "Add it."
                yield _Fault(keys, f"{name} has no `{key}`", hint, discard=False)


def _unknown(keys: Keys, value: object, known: list[str]) -> _Fault:
    key, parent = str(keys[-1]), _name(keys[:-1])
    if " " in key and value is None:
        hint = "Inside { }, put a value that holds a comma in quotes."
        return _Fault(keys, f"a comma ends the value before `{key:.60}` in {parent}", hint)
    return _Fault(keys, f"unknown key `{key:.60}` in {parent}", _suggest(key, known))


def _suggest(word: str, choices: list[str]) -> str:
    return did_you_mean(word, choices, quote="`{}`".format) or f"Use one of: {', '.join(choices)}."


def _name(keys: Keys) -> str:
    return f"`{'.'.join(key for key in keys if isinstance(key, str))}`" if keys else "the file"
