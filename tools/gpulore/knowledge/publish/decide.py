"""Records an owner's decision on a skill's scope, or on a reference that is written or proposed."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gpulore.knowledge.derived import empirical
from gpulore.knowledge.derived.decided import evidence_sha256, scope_sha256, text_sha256
from gpulore.knowledge.derived.status_words import with_opening
from gpulore.knowledge.library.model import Condition, Decision, Library, Reference, Skill, Subject
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.publish.create import refresh_records
from gpulore.knowledge.publish.guides import guidance, reference_id
from gpulore.knowledge.publish.scaffold import find_skill, require_name
from gpulore.knowledge.rules.decisions import decision_faults, is_placeholder
from gpulore.knowledge.rules.pointers import relabelled
from gpulore.knowledge.rules.repairs import editing
from gpulore.knowledge.yaml.edit import remove_key, set_key
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError
from gpulore.support.spelling import nearest


class Ruling(NamedTuple):
    """The arguments of `gpulore decide`."""

    skill: str
    reference: str | None
    status: str | None
    by: str | None
    date: str
    link: str
    scope: str | None
    conditions: Sequence[str]
    met: Sequence[int]
    empirical: str | None


class Outcome(NamedTuple):
    written: list[str]
    status: str
    open_conditions: list[str]


class _Edit(NamedTuple):
    texts: dict[str, str]
    status: str
    open_conditions: list[str]


def decide(root: Path, ruling: Ruling) -> Outcome:
    """Write the decision and what follows from it."""
    with editing(root) as library:
        skill = find_owned_skill(library, ruling.skill)
        name = composed(ruling.reference or "").removesuffix(".md")
        if not name:
            edit = _on_scope(library, skill, ruling)
        elif any(composed(each.id) == name for each in skill.references):
            edit = _on_reference(library, skill, find_reference(skill, name), ruling)
        else:
            edit = _on_proposal(library, skill, name, ruling)
        write_files(root, edit.texts)
        return Outcome(sorted({*edit.texts, *refresh_records(root)}), edit.status, edit.open_conditions)


def find_owned_skill(library: Library, name: str) -> Skill:
    skill = find_skill(library, name)
    if skill is None or skill.metadata is None:
        known = ", ".join(each.name for each in library.skills if each.metadata) or "none"
        raise GpuloreError(f"no skill with metadata is called {name}", hint=f"There are: {known}.")
    return skill


def find_reference(skill: Skill, name: str, hint: str = "") -> Reference:
    for reference in skill.references:
        if composed(reference.id) == composed(name.removesuffix(".md")):
            return reference
    known = ", ".join(reference.id for reference in skill.references) or "none"
    raise GpuloreError(f"{skill.name} declares no reference {name}", hint=f"It declares: {known}.{hint}")


def _on_scope(library: Library, skill: Skill, ruling: Ruling) -> _Edit:
    assert skill.metadata is not None
    if ruling.status not in (None, "accepted") or ruling.empirical:
        what = ruling.empirical or ruling.status
        raise GpuloreError(f"only a reference can be {what}", hint="Name one after the skill.")
    named = skill.acceptance.owner if skill.acceptance else None
    owner = named if named and not is_placeholder(named) else skill.metadata.owner
    made = _decision(library, owner, ruling, f"the scope of {skill.name}")
    subject = _followed_by(skill.acceptance or Subject(), made, content_sha256=scope_sha256(skill))
    text = _written(library, skill, ("acceptance",), subject, state="accepted", owner=owner)
    return _Edit({skill.metadata.path: text}, "accepted", _in_words(subject.open_conditions))


def _on_proposal(library: Library, skill: Skill, name: str, ruling: Ruling) -> _Edit:
    assert skill.metadata is not None
    if any(reference_id(skill, document) == name for document in guidance(skill)):
        find_reference(skill, name, f" Declare it with `{command_line('new', skill.name, name)}`.")
    before = next((each for each in skill.proposed if composed(each.id) == name), None)
    is_misspelt = nearest(name, [each.id for each in skill.references] + [each.id for each in skill.proposed])
    says_so = (ruling.conditions or ruling.scope or ruling.met) and (before or not is_misspelt)
    if ruling.empirical or not (ruling.status == "proposed" or (ruling.status is None and says_so)):
        find_reference(skill, name, " For one that is not written yet, give --status proposed.")
    require_name(name)
    made = _decision(
        library, skill.metadata.owner, ruling, "the scope of a reference that is not written yet"
    )
    subject = _followed_by(before or Subject(), made, status="proposed")
    text = _written(library, skill, ("proposed", before.id if before else name), subject)
    return _Edit({skill.metadata.path: text}, "proposed", _in_words(subject.open_conditions))


def _on_reference(library: Library, skill: Skill, reference: Reference, ruling: Ruling) -> _Edit:
    assert skill.metadata is not None
    if reference.document is None:
        raise GpuloreError("the reference has no text to decide on", path=reference.file, hint="Write it.")
    made = _decision(library, skill.metadata.owner, ruling, f"version {reference.version} of the reference")
    blocking = _in_words(_followed_by(reference, made).open_conditions)
    blocking += [
        f"{each} (on the skill)" for each in _in_words((skill.acceptance or Subject()).open_conditions)
    ]
    fields: dict[str, Any] = {}
    keys: dict[str, object] = {}
    texts: dict[str, str] = {}
    if status := _status(reference, ruling, blocking):
        guide, page = with_opening(reference.document.text, status), relabelled(skill, reference, status)
        texts |= {reference.file: guide} if guide != reference.document.text else {}
        texts |= {skill.path: page} if skill.document and page != skill.document.text else {}
        keys["status"] = fields["status"] = status
        fields["content_sha256"] = text_sha256(guide, skill)
        fields["evidence_sha256"] = evidence_sha256(library, reference)
    if ruling.empirical:
        keys["empirical"] = fields["empirical"] = ruling.empirical
    if ruling.empirical not in (None, "not_run"):
        keys["evidence"] = results = _results(library, reference, ruling)
        fields["results_sha256"] = empirical.results_sha256(library, results)
    text = _written(
        library, skill, ("references", reference.id), _followed_by(reference, made, **fields), **keys
    )
    texts[reference.path] = remove_key(text, ("proposed", reference.id), reference.path)
    return _Edit(texts, status or reference.status or "candidate", blocking)


def _status(reference: Reference, ruling: Ruling, blocking: Sequence[str]) -> str | None:
    """The status that the decision gives. None if it is about `empirical` alone."""
    if ruling.status in ("candidate", "deprecated", "proposed"):
        return "deprecated" if ruling.status == "deprecated" else "candidate"
    if ruling.empirical and not (ruling.status or ruling.conditions or ruling.met):
        return None
    if blocking and (ruling.conditions or ruling.met):
        return "deprecated" if reference.status == "deprecated" else "candidate"
    if blocking:
        cause = f"{reference.id} cannot be accepted while a condition is open: {'; '.join(blocking)}"
        raise GpuloreError(cause, hint="Give --met N for each that is met, on the skill or on the reference.")
    return "accepted"


def _results(library: Library, reference: Reference, ruling: Ruling) -> list[str]:
    """The files that show the `empirical` that was asked for."""
    if ruling.empirical not in (shown := empirical.shown(library, reference)):
        cause = f"the results behind {reference.id} do not show `{ruling.empirical}`"
        hint = (
            f"They allow: {', '.join(shown)}. A claim gets results from `gpulore cite --check` or `--file`."
        )
        raise GpuloreError(cause, hint=hint)
    return empirical.result_files(library, reference)


def _decision(library: Library, owner: str | None, ruling: Ruling, whole: str) -> Decision:
    """The decision without its hashes. One that `gpulore check` would refuse is an error."""
    if owner is None or owner not in library.owners:
        raise GpuloreError(
            "the skill has no listed owner to decide", hint="`gpulore check` says what to add."
        )
    decision = Decision(
        owner=owner,
        delegate=None if ruling.by == owner else ruling.by,
        date=ruling.date,
        link=ruling.link,
        scope=ruling.scope or whole,
        conditions=tuple(each for each in dict.fromkeys(ruling.conditions) if each != "none") or "none",
        met=tuple(sorted(set(ruling.met))),
    )
    for fault in decision_faults(decision, owner, library):
        raise GpuloreError(fault.message, hint=fault.fix)
    return decision


def _followed_by(subject: Subject, decision: Decision, **fields: Any) -> Subject:
    still_open = subject.open_conditions
    for number in set(decision.met) - {each.number for each in still_open}:
        hint = f"Open: {'; '.join(_in_words(still_open)) or 'none'}."
        raise GpuloreError(f"there is no open condition {number} here", hint=hint)
    return Subject(decision=dataclasses.replace(decision, **fields), earlier_decisions=subject.decisions)


def _in_words(conditions: Sequence[Condition]) -> list[str]:
    return [str(each) for each in conditions]


def _written(library: Library, skill: Skill, keys: tuple[str, ...], subject: Subject, **more: object) -> str:
    """The text of metadata.yaml with the subject's decisions, and ``more`` keys, under ``keys``."""
    assert skill.metadata is not None
    *earlier, latest = map(_stored, subject.decisions)
    path, text = skill.metadata.path, library.texts[skill.metadata.path]
    for key in ("decision", "earlier_decisions"):  # removing an entry keeps its comments
        text = remove_key(text, (*keys, key), path)
    previous = "empirical"  # and not last, where another branch may add the next reference
    for key, value in {**more, "decision": latest, "earlier_decisions": earlier}.items():
        text = set_key(text, (*keys, key), value, path, after=previous) if value else text
        previous = key if key != "status" else previous
    return text


def _stored(decision: Decision) -> dict[str, object]:
    names = (each.name for each in dataclasses.fields(decision) if each.name not in ("path", "line", "lines"))
    return {name: value for name in names if (value := getattr(decision, name))}
