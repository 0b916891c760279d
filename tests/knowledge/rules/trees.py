"""Writing small trees, changing them and checking them."""

import json

from gpulore.support.records import dump_json
from tests.bench.probe.synthetic import experiment_record
from tests.files import git, write

SKILL = "skills/timing/SKILL.md"
METADATA = "skills/timing/metadata.yaml"
CLOCKS = "skills/timing/references/clocks.md"

SAMPLE = {
    SKILL: """\
---
name: timing
description: Time GPU kernels. Use when a speed-up needs checking.
---
# Timing

Read [Clocks](references/clocks.md), which is candidate guidance.
""",
    CLOCKS: """\
# Clocks

The timer returns the mean of its samples.[^timer-mean]

## Comparing runs

Keep the raw samples.[^keep-samples]
""",
    METADATA: """\
format: 1
owner: maintainers
acceptance: {state: proposed, owner: maintainers}
authorship: {human_only: true, ai_assisted: false}
references:
  clocks:
    version: 1.0.0
    status: candidate
    empirical: not_run
    scope: general
    matrix: {section: Measurement, layers: [accelerator], stages: [observe]}
claims:
  timer-mean: {source: timer-manual, at: {lines: 1-2}}
  keep-samples: {advice: a later run can be compared with them}
""",
    "knowledge/owners.yaml": "format: 1\nowners:\n  maintainers: {description: Keep this base.}\n",
    "knowledge/sources.yaml": """\
format: 1
tools: [do_bench, ncu]
sources:
  timer-manual:
    title: The timer's manual
    version: "2.1"
    url: https://example.org/2.1/timer.txt
""",
    "knowledge/reference-matrix.md": """\
<!-- format: 1 -->
# References

[Clocks]: ../skills/timing/references/clocks.md

## Measurement

Scope: general

| Reference | Use it for |
|---|---|
| [Clocks] | comparing runs |
""",
    "knowledge/searchspace-matrix.md": """\
<!-- format: 1 -->
# Search space

[Clocks]: ../skills/timing/references/clocks.md

## Measurement

Scope: general

| Layer | observe | profile | diagnose | configure | optimise | verify |
|---|---|---|---|---|---|---|
| accelerator | [Clocks] | | | | | |
""",
}
MANUAL = b"The timer takes many samples\nand returns their mean.\nIt can also return quantiles.\n"


def read(root, path):
    return (root / path).read_text(encoding="utf-8")


def replace(root, path, old, new):
    text = read(root, path)
    assert old in text
    write(root, {path: text.replace(old, new, 1)})


def append(root, path, text):
    """As a paragraph of its own. Returns its first line."""
    before = f"{read(root, path)}\n"
    write(root, {path: f"{before}{text}\n"})
    return before.count("\n") + 1


def publish_as_main(root):
    """Commit the tree, as what origin/main holds."""
    git(root, "init", "--quiet")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message", "Start")
    git(root, "update-ref", "refs/remotes/origin/main", "HEAD")


def findings(cli, root, *options):
    result = cli("check", root, "--format", "json", *options)
    assert result.exit_code in (0, 1), result.output
    return json.loads(result.stdout)["findings"]


def rules_of(cli, root, *options):
    """The rules that fire, but for the one that every edit sets off."""
    return {finding["rule"] for finding in findings(cli, root, *options)} - {"stale-record"}


EXPERIMENT = "skills/timing/experiments/one-pass.py"
EXPERIMENT_RECORD = "knowledge/evidence/one-pass.json"
SENTENCE = "On an H100, `max` of 1,000 values is 4× faster than sorting them."
CODE = '''\
"""Does one pass beat sorting?"""

import random


def make():
    return ([random.random() for _ in range(1000)],)


def baseline(values):
    return sorted(values)[-1]


def candidate(values):
    return max(values)
'''


def add_experiment(cli, root, **measured):
    """Give the sample a claim with an experiment, and a record of it."""
    replace(root, CLOCKS, "## Comparing runs", f"{SENTENCE}[^one-pass]\n\n## Comparing runs")
    record = experiment_record("one-pass", CODE, **measured)
    write(root, {EXPERIMENT: CODE, EXPERIMENT_RECORD: dump_json(record)})
    result = cli("cite", "one-pass", "--experiment", EXPERIMENT, "--at-least", "2", "--root", root)
    assert result.exit_code == 0, result.output
    cli("check", root, "--fix")
