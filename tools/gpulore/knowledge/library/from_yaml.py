"""Builds typed entries from the YAML files, and makes the checks that span several keys."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gpulore.knowledge import limits
from gpulore.knowledge.library import layout, model
from gpulore.knowledge.library.axes import axis_hint, axis_name, slug
from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.entry import Entry
from gpulore.knowledge.library.reader import Fields, Place, Reader
from gpulore.knowledge.markdown.elements import composed
from gpulore.support.expectation import Expectation

_PINNED_KEYS = ("source", "at", "source_sha256", "passage_sha256", "claim_sha256")
_RESTORE_LOCK = "Restore the lock from git: only gpulore writes it."


def read_config(reader: Reader) -> Config:
    if not (file := reader.yaml(layout.CONFIG, "config")):
        return Config(path=layout.CONFIG)
    lists: dict[str, Any] = {
        key: tuple(file.data.get(key, ())) for key in ("select", "ignore", "exclude", "front_matter_keys")
    }
    for axis in ("layers", "stages"):
        if names := {axis_name(name): composed(name) for name in file.data.get(axis, ())}:
            lists[axis] = tuple(names.values())
    return Config(**file.place, **lists, strict=file.data.get("strict", False))


def read_owners(reader: Reader) -> dict[str, model.Owner]:
    file = reader.yaml(layout.OWNERS, "owners")
    owners = file.entries("owners") if file else ()
    return {name: model.Owner(**fields.place, id=name, **fields.data) for name, fields in owners}


def read_sources(reader: Reader) -> tuple[dict[str, model.Source], tuple[str, ...]]:
    """Return the sources, and the names of the tools."""
    if not (file := reader.yaml(layout.SOURCES, "sources")):
        return {}, ()
    sources = {}
    for name, fields in file.entries("sources"):
        data = {("member" if key == "path" else key): value for key, value in fields.data.items()}
        if "sha256" in data:
            data["sha256"] = data["sha256"].lower()
        if re.fullmatch("[0-9a-fA-F]{40,64}", data.get("commit", "")):
            data["commit"] = data["commit"].lower()
        source = sources[name] = model.Source(**fields.place, id=name, **data)
        addresses = sum(key in data for key in ("url", "git", "package"))
        if addresses > 1 or not (addresses or source.unpinned):
            cause = f"source `{name}` has {'more than one' if addresses else 'no'} address"
            reader.report(file.path, source.line, cause, "Give exactly one of `url`, `git` and `package`.")
    return sources, tuple(file.data.get("tools", ()))


def read_lock(reader: Reader) -> tuple[dict[str, model.LockEntry], int]:
    """Return the lock's entries, and its format."""
    if not (file := reader.yaml(layout.LOCK, "lock", limits.GENERATED_BYTES)):
        return {}, 1
    lock, version = {}, file.data.get("format", 1)
    for claim, fields in file.entries("claims"):
        data, line = dict(fields.data), fields.place["line"]
        needed = _PINNED_KEYS if data.get("kind", "pinned") == "pinned" else ("claim_sha256",)
        if missing := [key for key in needed if not data.get(key)]:
            if all(problem.path != file.path for problem in reader.problems):  # or its cause is reported
                reader.report(file.path, line, f"`{claim}` has no `{missing[0]}`", _RESTORE_LOCK)
        elif version == 1 and data.keys() - _PINNED_KEYS:
            reader.report(file.path, line, f"`{claim}` is of format 2, but the lock is not", _RESTORE_LOCK)
        else:
            data |= {key: value.lower() for key, value in data.items() if key.endswith("_sha256")}
            data |= {
                "at": _locator(reader, fields),
                **{key: tuple(data.get(key, ())) for key in ("figures", "missing_names")},
            }
            given: dict[str, Any] = dict.fromkeys(_PINNED_KEYS) | data
            lock[claim] = model.LockEntry(claim, **given, line=line)
    return lock, version


def read_baseline(reader: Reader) -> tuple[model.SetAside, ...]:
    file = reader.yaml(layout.BASELINE, "baseline", limits.GENERATED_BYTES)
    by_path = file.data.get("findings", {}) if file else {}
    return tuple(
        model.SetAside(path, rule, about)
        for path, by_rule in by_path.items()
        for rule, hashes in by_rule.items()
        for about in hashes
    )


def read_metadata(
    reader: Reader, config: Config, skill: model.Skill, sources: Mapping[str, model.Source]
) -> model.Metadata | None:
    if not (file := reader.yaml(skill.path_of(layout.METADATA), "metadata")):
        return None
    uses: dict[str, list[model.Use]] = defaultdict(list)
    for document in sorted(skill.documents, key=lambda document: document.path):
        for marker in document.markers:
            uses[marker.id].append(model.Use(document.path, marker.line, marker.text))
    acceptance, authorship = file.child("acceptance"), file.child("authorship")
    proposed = {
        name: model.Proposal(**fields.place, id=name, **_decisions(fields))
        for name, fields in file.entries("proposed")
    }
    references = tuple(
        _reference(reader, config, skill, name, fields, proposed.pop(name, None))
        for name, fields in file.entries("references")
    )
    return model.Metadata(
        **file.place,
        owner=file.data.get("owner"),
        acceptance=_acceptance(acceptance) if acceptance else None,
        authorship=model.Authorship(**authorship.data) if authorship else None,
        references=references,
        proposed=tuple(proposed.values()),
        claims=tuple(
            _claim(reader, skill, name, fields, sources, uses[name])
            for name, fields in file.entries("claims")
        ),
    )


