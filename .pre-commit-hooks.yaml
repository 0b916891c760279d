# A change in one file can break a link or a record in another, so check and verify read the whole tree.
- id: gpulore-check
  name: gpulore check
  description: Check agent skills, their links, claims and records. Offline.
  entry: gpulore check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
- id: gpulore-verify
  name: gpulore verify
  description: Download the pins that differ from origin/main, and compare their hashes.
  entry: gpulore verify --changed --cached
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push]
- id: gpulore-review
  name: gpulore review
  description: Find timing mistakes in GPU benchmarks, in scripts, notebooks and Markdown. Offline.
  entry: gpulore review
  language: python
  types_or: [python, jupyter, markdown]
  require_serial: true
  stages: [pre-commit]
