"""The JSON Schema of every stored format, one file each. `make schemas` writes those of the records."""

from pathlib import Path

FOLDER = Path(__file__).parent
