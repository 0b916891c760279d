"""The records' schemas follow from their types, and accept what every release saved."""

import json
import runpy

import jsonschema
import msgspec
import pytest

from gpulore.knowledge.yaml.schema import read_schema
from gpulore.schemas import FOLDER
from tests.conftest import ROOT

WRITER = runpy.run_path(ROOT / "tools/write_schemas.py")


@pytest.mark.parametrize("kind", WRITER["RECORDS"])
def test_a_schema_is_that_of_its_type(kind):
    if f"msgspec=={msgspec.__version__}\n" not in (ROOT / "requirements.lock").read_text():
        pytest.skip("another version of msgspec may word a schema differently")
    written = (FOLDER / f"{kind}.schema.json").read_text("utf-8")
    assert written == WRITER["schema_text"](kind), "Run `make schemas`."


def test_what_the_releases_saved_is_valid_and_a_damaged_record_is_not():
    for path in ROOT.glob("tests/released/saved/*/*.json"):
        record = json.loads(path.read_text("utf-8"))
        validator = jsonschema.Draft202012Validator(read_schema(record["kind"]))
        validator.validate(record)
        assert not validator.is_valid(dict.fromkeys(record) | {"format": 1, "kind": record["kind"]})
