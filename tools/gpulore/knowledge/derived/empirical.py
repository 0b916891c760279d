"""What a reference's measured results show, and so what its `empirical` may say."""

from __future__ import annotations

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.inputs import data_sha256
from gpulore.knowledge.library.model import Library, Reference
from gpulore.knowledge.pins.marked import claims_in

VALUES = ("not_run", "run", "reproduced", "mixed", "not_reproduced")


def result_files(library: Library, reference: Reference) -> list[str]:
    """The records that have a result for one of the reference's checks, and the files that it cites."""
    claims = claims_in(library, reference.file)
    records = {path for claim in claims if claim.check for path, _, _ in probes.results(library, claim.check)}
    return sorted(
        records | {claim.file for claim in claims if claim.file in library.cited_files and claim.file}
    )


def shown(library: Library, reference: Reference) -> list[str]:
    """The values that the results bear out. Every record counts, whether the reference lists it or not."""
    if not result_files(library, reference):
        return ["not_run"]
    checks = {claim.check for claim in claims_in(library, reference.file) if claim.check}
    verdicts = [probes.decisive_verdicts(library, check) for check in checks]
    seen = set().union(*verdicts)
    if len(seen) > 1:
        return ["not_run", "run", "mixed"]
    return ["not_run", "run", *(seen if all(verdicts) else ())]


def results_sha256(library: Library, paths: list[str] | tuple[str, ...]) -> str:
    """Hash the results at ``paths``: a record's values, and any other file as a claim's lock entry does."""
    hashes = {path: file.sha256 for path, file in library.cited_files.items()}
    hashes |= {path: data_sha256(record) for path, record in library.evidence if path in paths}
    return data_sha256({path: hashes.get(path) for path in paths})
