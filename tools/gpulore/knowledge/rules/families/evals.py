"""A skill's evals/evals.json, which holds test tasks in the convention of the Agent Skills guide."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.library.layout import EVALS
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.rule import Fault, library_rule


@library_rule("error")
def invalid_evals(library: Library) -> Iterator[Fault]:
    """A skill's evals/evals.json is not JSON, or has a task that cannot be run.

    Each of its `evals` needs a `prompt`, an `id` that no other has, and `files` that exist. `skill_name` must
    be the skill's. Other keys are yours, and a file of another layout only draws a warning.

    Outside a knowledge base, every finding is a warning and another layout passes.

    ## Why

    Evals are run seldom, since each run costs a model's time. A broken file would go unnoticed until then.

    ## Example

    ```json title="skills/timing/evals/evals.json"
    {"skill_name": "timing", "evals": [{"id": 1, "expected_output": "A loop that waits for the GPU."}]}
    ```

    ## Instead

    ```json title="skills/timing/evals/evals.json"
    {
      "skill_name": "timing",
      "evals": [
        {"id": 1, "prompt": "Time my kernel.", "assertions": ["The loop waits for the GPU"], "files": []},
        {"id": 2, "prompt": "What time is it in Oslo?", "should_trigger": false}
      ]
    }
    ```
    """
    for skill in library.skills:
        if skill.path_of(EVALS) in library.texts:
            from gpulore.knowledge.rules.eval_tasks import faults  # it loads msgspec, which is slow

            for fault in faults(skill, library):
                yield fault if library.adopted else fault._replace(severity="warning")
