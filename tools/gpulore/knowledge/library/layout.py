"""Where a knowledge base keeps its files. ``METADATA`` and ``EVALS`` are within a skill's folder."""

CONFIG = "gpulore.yaml"
BASELINE = "gpulore-baseline.yaml"
METADATA = "metadata.yaml"
EVALS = "evals/evals.json"
OWNERS = "knowledge/owners.yaml"
SOURCES = "knowledge/sources.yaml"
LOCK = "knowledge/citations.lock"
REFERENCE_MATRIX = "knowledge/reference-matrix.md"
SEARCHSPACE_MATRIX = "knowledge/searchspace-matrix.md"
EVIDENCE = "knowledge/evidence"
COVERAGE = "knowledge/coverage.json"
COVERAGE_PAGE = "docs/skill-coverage.md"
JOURNAL = ".gpulore-undo.jsonl"


def experiment_file(check: str) -> str:
    """Within a skill's folder."""
    return f"experiments/{check}.py"
