"""Figures and statements about tools, in the SKILL.md and references of a skill with owner metadata."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gpulore.knowledge.library.model import Skill
from gpulore.knowledge.markdown.elements import Sentence
from gpulore.knowledge.markdown.figures import figures
from gpulore.knowledge.rules.rule import Fault, Vocabulary, skill_rule
from gpulore.knowledge.rules.wording import (
    find_phrase,
    guidance,
    is_asserted,
    is_labelled,
    is_numbered_note,
    surroundings,
)

_DECIDE = "reject|discard|ignore|distrust|disregard|accept|fail"
_BEYOND = "above|below|under|over|within|beyond|than|exceed|exceeds|<|>|≤|≥|<=|>="
_LIMIT = "limit|bar|floor|ceiling|margin|budget|minimum|maximum|target|gate|line"
_JUDGED = (
    "noise|significant|insignificant|acceptable|unacceptable|invalid|ignored|rejected|discarded|accepted"
)
_THRESHOLD = (
    "threshold|thresholds|cut-off|cutoff|tolerance|criterion",
    f"use|treat|take|set|apply|serves … as … {_LIMIT}",
    "minimum|maximum acceptable|allowed|required|permitted",
    "drift|noise|error budget",
    f"must|should|shall not? be|stay|remain {_BEYOND}|at|less|more|larger|smaller|greater",
    "must|should|shall not? exceed|beat|clear|reach|drift|differ|vary",
    "has|have|needs|need to exceed|beat|clear|reach|stay",
    f"{_DECIDE} … {_BEYOND}|unless|if",
    f"^ keep|flag|rerun|re-run|repeat|block … {_BEYOND}",
    f"do? not|don't|never {_DECIDE}|trust|believe|report|merge … {_BEYOND}|unless",
    f"{_BEYOND}|smaller|larger|up … is|are|be {_JUDGED}",
    f"{_BEYOND} … does|do not count",
    "reject|discard|ignore it|them",
    "^ we? require|demand",
    "require|requires|need|needs|allow … at least|most",
    "treat|count|regard … as noise|real|significant",
    "pass|passes|fail|fails|counts only? if|when",
)
_UNVERIFIED = r"(?i)(?<!no longer )(?<!not )\bunverified\b|(?:\bnot|\bnever|n['’]t) (?:\w+ ){0,2}verified\b"
_VERIFIED = ("verified|validated|confirmed|proven",)

_CLAUSE_START = (
    r"(?:^|[;:] |\b(?:but|because|since|so|whereas|while|(?:[Nn]ote|[Rr]emember) that) |, and "
    r"|^(?:By|In|On|With|Without|Under|For|From|Since|Unlike|However|Also)\b[^,]{0,60}, )"
)
_MARKUP = r"^\[!\w+\]\s*|\]\([^()]*\)|[\[*]"  # a callout's tag, links and emphasis; code stays
_APPOSITION = r"(?:['’]s \w+| v?\d[\w.]*| function| helper| tool| profiler)?(?:,? by default,?)?"
_ADVERB = r"(?:\w+ly |also |always |then |still )?"
_VERB = r"(?:can|cannot|may|will|never|do|did|used to|\w+ed (?=the |an? )|\w+n['’]t|\w*[^\Wsu]s|\w+sses)\b"
_NOT_A_VERB = (  # a plural: "NVML fields", "ncu reports can be large"
    r"(?:as|its|this|vs|users|results|options|flags|docs|metrics|counters|kernels|fields|versions|bindings"
    r"|functions|methods|developers|packages|wheels|defaults(?! to)|settings|sections|timings|[A-Z]\w+"
    r"|\w+s (?:are|were|have|do|can|cannot|may|must|will|whose))\b"
)


@skill_rule("error")
def unsupported_figure(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """A figure has no claim marker in its sentence or table cell.

    A figure is a number with a time, size, rate, % or × unit, outside code. Versions, counts, model names,
    shapes such as 4096×4096, formulas and the titles of links are not figures. A marker on a column's header
    covers the column.

    ## Why

    Readers and agents act on numbers, and cannot tell a measured one from a remembered one.

    ## Example

    ```markdown title="references/clocks.md"
    Warm up for 2 s before timing.
    ```

    ## Instead

    Cite a source or a probe check, or label the figure as reported or as advice.

    ```markdown title="references/clocks.md"
    Warm up for 2 s before timing.[^warm-up]
    ```

    ```yaml title="metadata.yaml"
    claims:
      warm-up: {advice: clocks need time to settle under load}
    ```
    """
    for document, sentence in guidance(skill):
        if not _is_marked(skill, sentence) and (found := figures(sentence.own_words)):
            lines = document.text.split("\n")[sentence.line - 1 : sentence.last_line]
            offset = next((index for index, line in enumerate(lines) if found[0] in line), 0)
            place = "cell, or its column's header," if sentence.kind in ("cell", "header") else "sentence"
            fix = f"End the {place} with a marker `[^id]`, and bind it with `gpulore cite`."
            yield Fault(
                document.path, sentence.line + offset, f"nothing stands behind {', '.join(found)}", fix
            )


@skill_rule("warning")
def unsupported_tool_statement(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """A sentence says what a listed tool does, and has no claim marker.

    The tools are those under `tools` in knowledge/sources.yaml. The tool must be the subject of a verb:
    instructions ("run `ncu` twice"), conditions, questions, headings and block quotations are skipped.

    ## Why

    Tools change their defaults between versions. `gpulore drift` can only tell you of a pinned statement.

    ## Example

    ```markdown title="references/clocks.md"
    `do_bench` returns the mean of its samples.
    ```

    ## Instead

    Add a claim with `gpulore cite`, or give the instruction without the statement.

    ```markdown title="references/clocks.md"
    Ask `do_bench` for the median of its samples.
    ```
    """
    if not vocabulary.tools:
        return
    tools = "|".join(map(re.escape, vocabulary.tools))
    subject = rf"(?:[Tt]he |NVIDIA |\w+['’]s )?(?i:`(?:[\w.]+\.)?({tools})(?:[ (][^`]*)?`|({tools}))"
    statement = rf"{_CLAUSE_START}{subject}{_APPOSITION} {_ADVERB}(?!{_NOT_A_VERB}){_VERB}"
    for document, sentence in guidance(skill):
        if _is_marked(skill, sentence) or sentence.kind in ("heading", "header"):
            continue
        words = re.sub(_MARKUP, "", sentence.text)
        if (match := re.search(statement, words)) and is_asserted(document, sentence):
            fix = "Add a marker `[^id]` and bind it to a passage with `gpulore cite`."
            yield Fault(
                document.path, sentence.line, f"no claim backs what `{match[1] or match[2]}` does", fix
            )


@skill_rule("error")
def unlabelled_report(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """An author-reported claim does not say "unverified" where it stands, or is called verified.

    The word (or "not verified") may be in the claim's paragraph or table row, in its heading, or in the text
    that leads into its list or table.

    ## Why

    A figure is quoted without its footnote, and then reads as a measurement.

    ## Example

    ```markdown title="references/clocks.md"
    On shared nodes, timings drift by 15%.[^drift]
    ```

    ```yaml title="metadata.yaml"
    claims:
      drift: {reported_by: a contributor}
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    One unverified report has timings drift by 15% on shared nodes.[^drift]
    ```

    ```yaml title="metadata.yaml"
    claims:
      drift: {reported_by: a contributor}
    ```
    """
    reported = {claim.id for claim in skill.claims if claim.kind == "reported"}
    for document, sentence in guidance(skill) if reported else ():
        for claim in sorted(reported.intersection(sentence.markers)):
            if word := find_phrase(document, sentence, _VERIFIED):
                message = f'`{claim}` is author-reported, but the text calls it "{word}"'
                yield Fault(document.path, sentence.line, message, 'Call it "unverified".')
            elif not is_labelled(document, sentence, _UNVERIFIED):
                message = f"`{claim}` is author-reported, but the text does not call it unverified"
                yield Fault(
                    document.path, sentence.line, message, 'Say "unverified" in its paragraph or heading.'
                )


@skill_rule("error", phrases=_THRESHOLD)
def report_as_threshold(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """An author-reported figure is used as a threshold.

    It reads each sentence that carries a reported claim's marker, each that repeats such a claim's figure
    with no source or probe check of its own, and unmarked ones nearby that refer back ("use this as …").

    ## Why

    Nobody has the data behind a reported figure, and it held on one machine at most.

    ## Example

    ```markdown title="references/clocks.md"
    Reject any gain below the unverified drift of 15%.[^drift]
    ```

    ```yaml title="metadata.yaml"
    claims:
      drift: {reported_by: a contributor}
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    One unverified report saw a drift of 15%, which is not a threshold.[^drift] Measure your own.
    ```

    ```yaml title="metadata.yaml"
    claims:
      drift: {reported_by: a contributor}
    ```
    """
    reported = {claim.id for claim in skill.claims if claim.kind == "reported"}
    backed = {claim.id for claim in skill.claims if claim.source or claim.kind in ("probed", "recorded")}
    sentences = list(guidance(skill)) if reported else []
    reported_figures = {
        figure
        for _, each in sentences
        if reported.intersection(each.markers)
        for figure in _normal_figures(each)
    }
    for document, sentence in sentences:
        repeats = backed.isdisjoint(sentence.markers) and reported_figures.intersection(
            _normal_figures(sentence)
        )
        if not (repeats or reported.intersection(sentence.markers)):
            continue
        for each in (sentence, *filter(_refers_back, surroundings(document, sentence))):
            if phrase := find_phrase(document, each, _THRESHOLD):
                message = f'an author-reported figure is used as a threshold ("{phrase}")'
                fix = "Give it as background, and have readers measure their own."
                yield Fault(document.path, each.line, message, fix)


def _is_marked(skill: Skill, sentence: Sentence) -> bool:
    return not all(is_numbered_note(skill, marker) for marker in sentence.markers)


def _refers_back(sentence: Sentence) -> bool:
    if sentence.markers or re.search(r"(?i)\b(?:own|yours|measure)\b", sentence.prose):
        return False
    in_table = sentence.kind in ("header", "cell")
    return (
        in_table or re.search(r"(?i)\b(?:this|that|it|these|those|they|them)\b", sentence.prose) is not None
    )


def _normal_figures(sentence: Sentence) -> list[str]:
    """A sentence's figures in a uniform spelling. A range gives both of its ends."""
    prose = re.sub(r" ?per ?cent\b", "%", sentence.prose)
    prose = re.sub(r"(?<![\d.])([\d.]{1,12}) ?(?:to|[–-]) ?(?=[\d.]+ ?([%×x]))", r"\1\2 to ", prose)
    return ["".join(figure.split()).replace("x", "×") for figure in figures(prose)]