def _acceptance(fields: Fields) -> model.Acceptance:
    state, owner = fields.data.get("state"), fields.data.get("owner")
    return model.Acceptance(**fields.place, state=state, owner=owner, **_decisions(fields))


def _decisions(subject: Fields, before: Sequence[model.Decision] = ()) -> dict[str, Any]:
    """The fields of a ``Subject``. ``before`` are the decisions on a reference before it was written."""
    made = [*before, *(_decision(subject.place, data) for data in subject.data.get("earlier_decisions", ()))]
    if latest := subject.child("decision"):
        made.append(_decision(latest.place, latest.data))
    return {"decision": made[-1] if made else None, "earlier_decisions": tuple(made[:-1])}


def _decision(place: Place, data: Mapping[str, Any]) -> model.Decision:
    lists = {key: tuple(value) for key, value in data.items() if isinstance(value, list)}
    return model.Decision(**place, **{**data, **lists})


def _on_axis(reader: Reader, reference: Fields, axis: str, known: Sequence[str]) -> tuple[str, ...]:
    """A reference's layers or stages. Those that the base does not have are reported, and left out."""
    spellings = {slug(name): name for name in known}
    typed = reference.data.get("matrix", {}).get(axis, ())
    names = dict.fromkeys(spellings.get(slug(name), name) for name in typed)
    for name in (name for name in names if name not in known and layout.CONFIG not in reader.unreadable):
        line = Entry(**reference.place).line_of(f"matrix.{axis}")
        cause = f"`{name}` is not one of this base's {axis}"
        reader.report(reference.path, line, cause, axis_hint(axis, name, known))
    return tuple(name for name in names if name in known)


def _reference(
    reader: Reader,
    config: Config,
    skill: model.Skill,
    name: str,
    fields: Fields,
    proposal: model.Proposal | None,
) -> model.Reference:
    data, matrix = fields.data, fields.data.get("matrix", {})
    stem = name.removesuffix(".md")
    candidates = [skill.path_of(f"{folder}{stem}.md") for folder in ("references/", "reference/", "")]
    path = next(filter(None, map(reader.tree.spelling, candidates)), candidates[0])
    return model.Reference(
        **fields.place,
        id=name,
        skill=skill.folder,
        file=path,
        document=reader.document(path) if path in reader.tree.paths else None,
        version=data.get("version"),
        status=data.get("status"),
        empirical=data.get("empirical"),
        scope=data.get("scope"),
        section=matrix.get("section") and composed(" ".join(matrix["section"].split())),
        layers=_on_axis(reader, fields, "layers", config.layers),
        stages=_on_axis(reader, fields, "stages", config.stages),
        applicability=data.get("applicability", {}),
        sources=tuple(data.get("sources", ())),
        evidence=tuple(data.get("evidence", ())),
        **_decisions(fields, proposal.decisions if proposal else ()),
    )


def _claim(
    reader: Reader,
    skill: model.Skill,
    name: str,
    fields: Fields,
    sources: Mapping[str, model.Source],
    uses: Sequence[model.Use],
) -> model.Claim:
    data, place = fields.data, fields.place
    grounds = [key for key in ("source", "file", "reported_by", "advice") if key in data]
    if len(grounds) > 1 or not (grounds or "check" in data):
        what = " and ".join(f"`{key}`" for key in grounds) or "nothing behind it"
        fix = "Give one of `source`, `file`, `reported_by` and `advice`, or a `check` alone."
        reader.report(fields.path, place["line"], f"claim `{name}` has {what}", fix)
    elif "at" in data and "source" not in data and "file" not in data:
        reader.report(
            fields.path, place["line"], f"claim `{name}` has `at` but no `source`", "Name the source."
        )
    expect = Expectation.parse(data.get("expect", ""))
    if "expect" in data and not expect:
        fix = "Write `2x faster` or `1.5x slower`, with a factor from 1, or `within 5%`, below 50%."
        reader.report(fields.path, place["line"], f"claim `{name}` cannot expect `{data['expect']:.40}`", fix)
    data = {**data, "at": _locator(reader, fields), "kind": _kind(fields, sources), "expect": expect}
    return model.Claim(**place, id=name, skill=skill.folder, uses=tuple(uses), **data)


def _kind(claim: Fields, sources: Mapping[str, model.Source]) -> model.ClaimKind:
    if "source" in claim.data:
        source = sources.get(claim.data["source"])
        return "unpinned" if source and source.unpinned else "pinned"
    if "file" in claim.data:
        return "recorded"
    if "reported_by" in claim.data:
        return "reported"
    return "probed" if "check" in claim.data and "advice" not in claim.data else "advice"


def _locator(reader: Reader, parent: Fields) -> model.Locator | None:
    at = parent.data.get("at", {})
    if len(at) > 1:
        kinds = " and ".join(f"`{kind}`" for kind in at)
        reader.report(parent.path, parent.place["line"], f"`at` has {kinds}", "Keep one of them.")
    for kind, value in at.items():
        return model.Locator(kind, re.sub(" *[-–] *", "-", value) if kind in ("lines", "page") else value)
    return None
