"""The one line under each claim that says what stands behind it. Agents read it raw, so it is short."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from gpulore.knowledge.derived import probes
from gpulore.knowledge.library.model import Claim, Library, Locator, Source
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins.quantities import claimed, stated
from gpulore.support.render import markdown_text

_LONGEST_PATH = 48
_BACKTICK = "\ue000"  # stands in for a title's backtick, which opens no code span


def footnote(claim: Claim, library: Library) -> str:
    """The Markdown that follows ``[^id]: ``."""
    found = probes.summary(library, claim.check)
    if claim.kind != "probed":
        text = _basis(claim, library)
        caveat = "; the figure stays unverified" if claim.kind == "reported" else ""
        text += f" Probe `{claim.check}`: {found}{caveat}." if found else ""
    elif found:
        text = f"Probed: `{claim.check}` {found}.{_findings(claim, library)}"
    else:
        what = (
            "no record has the experiment"
            if claim.check in library.experiments
            else "no GPU has run the probe"
        )
        text = f"Unverified: {what} `{claim.check}` yet."
    if claim.expect:
        text += f" Expected: a candidate {claim.expect}."
    if claim.derived:
        text += f" Derived: {_sentence(claim.derived)}"
    return _markdown(text)


def label(claim: Claim, library: Library) -> str:
    """The footnote of an installed skill: the kind of claim, its source's name and what a probe found."""
    source = _typed_name(library.sources.get(claim.source or "") or Source(id=claim.source or ""))
    found = probes.summary(library, claim.check)
    basis = {
        "pinned": f"Pinned: {source}.",
        "unpinned": f"Unverified, source not pinned: {source}.",
        "reported": "Unverified, author-reported: never a threshold.",
        "recorded": "Recorded by the authors.",
        "advice": "Advice.",
        "probed": "" if found else "Unverified: its probe has no record.",
    }[claim.kind]
    probed = f" Probed: {found}." if found and claim.kind != "reported" else ""
    return _markdown(basis + probed)


def _typed_name(source: Source) -> str:
    """The source's name, for ``_markdown`` to show as typed."""
    return source_name(source).replace("`", _BACKTICK)


def _markdown(text: str) -> str:
    return markdown_text(composed(text)).replace(_BACKTICK, "\\`")


def _findings(claim: Claim, library: Library) -> str:
    """What the check found: for each verdict, in the run that has the most of the sentence's figures.

    An experiment's summary is short, so it is given for each card too.
    """
    figures = claimed(claim.text)

    def rank(each: probes.Found) -> tuple[bool, int, bool]:
        _, run, result = each
        shown = stated(result.summary)
        quoted = sum(any(map(figure.is_stated_by, shown)) for figure in figures)
        return result.verdict == "inconclusive", -quoted, str(run.gpu) not in claim.text

    found: dict[object, str] = {}
    for _, run, result in sorted(probes.results(library, claim.check), key=rank):
        if not found or result.verdict != "inconclusive":
            key = result.verdict, result.code_sha256 and run.place
            card = f" On {run.gpu}:" if run.gpu else ""
            found.setdefault(key, f"{card} {_sentence(result.summary)}")
    return "".join(found.values())


def rewrite(document: Document, library: Library) -> str:
    """The document's text with each claim's footnote line brought up to date. Other footnotes stay."""
    from gpulore.knowledge.markdown.edit import set_footnotes

    claims = (library.claims[marker.id] for marker in document.markers if marker.id in library.claims)
    return set_footnotes(document.text, {claim.id: footnote(claim, library) for claim in claims})


def is_unverified(claim: Claim, library: Library) -> bool:
    if claim.kind == "probed":
        return not probes.outcomes(library, claim.check)
    return claim.kind in ("unpinned", "reported")


def source_name(source: Source) -> str:
    """A source's title and version, as in "Triton 3.2.0"."""
    title, version = source.title or source.id, source.version or ""
    return title if version in title.split() else f"{title} {version}".strip()


def distinct_names(sources: Collection[Source]) -> dict[str, str]:
    """Headings for a list of sources, by id. Several files of one package are told apart by their paths."""
    uses = Counter(map(source_name, sources))
    return {
        source.id: name if uses[name] == 1 else f"{name}: {source.member or source.id}"
        for source, name in zip(sources, map(source_name, sources), strict=True)
    }


def passage_name(at: Locator) -> str:
    if at.kind == "lines":
        return f"lines {at.value}" if "-" in at.value else f"line {at.value}"
    if at.kind == "page":
        pages = [part.partition(":")[0] for part in at.value.split("-") if ":" in part] or [at.value]
        return f"page{'s' * (len(pages) > 1)} {'-'.join(pages)}"
    return {"anchor": "`#{}`", "heading": 'section "{}"'}.get(at.kind, "`{}`").format(at.value)


def _basis(claim: Claim, library: Library) -> str:
    if claim.kind == "advice":
        return f"Advice, on our own reasoning: {_sentence(claim.advice)}"
    if claim.kind == "reported":
        return f"Unverified, author-reported ({claim.reported_by}): never a threshold."
    if claim.file:
        return f"Recorded by the authors: `{claim.file}`" + (
            f", {passage_name(claim.at)}." if claim.at else "."
        )
    source = library.sources.get(claim.source or "") or Source(id=claim.source or "")
    member = source.member or ""
    if len(member) > _LONGEST_PATH and member.count("/") > 2:  # sources.yaml has the full path
        member = "/".join(["…", *member.split("/")[-2:]])
    parts = (_typed_name(source), member and f"`{member}`", claim.at and passage_name(claim.at))
    label = "Pinned" if claim.kind == "pinned" else "Unverified, source not pinned"
    return f"{label}: {', '.join(part for part in parts if part)}.{_currency(claim, source, library)}"


def _currency(claim: Claim, source: Source, library: Library) -> str:
    """What is known of the claim in releases after its source."""
    if claim.this_version:
        return " About this version only."
    entry = library.lock.get(claim.id)
    if entry and entry.unchanged_in and (entry.at, entry.source_sha256) == (claim.at, source.sha256):
        return f" Unchanged in {entry.unchanged_in}."
    return ""


def _sentence(text: str | None) -> str:
    text = (text or "").strip()
    return text if text.endswith((".", "!", "?")) else f"{text}."
