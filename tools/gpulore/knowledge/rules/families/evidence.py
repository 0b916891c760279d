"""Probe records in knowledge/evidence, and the claims that name a probe check."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.derived import probes
from gpulore.knowledge.library.layout import EVIDENCE
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.rule import Fault, at, library_rule, suggestion


def _line(library: Library, path: str, value: str, key: str = "id") -> int:
    text = library.texts.get(path, "")
    return text.count("\n", 0, max(text.find(f'"{key}": "{value}"'), 0)) + 1


@library_rule("error")
def invalid_evidence(library: Library) -> Iterator[Fault]:
    """A JSON file in knowledge/evidence is not a probe record, or its samples cannot be judged.

    ## Why

    A record counts only if its verdicts can be worked out again from its samples.

    ## Example

    ```json title="knowledge/evidence/notes.json"
    {"gpu": "H100", "run-order": "reproduced"}
    ```

    ## Instead

    Keep only what `gpulore probe --out` wrote.

    ```console
    $ rm knowledge/evidence/notes.json
    ```
    """
    for path, error in probes.errors(library).items():
        yield Fault(path, error.line or 1, error.cause, error.hint or "Restore it, or run the probe again.")


@library_rule("error")
def edited_evidence(library: Library) -> Iterator[Fault]:
    """A verdict, figure or summary in a probe record does not follow from the record's samples.

    A result that an older version of its judge wrote is judged again instead, and the new verdict is shown.

    ## Why

    Figures on the site come from records and are never typed. `not_reproduced` is a result, not a failure.

    ## Example

    ```diff title="knowledge/evidence/h100.json"
    -"verdict": "reproduced"
    +"verdict": "not_reproduced"
    ```

    ## Instead

    ```console
    $ gpulore probe --from knowledge/evidence/h100.json --out knowledge/evidence/h100.json
    ```
    """
    for path, run in probes.runs(library).items():
        for result in (result for result in run.results if result.state == "edited"):
            message = f"the samples of `{result.id}` do not give its stored {' or '.join(result.edited)}"
            if result.verdict != result.stored_verdict:
                message += f": they give {result.verdict}, not {result.stored_verdict}"
            yield Fault(
                path, _line(library, path, result.id), message, "Restore the record, or run the probe again."
            )


@library_rule("error")
def copied_evidence(library: Library) -> Iterator[Fault]:
    """Two probe records from GPUs have the same samples for a check.

    Samples count as the same when they are reordered, scaled, cut short or edited in a few places.

    ## Why

    No two runs have the same noise. A copy makes one run look like two, or like another card's.

    ## Example

    ```console
    $ cp knowledge/evidence/h100.json knowledge/evidence/second-h100.json
    ```

    ## Instead

    Keep the record that `gpulore probe --out` wrote, and run the probe again for another.

    ```console
    $ rm knowledge/evidence/second-h100.json
    ```
    """
    shared: dict[tuple[str, str], list[str]] = {}
    for check, paths in probes.copies(library):
        shared.setdefault(paths, []).append(check)
    for paths, checks in shared.items():
        names = f"`{checks[0]}`" + (f" and {len(checks) - 1} more checks" if len(checks) > 1 else "")
        for path, other in (paths, paths[::-1]):  # nothing in the files tells which is the copy
            fix = "Delete whichever is the copy. Run `gpulore probe` again for another record."
            yield Fault(
                path, _line(library, path, checks[0]), f"{other} has the same samples of {names}", fix
            )


@library_rule("error")
def misnamed_card(library: Library) -> Iterator[Fault]:
    """The compute capability or the memory in a probe record is not that of the card that it names.

    A card that gpulore does not know passes.

    ## Why

    Footnotes name the card on which a claim was reproduced.

    ## Example

    ```diff title="knowledge/evidence/h100.json"
    -"model": "NVIDIA H100 80GB HBM3"
    +"model": "NVIDIA B200"
    ```

    ## Instead

    ```console
    $ git restore knowledge/evidence/h100.json
    ```
    """
    for path, run in probes.runs(library).items():
        card = run.environment.model
        for fault in probes.contradictions(run):
            fix = "Restore the record, or run the probe on that card."
            yield Fault(path, _line(library, path, card, "model"), f"it names `{card}` with {fault}", fix)


@library_rule("warning")
def unjudged_evidence(library: Library) -> Iterator[Fault]:
    """A result in a probe record comes from a check or judge that this gpulore does not have.

    ## Why

    A result that cannot be judged again counts as inconclusive, whatever verdict is stored.

    ## Example

    ```diff title="knowledge/evidence/h100.json"
    -"id": "run-order"
    +"id": "a-later-check"
    ```

    ## Instead

    Upgrade gpulore or, if the record was edited, restore it.

    ```console
    $ git restore knowledge/evidence/h100.json
    ```
    """
    for path, run in probes.runs(library).items():
        for result in (result for result in run.results if result.state == "newer"):
            message = f"this gpulore cannot judge `{result.id}` again: a newer one wrote it"
            yield Fault(
                path, _line(library, path, result.id), message, "Upgrade gpulore, or restore the record."
            )


@library_rule("error")
def cpu_evidence(library: Library) -> Iterator[Fault]:
    """A reference lists, as its evidence, a probe record that was made on a CPU.

    Such a record may lie in knowledge/evidence. It counts only for an experiment that needs no GPU.

    ## Why

    A CPU has no streams, clocks or caches of a GPU's kind, so its record shows nothing about one.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        evidence: [knowledge/evidence/cpu.json]
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    references:
      clocks:
        evidence: [knowledge/evidence/h100.json]
    ```
    """
    for reference in library.references:
        for path in reference.evidence:
            run = probes.runs(library).get(path)
            if run and not (run.gpu or any(result.is_cpu_experiment for result in run.results)):
                yield at(reference, "evidence", f"{path} was made on a CPU", "List a record from a GPU.")


@library_rule("error")
def unknown_check(library: Library) -> Iterator[Fault]:
    """A claim's `check` is neither one of the probe's checks nor an experiment.

    ## Why

    No record will ever be shown beside it.

    ## Example

    ```yaml title="metadata.yaml"
    claims:
      keep-samples: {check: order}
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    claims:
      keep-samples: {check: run-order}
    ```
    """
    for claim in (claim for claim in library.claims.values() if claim.check and not claim.expect):
        if claim.check not in probes.check_ids(library):
            guess = suggestion(claim.check or "", probes.check_ids(library))
            fix = f"{guess}`gpulore probe --list` shows the checks."
            yield at(claim, "check", f"the probe has no check `{claim.check}`", fix)


@library_rule("warning")
def unprobed_claim(library: Library) -> Iterator[Fault]:
    """A claim stands on a probe check alone, and no record from a GPU has a result for that check.

    A check that was skipped has no result, and nor has a record from a CPU. An experiment may run on a
    CPU, and needs a result that is not inconclusive.

    ## Why

    Until a GPU has run the check, nothing stands behind the claim, and its footnote says so.

    ## Example

    ```markdown title="references/clocks.md"
    Zeros run faster than real data.[^zeros]
    ```

    ```yaml title="metadata.yaml"
    claims:
      zeros: {check: input-data}
    ```

    ## Instead

    Commit a record from `gpulore probe input-data --out FILE`. Until then, label the claim.

    ```markdown title="references/clocks.md"
    Zeros may run faster than real data.[^zeros]
    ```

    ```yaml title="metadata.yaml"
    claims:
      zeros: {advice: zeros draw less power, check: input-data}
    ```
    """
    unreadable = any(path.startswith(EVIDENCE) for path in library.unreadable)
    for claim in (claim for claim in library.claims.values() if claim.kind == "probed" and not unreadable):
        if claim.check in library.experiments:
            name = claim.check or ""
            if not (probes.decisive_verdicts(library, name) or probes.records_of_other_code(library, name)):
                why = "is inconclusive in every record" if probes.results(library, name) else "has no record"
                fix = f"Run `{probes.command(library, name)}`, or add `advice`."
                yield at(claim, "check", f"`{name}`, all that backs `{claim.id}`, {why}", fix)
        elif claim.check in probes.check_ids(library) and not probes.outcomes(library, claim.check):
            fix = f"Run `gpulore probe {claim.check} --out {EVIDENCE}/NAME.json` on a GPU, or add `advice`."
            yield at(
                claim, "check", f"no record from a GPU has `{claim.check}`, all that backs `{claim.id}`", fix
            )
