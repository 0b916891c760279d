"""What the prose rules look for in a sentence: labels, and phrases that are neither negated nor quoted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import takewhile

from gpulore.knowledge.library.model import Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import MASK, Sentence

# Patterns are compiled on first use, so a run that finds its results in the cache compiles none.
_QUOTATION = r"[\"“«][^\"”»]{0,300}[\"”»]|(?<!\w)['\u2018]\w.{0,300}?['’](?!\w)"
_CALLOUT = r"(?i)[\s>]*(?:\[!\w+\]|\W{0,5}(?:note|important|warning|caution|tip|status|policy)\W{0,2}[:.*])"
_NEGATION = r"(?:\b(?:not|no|never|nor|neither|none|nothing|without|cannot|rather than|instead of)\b|n't\b)"
_CLAUSE_BREAK = (
    r"[;:—]|\bbut\b|, (?:and|so|yet|it|this|you)\b|^(?:if|when|unless|although|while|since|without)\b[^,]*,"
)
# In "a gain that is not explained must …", the negation belongs to the subject.
_IN_SUBJECT = r"\b(?:with no|without|(?:that|which) (?:\w+ )?(?:not|never|no|cannot|\w+n't))\b"
_DUTY = r"(?i)\b(?:must|shall|should|(?:has|have|needs?) to)\b"
_CONDITION = (
    r"\b(?:if|once|until|unless|when|whether|before|after|check that|(?:en)?sure(?: that)?)\s+(?:the\s+)?$"
)
_TAKEN_BACK = r"(?:wrong|false|incorrect|or (?:not|refuted|rejected))\b"  # "was proven wrong"
_REACH = 200  # characters in which a negation is looked for
_SIGNS = {
    "…": rf"(?:(?![^\s;:]{{0,9}}{_NEGATION})[^\s;:]{{1,40}}\s+){{0,8}}?",
    "^": r"(?:^|(?<=[:;,—] ))(?:(?:and|so|then|please) )?",
    "$": r"(?:(?<=, )|(?=[.;:!()—]|$))",
}


def is_asserted(document: Document, sentence: Sentence) -> bool:
    """Whether the author asserts the sentence: it is no question or quotation. A callout counts."""
    if not sentence.quoted:
        return not sentence.prose.endswith("?")
    lines = document.text.split("\n", sentence.block)[: sentence.block]
    *_, opening = takewhile(lambda line: ">" in line, [">", *reversed(lines)])
    return re.match(_CALLOUT, opening) is not None


def find_phrase(document: Document, sentence: Sentence, phrases: tuple[str, ...]) -> str | None:
    """The first of the phrases that the sentence asserts."""
    text = re.sub(_QUOTATION, MASK, sentence.prose).replace("’", "'")
    for match in _matches(text, phrases):
        before = re.split(_CLAUSE_BREAK, text[max(match.start() - _REACH, 0) : match.start()].lower())[-1]
        if re.search(_DUTY, match[0]):
            before = re.sub(_IN_SUBJECT, "", before)
        denied = re.search(f"{_NEGATION}|{_CONDITION}", before) or re.match(_TAKEN_BACK, text[match.end() :])
        if not denied and is_asserted(document, sentence):
            return match[0].strip().replace(MASK, "…")
    return None


def _matches(text: str, phrases: tuple[str, ...]) -> Iterable[re.Match[str]]:
    """Where the phrases occur. Compiling them is slow, so those whose words the text lacks are left out."""
    words = set(_words(text))
    possible = tuple(phrase for phrase in phrases if not any(map(words.isdisjoint, _needed_words(phrase))))
    return _compile(possible).finditer(text) if possible else ()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


@cache
def _needed_words(phrase: str) -> list[set[str]]:
    """Sets of words. A text that holds the phrase has a word from each."""
    return list(filter(None, map(_first_words, phrase.split())))


@cache
def _first_words(token: str) -> set[str]:
    """The word that begins each of a token's choices. Empty if the token can match without one."""
    choices = [_words(choice) for choice in _choices(token)]
    return {words[0] for words in choices} if all(choices) and not token.endswith("?") else set()


def _choices(token: str) -> list[str]:
    return token.removesuffix("?").replace("_", " ").split("|")


@lru_cache(maxsize=1024)
def _compile(phrases: tuple[str, ...]) -> re.Pattern[str]:
    def word(token: str) -> str:
        choice = "|".join(map(re.escape, _choices(token)))
        pattern = rf"(?:(?:{choice})(?!(?<=\w)[\w-]),?\s*){'?' if token.endswith('?') else ''}"
        return _SIGNS.get(token, pattern)

    either = "|".join("".join(map(word, phrase.split())) for phrase in phrases)
    return re.compile(rf"(?<![\w-])(?:{either})", re.IGNORECASE)


def surroundings(document: Document, sentence: Sentence) -> list[Sentence]:
    """The sentences around one: its paragraph or row, its heading, and the lead-in to its list."""
    heading: list[Sentence] = []
    lead_in: list[Sentence] = []
    for earlier in document.sentences:
        if earlier.block == sentence.block:
            break
        if earlier.kind == "heading":
            heading, lead_in = [earlier], []
        elif earlier.kind in ("paragraph", "header") and sentence.kind in ("item", "cell"):
            lead_in.append(earlier)
    own = [other for other in document.sentences if other.block == sentence.block]
    return [*heading, *lead_in, *own]


def is_labelled(document: Document, sentence: Sentence, label: str) -> bool:
    """Whether the pattern ``label`` is in the sentence's surroundings, as prose or as a word of code."""
    near = surroundings(document, sentence)
    texts = (text for each in near for text in (each.prose, *re.findall(r"`([\w: ]+)`", each.text)))
    return any(re.search(label, text) for text in texts)


def is_numbered_note(skill: Skill, marker: str) -> bool:
    """Whether a marker is an ordinary footnote, such as ``[^1]``, and not a claim."""
    return marker.isdecimal() and marker not in skill.claims_by_id


def guidance(skill: Skill) -> Iterator[tuple[Document, Sentence]]:
    """The sentences of SKILL.md and the references. A skill without metadata yields none."""
    if skill.metadata:
        for document in (skill.document, *(reference.document for reference in skill.references)):
            if document:
                yield from ((document, sentence) for sentence in document.sentences)
