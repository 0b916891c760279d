"""Links between files. Addresses on the web are not followed: `gpulore check` is offline."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Link, composed
from gpulore.knowledge.rules.pointers import has_blanket, is_mentioned
from gpulore.knowledge.rules.rule import Fault, library_rule, suggestion

# A variable that an agent or a template fills in, a site's own address, or a word that stands for a URL.
_NOT_A_PATH = r"[{}$<>*…]|\.\.\.|^[/~]|^(?i:\w*(?:url|link|uri)|href|path)$"


def _links(library: Library) -> Iterator[tuple[Skill | None, Document, Link]]:
    for skill in library.skills:
        for document in skill.documents:
            yield from ((skill, document, link) for link in library.doubtful_links(document))
    for matrix in (library.reference_matrix, library.searchspace_matrix):
        if matrix:
            yield from ((None, matrix.document, link) for link in library.doubtful_links(matrix.document))


def _excused(library: Library, skill: Skill, document: Document, link: Link) -> bool:
    """Whether a link to a missing file is intended: a template, a placeholder, or a path for agents."""
    if document.path.startswith((skill.path_of("assets/"), skill.path_of("templates/"))):
        return True  # it resolves where the template is used
    if skill.metadata:
        return False  # these are published, so they must work in a browser too
    written = unquote(link.target.partition("#")[0])
    from_skill = posixpath.normpath(skill.path_of(written))
    return from_skill in library.paths or re.search(_NOT_A_PATH, written) is not None


@library_rule("error")
def broken_link(library: Library) -> Iterator[Fault]:
    """A link or image names a file that is not in the tree.

    Templates (under `assets/` or `templates/`) are exempt. In a plain skill so are placeholders such as
    `{baseDir}/notes.md` and `URL`, and paths from the skill's folder, which is how agents resolve them.

    ## Why

    An agent that follows the link finds nothing, and goes on without the guidance.

    ## Example

    ```markdown title="SKILL.md"
    Check [the clocks](reference/clocks.md) first.
    ```

    ## Instead

    ```markdown title="SKILL.md"
    Check [the clocks](references/clocks.md) first.
    ```
    """
    for skill, document, link in _links(library):
        if not link.path or link.path in library.paths:
            continue
        if skill and _excused(library, skill, document, link):
            continue
        files = (
            [skill.path_of(file) for file in skill.files] if skill else [r.file for r in library.references]
        )
        from_here = (posixpath.relpath(f"/{file}", posixpath.dirname(f"/{document.path}")) for file in files)
        guess = suggestion(link.target, from_here, closeness=0.8)
        why = "leaves the tree" if link.path.startswith("..") else "names no file"
        yield Fault(
            document.path, link.line, f"the link `{link.target}` {why}", f"{guess}Correct or remove it."
        )


@library_rule("error")
def broken_anchor(library: Library) -> Iterator[Fault]:
    """A link's `#anchor` matches no heading or HTML id in the Markdown file that it names.

    ## Why

    Renaming a heading breaks every link to it, and the reader lands at the top of the file unawares.

    ## Example

    ```markdown title="SKILL.md"
    See [how to compare runs](references/clocks.md#comparison).
    ```

    ## Instead

    ```markdown title="SKILL.md"
    See [how to compare runs](references/clocks.md#comparing-runs).
    ```
    """
    for _, document, link in _links(library):
        target = library.documents.get(link.path) if link.anchor and link.path else None
        if target and not target.has_anchor(link.anchor):
            where = "this file" if target is document else target.path
            fix = f"{suggestion(link.anchor, target.anchors)}Link a heading that the file has."
            yield Fault(document.path, link.line, f"{where} has no anchor `#{link.anchor}`", fix)


@library_rule("error")
def unlinked_reference(library: Library) -> Iterator[Fault]:
    """No SKILL.md points to a reference.

    A declared reference needs a link, or its path, in a SKILL.md. Where SKILL.md says that every reference
    is a candidate, a mention of the file or its folder anywhere in the skill's Markdown is enough. So it is
    in a plain skill, where this is a warning, and a plugin with `agents/` or `commands/` is exempt.

    ## Why

    An agent opens a reference only when it is told to, so this one is never read.

    ## Example

    ```markdown title="skills/notes/SKILL.md"
    ---
    name: notes
    description: Take notes on a benchmark run. Use after each measurement.
    ---
    ```

    ```markdown title="skills/notes/references/layout.md"
    # The layout of a note
    ```

    ## Instead

    ```markdown title="skills/notes/SKILL.md"
    ---
    name: notes
    description: Take notes on a benchmark run. Use after each measurement.
    ---
    Follow [the layout](references/layout.md).
    ```

    ```markdown title="skills/notes/references/layout.md"
    # The layout of a note
    ```
    """
    linked = {composed(path) for each in library.skills if each.document for path in each.document.targets}
    for skill in library.skills:
        declared = {reference.file for reference in skill.references}
        for document in skill.reference_documents if skill.document else ():
            if composed(document.path) in linked:
                continue
            file = document.path.removeprefix(skill.path_of(""))
            fix = f"Link `{file}` from {skill.path}, saying when to read it."
            if document.path in declared:
                if not (_gives_path(skill, file) or (has_blanket(skill) and is_mentioned(skill, document))):
                    yield Fault(document.path, 1, "no SKILL.md points to this reference", fix)
            elif not (
                skill.metadata or _in_plugin_with_agents(library, skill) or is_mentioned(skill, document)
            ):
                yield Fault(document.path, 1, "nothing in the skill mentions this reference", fix, "warning")


def _gives_path(skill: Skill, file: str) -> bool:
    """Whether a sentence of SKILL.md names the file. Comments and code blocks do not count."""
    sentences = skill.document.sentences if skill.document else ()
    return any(composed(file) in sentence.text for sentence in sentences)


def _in_plugin_with_agents(library: Library, skill: Skill) -> bool:
    plugin = posixpath.dirname(posixpath.dirname(skill.folder))
    return any(posixpath.join(plugin, folder) in library.paths for folder in ("agents", "commands"))
