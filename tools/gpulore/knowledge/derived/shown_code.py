"""Keeps each experiment's code in the guide that makes its claim."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from gpulore.knowledge.library.model import ExperimentFile, Library, Use


def places(library: Library, experiment: ExperimentFile) -> Iterator[Use]:
    """Where the code is shown. If that is nowhere, its claim's first marker, in a reference if one has it."""
    from gpulore.knowledge.markdown.code_blocks import blocks_titled

    skill = next(each for each in library.skills if each.folder == experiment.claim.skill)
    shown = [
        Use(document.path, block.line, block.code)
        for document in skill.documents
        for block in blocks_titled(document.text, experiment.title)
    ]
    marked = sorted(experiment.claim.uses, key=lambda use: use.path == skill.path)
    yield from shown or [use._replace(text="") for use in marked[:1]]


def with_current_code(library: Library) -> Mapping[str, str]:
    """The new text of each document that lacks an experiment's code or shows another, by path."""
    from gpulore.knowledge.markdown.code_blocks import with_code

    wanted = [(use, each) for each in library.experiments.values() for use in places(library, each)]
    texts: dict[str, str] = {}
    # Additions come first, and from the end of each file, so that no line moves before it is used.
    for use, each in sorted(wanted, key=lambda pair: (bool(pair[0].text), -pair[0].line)):
        text = texts.get(use.path, library.documents[use.path].text)
        texts[use.path] = with_code(text, each.title, each.code, use.line)
    return {path: text for path, text in texts.items() if text != library.documents[path].text}
