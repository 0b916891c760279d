# Settings for `gpulore site`, which builds this site. `mkdocs build` cannot: docs/site.md says why.
site_name: gpulore
site_description: GPU benchmarking guidance that proves itself
nav:
  - Check a benchmark:
      - review.md
      - probe.md
      - inference.md
  - Prove a speed-up:
      - walk.md
      - time.md
      - compare.md
      - guards.md
      - sides.md
      - sweep.md
      - ranks.md
      - python.md
  - Find where the time goes:
      - explain.md
      - counters.md
  - Guide an agent:
      - install.md
  - Keep a knowledge base:
      - tutorial.md
      - check.md
      - pins.md
      - experiments.md
      - maintain.md
      - ci.md
      - site.md
      - formats.md
  - See how it works:
      - calibration.md
      - speed.md
      - architecture.md
