"""Sources and the lock: fixed versions, real hashes, and passages confirmed for the text as it stands."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from gpulore.knowledge.library.layout import LOCK, SOURCES
from gpulore.knowledge.library.model import Claim, Library, LockEntry
from gpulore.knowledge.pins.facts import basis_change, claim_sha256, file_flaw
from gpulore.knowledge.pins.floating import floating_parts, other_release
from gpulore.knowledge.rules.facts import Facts
from gpulore.knowledge.rules.rule import Fault, at, facts_rule, library_rule
from gpulore.support.commands import command_line

_SHA256_OF_NOTHING = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


def _is_hash(text: str | None) -> bool:
    return _flaw(text) is None


def _flaw(digest: str | None) -> str | None:
    if not digest or not re.fullmatch("[0-9a-f]{64}", digest):
        return "is not 64 hex digits" if digest else "is missing"
    if digest == _SHA256_OF_NOTHING:
        return "is that of an empty file: a failed download"
    return "is a placeholder" if len(set(digest)) == 1 else None


def _locked(library: Library) -> list[Claim]:
    """The claims that need an entry in the lock. Empty if the lock could not be read."""
    if LOCK in library.unreadable:
        return []
    return [claim for claim in library.claims.values() if not claim.source or claim.source in library.sources]


def _confirmed(library: Library) -> Iterator[tuple[Claim, LockEntry]]:
    """The pinned claims whose entry is for the passage that they name."""
    for claim in _locked(library):
        entry = library.lock.get(claim.id)
        if (
            entry
            and entry.kind == claim.kind == "pinned"
            and (entry.source, entry.at) == (claim.source, claim.at)
        ):
            yield claim, entry


@library_rule("error")
def malformed_hash(library: Library) -> Iterator[Fault]:
    """A source's or the lock's sha256 is missing, is not 64 hex digits, or is that of an empty file.

    An `unpinned` source has no hash at all.

    ## Why

    Nobody types a hash. One that the tool did not compute from downloaded bytes pins nothing.

    ## Example

    ```yaml title="knowledge/sources.yaml"
    sources:
      timer-manual:
        sha256: 7d7de99f
    ```

    ## Instead

    ```console
    $ gpulore pin timer-manual
    ```
    """
    for source in library.sources.values():
        fix = f"Run `{command_line('pin', source.id)}`, which downloads and hashes it."
        if source.unpinned and source.sha256:
            yield at(source, "sha256", f"`{source.id}` is unpinned, yet has a hash", f"Remove one. {fix}")
        elif not source.unpinned and not _is_hash(source.sha256):
            yield at(source, "sha256", f"the sha256 of `{source.id}` {_flaw(source.sha256)}", fix)
    for entry in library.lock.values():
        for digest in (entry.source_sha256, entry.passage_sha256, entry.claim_sha256):
            if digest is not None and not _is_hash(digest):
                message = f"a sha256 of `{entry.claim}` {_flaw(digest)}"
                yield Fault(LOCK, entry.line, message, f"Run `{command_line('cite', entry.claim)}`.")


@facts_rule("error")
def hash_mismatch(library: Library, facts: Facts) -> Iterator[Fault]:
    """A source's sha256 disagrees with the lock, or with the bytes that were downloaded from its address.

    ## Why

    The claims were confirmed against other bytes than those that the source now names.

    ## Example

    ```yaml title="knowledge/sources.yaml"
    sources:
      timer-manual:
        sha256: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    ```

    ## Instead

    ```console
    $ gpulore pin timer-manual
    ```
    """
    entries = defaultdict(list)
    for _, entry in _confirmed(library):
        entries[entry.source].append(entry)
    for source in (source for source in library.sources.values() if _is_hash(source.sha256)):
        says = f"the sha256 of `{source.id}` is {(source.sha256 or '')[:12]}…"
        locked = [entry for entry in entries[source.id] if _is_hash(entry.source_sha256)]
        others = [entry for entry in locked if entry.source_sha256 != source.sha256]
        if served := facts.served.get(source.id):
            fix = f"Restore it, or run `{command_line('pin', source.id)}` and confirm its claims again."
            yield at(source, "sha256", f"{says}, but its address served {served[:12]}…", fix)
        elif others and others == locked:
            fix = f"Restore it, or run `gpulore cite` again for {', '.join(entry.claim for entry in others)}."
            yield at(source, "sha256", f"{says}, but the lock has {others[0].source_sha256!s:.12}…", fix)
        else:
            for entry in others:
                message = f"{says}, but `{entry.claim}` was confirmed against {entry.source_sha256!s:.12}…"
                yield Fault(LOCK, entry.line, message, _confirm(entry.claim))


@library_rule("error")
def changed_file(library: Library) -> Iterator[Fault]:
    """A file of the repository that a claim rests on is gone, or has changed since the claim was confirmed.

    Its encoding and line ends do not count.

    ## Why

    The sentence was read beside other results than those that a reader now finds there.

    ## Example

    ```console
    $ echo 'kept 200 raw samples' > run.log
    $ gpulore cite keep-samples --file run.log
    $ echo 'kept the mean' > run.log
    ```

    ## Instead

    Restore the file, or read the claim beside the new one and confirm it.

    ```console
    $ gpulore cite keep-samples
    ```
    """
    for claim in (each for each in _locked(library) if each.file and each.file not in library.unreadable):
        entry = library.lock.get(claim.id)
        if flaw := file_flaw(library, claim):
            yield at(
                claim,
                "file",
                f"{claim.file}, which `{claim.id}` rests on, {flaw}",
                "Restore it, or cite another.",
            )
        elif entry and entry.source == claim.file:
            digest = library.cited_files[entry.source or ""].sha256
            if entry.source_sha256 != digest:
                message = f"{claim.file} has changed (to {digest[:12]}…) since `{claim.id}` was confirmed"
                yield at(claim, "file", message, _confirm(claim.id))


def _confirm(claim: str) -> str:
    read, confirm = command_line("cite", claim, show=True), command_line("cite", claim)
    return f"Read it with `{read}`; if it holds, run `{confirm}`."


@facts_rule("error")
def passage_mismatch(library: Library, facts: Facts) -> Iterator[Fault]:
    """The passage that a claim names is not, in the cached source, the one that the lock has hashed.

    It needs the source in the cache. `gpulore verify` downloads what is not there and makes the same test.

    ## Why

    The lock was edited or merged by hand, so nobody has confirmed the claim against this passage.

    ## Example

    ```diff title="metadata.yaml"
    -{lines: 1-2}
    +{lines: 2-3}
    ```

    ```diff title="knowledge/citations.lock"
    -{lines: 1-2}
    +{lines: 2-3}
    ```

    ## Instead

    ```console
    $ gpulore cite timer-mean
    ```
    """
    for claim, entry in _confirmed(library):
        if entry.source_sha256 != library.sources[claim.source or ""].sha256 or not _is_hash(
            entry.passage_sha256
        ):
            continue
        found = facts.passages.get(claim.id, entry.passage_sha256)
        if found != entry.passage_sha256:
            what = "is not there" if found is None else "is not the one in the lock"
            if entry.reader and entry.reader != facts.reader:
                what += f": {facts.reader} reads the unchanged PDF differently from {entry.reader}"
            yield at(claim, "at", f"the passage of `{claim.id}` ({claim.at}) {what}", _confirm(claim.id))


@library_rule("error")
def floating_version(library: Library) -> Iterator[Fault]:
    """A source's version or address moves: `latest`, a range, a branch or tag, or a package with no version.

    A pinned source also needs a `version`, unless it is a commit or a package. A release number that is not
    its package's is a warning, since footnotes would name a release that nobody hashed.

    ## Why

    What it names will change, and the hash will then fail with no way back to the bytes that were cited.

    ## Example

    ```yaml title="knowledge/sources.yaml"
    sources:
      timer-manual:
        version: latest
    ```

    ## Instead

    ```yaml title="knowledge/sources.yaml"
    sources:
      timer-manual:
        version: "2.1"
    ```
    """
    for source in library.sources.values():
        for key, what, fix in floating_parts(source):
            yield at(source, key, f"`{source.id}` {what}", fix)
        if hashed := other_release(source):
            message = f"`{source.id}` is shown as version {source.version}, but its package is {hashed}"
            fix = f"Run `{command_line('pin', source.id, to='VERSION')}`, which moves both."
            yield at(source, "version", message, fix)._replace(severity="warning")


@library_rule("error")
def unconfirmed_claim(library: Library) -> Iterator[Fault]:
    """A claim is not in the lock, or was confirmed with another kind, passage, check or reason.

    ## Why

    The label on a claim says that someone read the sentence beside that very evidence.

    ## Example

    ```yaml title="metadata.yaml"
    claims:
      timer-mean: {source: timer-manual, at: {lines: 1-3}}
    ```

    ## Instead

    ```console
    $ gpulore cite timer-mean
    ```
    """
    for claim in _locked(library):
        entry = library.lock.get(claim.id)
        if claim.kind == "pinned" and not claim.at:
            fix = f"Run `{command_line('cite', claim.id, source=claim.source or 'ID', lines='A-B')}`."
            yield at(claim, "at", f"`{claim.id}` names no passage of `{claim.source}`", fix)
        elif not entry and (claim.uses or claim.kind == "pinned"):
            yield at(claim, "", f"`{claim.id}` is not in the lock", _confirm(claim.id))
        elif entry and (change := basis_change(claim, entry)):
            yield at(claim, "at", f"`{claim.id}` was confirmed {change}", _confirm(claim.id))


@library_rule("error")
def claim_reworded(library: Library) -> Iterator[Fault]:
    """A claim of any kind has been reworded since it was confirmed.

    The text is each sentence or table cell that holds the marker. Wrapping it anew changes nothing.

    ## Why

    The evidence supported the old words. Someone has to see that it supports the new ones.

    ## Example

    ```markdown title="references/clocks.md"
    The timer also discards outliers.[^timer-mean]
    ```

    ## Instead

    Read the claim beside its evidence, and confirm it if it holds. Only a new number needs a download.

    ```console
    $ gpulore cite timer-mean --show
    $ gpulore cite timer-mean
    ```
    """
    for claim in _locked(library):
        entry = library.lock.get(claim.id)
        if not entry or basis_change(claim, entry):
            continue
        if claim.uses and _is_hash(entry.claim_sha256) and claim_sha256(claim) != entry.claim_sha256:
            path, line, _ = claim.uses[0]
            places = ", ".join(f"{use.path}:{use.line}" for use in claim.uses[1:])
            also = f" (here, or at {places})" if places else ""
            message = f"`{claim.id}` was reworded{also} since it was confirmed"
            yield Fault(path, line, message, _confirm(claim.id))


@library_rule("error")
def orphaned_lock_entry(library: Library) -> Iterator[Fault]:
    """The lock has an entry for a claim that is gone.

    ## Why

    The lock should hold exactly what `gpulore verify` vouches for.

    ## Example

    ```diff title="metadata.yaml"
    -  timer-mean: {source: timer-manual, at: {lines: 1-2}}
    ```

    ## Instead

    ```console
    $ gpulore cite --all
    ```
    """
    # The claim may be one of those that could not be read.
    if any(problem.path.endswith(("metadata.yaml", SOURCES)) for problem in library.problems):
        return
    for entry in library.lock.values():
        if entry.claim not in library.claims:
            message = f"`{entry.claim}` is in the lock, but is not a claim"
            yield Fault(LOCK, entry.line, message, "Restore the claim, or run `gpulore cite --all`.")
