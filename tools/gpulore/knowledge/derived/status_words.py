"""Finds and changes the words that give a reference's status, such as "candidate guidance"."""

from __future__ import annotations

import re
from collections.abc import Iterable

GLOSSES = {
    "candidate": "its owner has not accepted it",
    "accepted": "its owner has accepted it",
    "deprecated": "its owner has withdrawn it",
}
STATUS = (
    r"(?P<alone>(?<=\bis\s)|(?<=[,|]\s)|(?<=\()|(?<=[Ss]tatus:\s))?"
    rf"(?P<article>\b[Aa]n? )?\b(?P<status>(?i:{'|'.join(GLOSSES)}))"
    # Without a noun, "candidate" is a status only where it stands alone, and not in "time the candidate".
    r"(?: (?P<noun>guidance|guide|reference|advice)\b(?: too\b)?|(?(alone)(?=\s*[.;)|]|\n\n|\s*\Z)|(?!)))"
    rf"(?P<gloss>: (?:{'|'.join(GLOSSES.values())}))?(?:,? and (?:it )?gates nothing)?"
).replace(" ", r"\s+")
# A guide names its own status at the start of a sentence. "`grid` is deprecated" is about something else.
_ABOUT_ITSELF = r"(?i)(?:\A|[.!?]\s)[\s>*_]*(?:status:[*_]*\s|(?:this|it)(?: \w+)? is\s)?[*_]*\Z"


def reworded(text: str, labels: Iterable[re.Match[str]], status: str) -> str:
    """The text with ``status`` in each of the labels, which are matches of ``STATUS`` in it."""
    for label in reversed([each for each in labels if each["status"].lower() != status]):
        article = ("an " if status == "accepted" else "a ") if label["article"] else ""
        noun = label["noun"] or ("reference" if article else "")
        words = f"{article}{status} {noun}".strip() + (f": {GLOSSES[status]}" if label["gloss"] else "")
        words = words.capitalize() if label[0][0].isupper() else words
        text = text[: label.start()] + words + text[label.end() :]
    return text


def opening_labels(text: str) -> list[re.Match[str]]:
    """The words with which a reference gives its own status, in its first paragraph."""
    from gpulore.knowledge.markdown.blocks import read_blocks

    blocks = read_blocks(text) if re.search("(?i)candidate|accepted|deprecated", text) else ()
    for block in (each for each in blocks if each.kind == "paragraph"):
        labels = re.compile(STATUS).finditer(text, block.start, block.start + len(block.text))
        return [each for each in labels if re.search(_ABOUT_ITSELF, text[block.start : each.start()])]
    return []


def with_opening(text: str, status: str) -> str:
    """A reference's text, in which its opening gives ``status`` if it gives any."""
    return reworded(text, opening_labels(text), status)
