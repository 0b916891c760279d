"""The layers and stages by which the search-space matrix files a reference."""

from __future__ import annotations

from collections.abc import Sequence

from gpulore.knowledge.library.layout import CONFIG
from gpulore.knowledge.markdown.elements import composed
from gpulore.support.spelling import nearest

LAYERS = {
    "accelerator": "accelerator",
    "host-memory": "host memory",
    "storage": "storage",
    "network": "network",
    "os": "OS",
}
"""The layers of a base that names none of its own, each with its label in the search-space matrix."""
STAGES = ("observe", "profile", "diagnose", "configure", "optimise", "verify")


def layer_label(layer: str) -> str:
    return LAYERS.get(layer, layer)


def slug(name: str) -> str:
    return "-".join(composed(name).lower().replace("_", " ").split())


def axis_name(label: str) -> str:
    """The form in which layers and stages are compared, so that a matrix may write "Host memory"."""
    name = slug(label)
    return {"optimize": "optimise", "operating-system": "os"}.get(name, name)


def axis_hint(axis: str, name: str, known: Sequence[str]) -> str:
    choices = f"Use one of {', '.join(known)}, or list your own `{axis}` in {CONFIG}."
    return "".join(f"Did you mean `{guess}`? " for guess in nearest(name, known, 1)) + choices
