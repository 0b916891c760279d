"""Writes the JSON Schema of each record from its type. Run `make schemas` after changing one.

A type's docstring, and the string under each field, become the descriptions. The schemas of the YAML files
are written by hand, since those files are validated against them.
"""

from __future__ import annotations

import ast
import inspect
import json
import pkgutil
from itertools import pairwise
from typing import Any

import msgspec

from gpulore import schemas

RECORDS = {
    "comparison": "gpulore.bench.compare.record:ComparisonRecord",
    "coverage": "gpulore.knowledge.derived.generated:CoverageRecord",
    "experiments": "gpulore.bench.probe.experiment:Expected",
    "generation": "gpulore.bench.inference.record:GenerationRecord",
    "install": "gpulore.knowledge.publish.install:Receipt",
    "probe": "gpulore.bench.probe.results:ProbeRecord",
    "site": "gpulore.knowledge.publish.site.build:Manifest",
    "sweep": "gpulore.bench.compare.sweep.record:SweepRecord",
    "undo": "gpulore.knowledge.library.journal:Step",
}
"""Each kind of record, with its type."""
_NODES = (msgspec.inspect.Type, msgspec.inspect.Field)


def schema_text(kind: str) -> str:
    record = pkgutil.resolve_name(RECORDS[kind])
    structs = _structs(msgspec.inspect.type_info(record))
    (top, *references), definitions = msgspec.json.schema_components([record, *structs])
    for struct, reference in zip(structs, references, strict=True):
        fields = definitions[_name(reference)].get("properties", {})
        described = _field_descriptions(struct)
        for field in msgspec.structs.fields(struct):
            if field.name in described and field.encode_name in fields:
                fields[field.encode_name]["description"] = described[field.name]
    root = definitions.pop(_name(top))
    root["properties"] |= {"format": {"type": "integer", "minimum": 1}, "kind": {"const": kind}}
    root["required"] = list(dict.fromkeys(["format", "kind", *root["required"]]))
    head = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$comment": "Written by `make schemas`.",
    }
    schema = head | root | {"title": f"gpulore {kind} record", "$defs": definitions}
    return _laid_out(schema) + "\n"


def _laid_out(value: Any, key: str = "", indent: str = "") -> str:
    """JSON with one line for each field, so that a change to a type makes a short diff."""
    if not (isinstance(value, dict) and value and (key in ("properties", "$defs") or "properties" in value)):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(name)}: {_laid_out(item, name, inner)}" for name, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _name(reference: dict[str, str]) -> str:
    return reference["$ref"].rpartition("/")[2]


def _structs(info: Any) -> list[type]:
    """The structs that a type holds, at any depth."""
    found, seen, left = [], set(), [info]
    while left:
        if id(each := left.pop()) not in seen:
            seen.add(id(each))
            found += [each.cls] if isinstance(each, msgspec.inspect.StructType) else []
            left += each if isinstance(each, tuple) else []
            left += msgspec.structs.astuple(each) if isinstance(each, _NODES) else []
    return found


def _field_descriptions(struct: type) -> dict[str, str]:
    described = {}
    for base in reversed([each for each in struct.__mro__ if each.__module__.startswith("gpulore")]):
        for field, below in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            match field, below:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    described[name] = " ".join(text.split())
    return described


if __name__ == "__main__":
    for kind in RECORDS:
        (schemas.FOLDER / f"{kind}.schema.json").write_text(schema_text(kind), "utf-8")
