"""Who answers for a skill, who accepted it, and who wrote it."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.library.entry import Entry
from gpulore.knowledge.library.layout import OWNERS
from gpulore.knowledge.library.model import Library, Metadata
from gpulore.knowledge.rules.decisions import decision_faults, is_placeholder
from gpulore.knowledge.rules.rule import Fault, at, library_rule, suggestion
from gpulore.support.commands import command_line


def _metadata(library: Library) -> list[Metadata]:
    return [skill.metadata for skill in library.skills if skill.metadata]


def _owners(library: Library) -> Iterator[tuple[Entry, str | None, bool]]:
    """Each entry with an ``owner``, that owner, and whether it may still be undecided."""
    for metadata in _metadata(library):
        yield metadata, metadata.owner, False
        if acceptance := metadata.acceptance:
            yield acceptance, acceptance.owner, acceptance.state == "proposed"


@library_rule("warning")
def missing_metadata(library: Library) -> Iterator[Fault]:
    """A skill in a knowledge base has no metadata.yaml.

    Such a skill is checked as a plain one, so a team can adopt its skills one at a time.

    ## Why

    Without it the skill has no owner, and nothing checks its figures or lists it in the coverage.

    ## Example

    ```markdown title="skills/notes/SKILL.md"
    ---
    name: notes
    description: Take notes on a benchmark run. Use after each measurement.
    ---
    ```

    ## Instead

    ```markdown title="skills/notes/SKILL.md"
    ---
    name: notes
    description: Take notes on a benchmark run. Use after each measurement.
    ---
    ```

    ```yaml title="skills/notes/metadata.yaml"
    format: 1
    owner: maintainers
    acceptance: {state: proposed, owner: maintainers}
    authorship: {human_only: true, ai_assisted: false}
    ```
    """
    for skill in library.skills if library.adopted else ():
        if "metadata.yaml" not in skill.files and skill.path_of("metadata.yaml") not in library.unreadable:
            fix = f"Run `{command_line('new', skill.name)}`, or ignore this rule in gpulore.yaml."
            yield Fault(skill.path, 1, f"the skill `{skill.name}` has no metadata.yaml, so no owner", fix)


@library_rule("error")
def missing_owner(library: Library) -> Iterator[Fault]:
    """A skill or its acceptance names no owner, or TBD.

    The owner of an acceptance may be TBD while its state is `proposed`.

    ## Why

    Guidance goes out of date, and someone has to be asked when it does.

    ## Example

    ```yaml title="metadata.yaml"
    owner: TBD
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    owner: maintainers
    acceptance: {state: proposed, owner: TBD}
    ```
    """
    for entry, owner, may_wait in _owners(library):
        what = "skill" if isinstance(entry, Metadata) else "acceptance"
        if not owner:
            yield at(
                entry, "owner", f"the {what} has no owner", f"Set `owner` to a role or team in {OWNERS}."
            )
        elif is_placeholder(owner) and not may_wait:
            fix = f"Name a role or team in {OWNERS}; only a proposed acceptance may wait for one."
            yield at(entry, "owner", f"the owner of the {what} is `{owner}`", fix)
    for metadata in _metadata(library):
        if not metadata.acceptance:
            fix = "Write `acceptance: {state: proposed, owner: TBD}` until someone has decided."
            yield at(
                metadata, "acceptance", "the skill does not say whether, or by whom, it is accepted", fix
            )


@library_rule("error")
def unknown_owner(library: Library) -> Iterator[Fault]:
    """An owner is not listed in knowledge/owners.yaml.

    ## Why

    One list of owners shows who may decide, and catches the team that was renamed or dissolved.

    ## Example

    ```yaml title="metadata.yaml"
    owner: kernel-team
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    owner: kernel-team
    ```

    ```yaml title="knowledge/owners.yaml"
    owners:
      kernel-team: {description: Writes and tunes the kernels.}
    ```
    """
    for entry, owner, _ in _owners(library) if OWNERS not in library.unreadable else ():
        if owner and not is_placeholder(owner) and owner not in library.owners:
            fix = f"{suggestion(owner, library.owners)}List it in {OWNERS}, or name an owner from there."
            yield at(entry, "owner", f"unknown owner `{owner}`", fix)


@library_rule("error")
def accepted_without_decision(library: Library) -> Iterator[Fault]:
    """A skill is `accepted`, and its owner's decision is absent or incomplete.

    ## Why

    A contributor can type `accepted`. The decision shows who agreed, when, where, to what and on what terms.

    ## Example

    ```yaml title="metadata.yaml"
    acceptance: {state: accepted, owner: maintainers}
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    acceptance:
      state: accepted
      owner: maintainers
      decision:
        owner: maintainers
        date: 2026-03-02
        link: https://example.org/reviews/12
        scope: timing of single kernels
        conditions: its references stay candidates
    ```
    """
    for acceptance in (metadata.acceptance for metadata in _metadata(library)):
        if not acceptance or acceptance.state != "accepted":
            continue
        if acceptance.decision:
            yield from decision_faults(acceptance.decision, acceptance.owner, library)
        else:
            fix = "Record the decision with `gpulore decide`, or write `proposed`."
            yield at(acceptance, "state", "the skill is `accepted` with no recorded decision", fix)


@library_rule("error")
def missing_authorship(library: Library) -> Iterator[Fault]:
    """A skill does not declare whether AI helped to write it, or declares both that it did and did not.

    ## Why

    Reviewers read a model's fluent prose differently from a person's account of their own work.

    ## Example

    ```yaml title="metadata.yaml"
    authorship:
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    authorship: {human_only: false, ai_assisted: true}
    ```
    """
    for metadata in _metadata(library):
        fix = "Write `authorship: {human_only: false, ai_assisted: true}`, or the reverse."
        if metadata.authorship is None or None in metadata.authorship:
            yield at(metadata, "authorship", "the skill has no full declaration of authorship", fix)
        elif metadata.authorship.human_only == metadata.authorship.ai_assisted:
            yield at(
                metadata, "authorship", "exactly one of `human_only` and `ai_assisted` must be true", fix
            )
