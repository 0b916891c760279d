"""A small knowledge base of some other team's: no mkdocs.yml, no docs, and one claim of each kind."""

import hashlib
import json

from gpulore.knowledge.derived import footnotes, generated
from gpulore.knowledge.library.headings import with_headings
from gpulore.knowledge.library.layout import COVERAGE, LOCK
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.lock import dump_lock
from gpulore.knowledge.pins.facts import entry_of
from tests.bench.probe.synthetic import gpu_record
from tests.files import git, write

SKILL = "skills/timing/SKILL.md"
GUIDE = "skills/timing/references/flushing.md"
GUIDE_PAGE = GUIDE.replace(".md", ".html")
METADATA = "skills/timing/metadata.yaml"
SHA256 = hashlib.sha256(b"def bench(): ...\n").hexdigest()

FILES = {
    SKILL: """\
---
name: timing
description: Time a kernel. Use when a timing is about to be reported.
---
# Timing

Read [the candidate guidance on flushing](references/flushing.md#cache-state).
""",
    GUIDE: """\
# Flushing caches

Candidate guidance.

## Cache state

The timer flushes by writing.[^flush] A function can beat itself.[^order]
The manual lists the clocks.[^clocks]

One author saw a kernel read 9% slower (unverified).[^nine] Pair your runs.[^pair]
""",
    METADATA: """\
format: 1
owner: kernels
acceptance: {state: proposed, owner: kernels}
authorship: {human_only: false, ai_assisted: true}
references:
  flushing:
    version: 1.0.0
    status: candidate
    empirical: not_run
    scope: general
    matrix: {section: Timing, layers: [accelerator], stages: [observe, verify]}
    applicability: {use_when: A kernel is timed., prerequisites: A GPU., failure_modes: None known.}
claims:
  flush: {source: timer, at: {symbol: bench}, check: cache-state}
  order: {check: run-order}
  clocks: {source: manual}
  nine: {reported_by: An author, check: cache-state}
  pair: {advice: drift then favours neither side}
""",
    "knowledge/owners.yaml": "format: 1\nowners:\n  kernels: {description: The kernel team}\n",
    "knowledge/sources.yaml": f"""\
format: 1
sources:
  timer:
    title: Timer
    version: 1.2.0
    licence: MIT
    package: pkg:pypi/timer@1.2.0
    path: src/timer/testing.py
    sha256: {SHA256}
  manual:
    title: The manual
    version: "550"
    licence: proprietary
    link: https://example.com/manual
    unpinned: It is served only as a page that changes.
""",
    "knowledge/reference-matrix.md": f"""\
<!-- format: 1 -->

# Reference matrix

## Timing

Scope: general

| Reference |
| --- |
| [Flushing](../{GUIDE}) |
""",
    "knowledge/searchspace-matrix.md": f"""\
<!-- format: 1 -->

# Search-space matrix

## Timing

Scope: general

| Layer | observe | profile | diagnose | configure | optimise | verify |
| --- | --- | --- | --- | --- | --- | --- |
| accelerator | [Flushing] | | | | | [Flushing] |

[Flushing]: ../{GUIDE}
""",
}


def make(root):
    write(root, FILES)
    add_record(root, "h100")
    return settle(root)


def edit(root, path, old, new):
    text = (root / path).read_text("utf-8")
    assert old in text
    write(root, {path: text.replace(old, new)})


def add_to_guide(root, text):
    edit(root, GUIDE, "Candidate guidance.\n", f"Candidate guidance.\n\n{text}\n")


def add_record(root, name, present=True, **environment):
    record = gpu_record("cache-state", "run-order", present=present, seed=name)
    record["environment"] |= environment
    write(root, {f"knowledge/evidence/{name}.json": json.dumps(record)})


def settle(root):
    """Write the lock, the footnotes and the records, as `cite` and `check --fix` would."""
    library = load(root)
    hashes = {"source_sha256": SHA256, "passage_sha256": SHA256}
    lock = {
        name: entry_of(claim)._replace(**hashes if claim.kind == "pinned" else {})
        for name, claim in library.claims.items()
    }
    library = load(write(root, {LOCK: dump_lock(library, lock), **with_headings(library)}))
    write(root, {GUIDE: footnotes.rewrite(library.documents[GUIDE], library)})
    write(root, generated.records(load(root)))
    return root


def recorded(root):
    return json.loads((root / COVERAGE).read_bytes())


def commit(root, message):
    if not (root / ".git").exists():
        git(root, "init", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "--message", message)
    return git(root, "rev-parse", "HEAD").strip()


PAYLOAD = """<img src=x onerror="window.injected=1"><script>window.injected=1</script>"""
"""Harmless, and plain to see if it ever runs. Addresses beside it are under a name that never resolves."""


def make_hostile(root):
    """The same base with markup in every place where a stranger's pull request can put text."""
    write(root, FILES)
    add_record(root, "h100", model=f"H100 {PAYLOAD}")
    quoted = json.dumps(PAYLOAD)
    edit(root, SKILL, "Time a kernel. Use when a timing is about to be reported.", quoted)
    for old in ("A kernel is timed.", "An author", "drift then favours neither side"):
        edit(root, METADATA, old, quoted)
    for old in ("The manual", "proprietary", "It is served only as a page that changes."):
        edit(root, "knowledge/sources.yaml", old, quoted)
    edit(root, GUIDE, "# Flushing caches", f"# Flushing `{PAYLOAD}`")
    edit(root, GUIDE, "lists the clocks", f"lists {PAYLOAD.replace('src=x ', '')} clocks")
    escaped = PAYLOAD.replace("<", "\\<")
    add_to_guide(root, f"## Heading {escaped}\n\n## \\_\\_config\n\n<script>window.injected=1</script>")
    page = f"""\
---
template: 404.html
title: {quoted}
---
{PAYLOAD.replace("src=x", "src=https://outside.invalid/raw.png")}

<iframe src="https://outside.invalid/"></iframe> <link rel=stylesheet href="https://outside.invalid/a.css">

[one](javascript:window.injected=1) [two](JaVaScRiPt&colon;window.injected=1) <javascript:window.injected=1>
[three](data:text/html,x) [four](//outside.invalid/) [five][ref] ![far](https://outside.invalid/a.png)
[six](https://outside.invalid/ '" onmouseover="window.injected=1')

[ref]: vbscript:x

A paragraph.
{{: onclick="window.injected=1" }}

--8<-- "secret.txt"

{{{{ config.site_dir }}}} {{% include "base.html" %}}

```" onclick="window.injected=1
code
```

```mermaid
graph
```

![near](near.svg) [a page](page.html)
"""
    settings = f"""\
site_name: {quoted}
site_description: {json.dumps('">' + PAYLOAD)}
nav: [{{{quoted}: [{{{quoted}: hostile.md}}]}}]
hooks: [hook.py]
repo_url: https://outside.invalid/repo
extra_javascript: [https://outside.invalid/a.js]
markdown_extensions: [attr_list, pymdownx.snippets]
extra: !!python/object/apply:os.mkdir [{json.dumps(str(root / "ran"))}]
"""
    files = {
        "docs/hostile.md": page,
        "docs/near.svg": '<svg xmlns="http://www.w3.org/2000/svg" onload="window.injected=1"/>',
        "docs/page.html": PAYLOAD,
        "mkdocs.yml": settings,
        "hook.py": f"open({str(root / 'ran')!r}, 'w')",
        "secret.txt": "swordfish",
    }
    write(root, files)
    return settle(root)
