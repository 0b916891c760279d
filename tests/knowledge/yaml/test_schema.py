import copy

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gpulore.knowledge.library import axes, layout
from gpulore.knowledge.yaml.parse import parse_yaml
from gpulore.knowledge.yaml.schema import conform, read_schema
from tests.knowledge.library.samples import FILES, METADATA

PATHS = {
    "config": layout.CONFIG,
    "owners": layout.OWNERS,
    "sources": layout.SOURCES,
    "lock": layout.LOCK,
    "metadata": METADATA,
}


def subschemas(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for each in [*inner, schema.get("additionalProperties")]:
        if each and "$ref" not in each:
            yield from subschemas(each)


@pytest.mark.parametrize("name", PATHS)
def test_each_schema_is_valid_and_describes_every_key(name):
    jsonschema.Draft202012Validator.check_schema(read_schema(name))
    assert all(each["description"] for each in subschemas(read_schema(name)))


@pytest.mark.parametrize("name", PATHS)
def test_an_editor_accepts_this_repositorys_files(root, name):
    for file in root.glob(PATHS[name].replace("timing", "*")):
        jsonschema.validate(yaml.safe_load(file.read_text("utf-8")), read_schema(name))


def test_the_schema_and_the_model_name_the_same_cells():
    matrix = read_schema("metadata")["properties"]["references"]["additionalProperties"]["properties"][
        "matrix"
    ]
    for axis, names in (("layers", [*axes.LAYERS]), ("stages", axes.STAGES)):
        assert (
            f"by default {', '.join(names[:-1])} and {names[-1]}."
            in matrix["properties"][axis]["description"]
        )


def mappings(value):
    if isinstance(value, dict):
        yield value
        for item in value.values():
            yield from mappings(item)


def is_for_the_reader(error):
    """Checks across keys are made where entries are built, and some others by rules."""
    left = error.schema.get("x-left-to-rules", ())
    if error.validator == "required":
        return any(key not in error.instance and key not in left for key in error.validator_value)
    return error.validator not in ("oneOf", "anyOf", "minProperties", "maxProperties", *left)


@given(st.data(), st.sampled_from(sorted(PATHS)))
def test_the_reader_objects_where_jsonschema_does(data, name):
    document = yaml.safe_load(FILES[PATHS[name]].replace("[ncu]", "[]").replace("[links]", "[]"))
    parent = data.draw(st.sampled_from(list(mappings(document))))
    key = data.draw(st.sampled_from([*parent, "other", "bad id"]))
    value = data.draw(st.sampled_from([None, ["x"], {"x": "y"}, [["x"]], "word"]))
    if value is None or (value == "word" and isinstance(parent.get(key), list)):  # a word is a list of one
        parent.pop(key, None)
    else:
        parent[key] = copy.copy(value)
    errors = jsonschema.Draft202012Validator(read_schema(name)).iter_errors(document)
    assert bool(conform(parse_yaml(yaml.safe_dump(document), "f"), name)[1]) == any(
        map(is_for_the_reader, errors)
    )


def test_words_with_commas_between_them_are_a_list():
    data, errors = conform(parse_yaml("format: 1\ntools: ncu, Nsight Systems,\n", "f"), "sources")
    assert (data["tools"], errors) == (["ncu", "Nsight Systems"], [])


def test_each_fault_is_reported_once_on_its_line_and_the_rest_is_kept():
    text = "format: 1\ntools: [[a], b, [c], d]\nsources:\n  007: {title: [x], url: u}\n  bad id: {odd: 1}\n"
    data, errors = conform(parse_yaml(text, "f"), "sources")
    assert data == {"format": 1, "tools": ["b", "d"], "sources": {"007": {"url": "u"}}}
    assert sorted((error.line, error.cause) for error in errors) == [
        (2, "`tools` is a list, not text"),
        (2, "`tools` is a list, not text"),
        (4, "`sources.007.title` is a list, not text"),
        (5, "`bad id` is malformed in `sources`"),
    ]
