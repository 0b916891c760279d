"""The [Agent Skills specification](https://agentskills.io/specification). What it recommends is a warning."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import FrontMatter, composed
from gpulore.knowledge.rules.rule import Fault, Vocabulary, library_rule, skill_rule, suggestion

_MOST_CHARACTERS = {"name": 64, "description": 1024, "compatibility": 500}
_MOST_LINES = 500
_YAML_TEXT = "tag:yaml.org,2002:str"
_SPECIFIED_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_AGENTS_KEYS = (
    "agent",
    "argument-hint",
    "arguments",
    "context",
    "disable-model-invocation",
    "disallowed-tools",
    "effort",
    "hooks",
    "model",
    "paths",
    "shell",
    "user-invocable",
    "when_to_use",
)


def _front_matter(skill: Skill) -> FrontMatter | None:
    front = skill.document.front_matter if skill.document else None
    return front if front and front.readable else None


def _text_faults(skill: Skill, front: FrontMatter, key: str, example: str) -> Iterator[Fault]:
    value, line, most = front.data.get(key), front.lines.get(key, 1), _MOST_CHARACTERS.get(key)
    if key not in front.data:
        yield Fault(skill.path, line, f"the front matter has no `{key}`", f"Add `{key}: {example}`.")
    elif isinstance(value, list | dict):
        yield Fault(
            skill.path, line, f"`{key}` is a list or mapping, not text", "Write it as text, in quotes."
        )
    elif not (value or "").strip():
        yield Fault(skill.path, line, f"`{key}` is empty", f"Write `{key}: {example}`.")
    elif most and (length := len(composed(value or "").strip())) > most:
        message = f"`{key}` has {length:,} characters; the specification allows {most:,}"
        yield Fault(skill.path, line, message, "Shorten it.")
    elif skill.document and (lost := _cut_off(skill.document, front, key)):
        message = f'YAML cuts `{key}` at " #", and drops "{lost:.60}"'
        yield Fault(skill.path, line, message, 'Put the whole value in "quotes".')


def _cut_off(document: Document, front: FrontMatter, key: str) -> str | None:
    """The rest of an unquoted value that YAML reads as a comment. One after a full stop may be meant so."""
    last = next((line for line in sorted(front.lines.values()) if line > front.lines[key]), front.last_line)
    written = "\n".join(document.text.split("\n", last)[front.lines[key] - 1 : last - 1])
    cut = re.match(r"""[^:]*:\s+([^"'|>\s].*?)\s*[ \t](#(?! *gpulore:)(.?)[^\n]*)""", written, re.DOTALL)
    return cut[2] if cut and not (cut[1].endswith((".", "!", "?")) and cut[3].isspace()) else None


@skill_rule("error")
def missing_front_matter(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """SKILL.md does not begin with YAML front matter.

    ## Why

    An agent reads only the front matter to decide whether to load a skill.

    ## Example

    ```markdown title="skills/notes/SKILL.md"
    # Take notes
    ```

    ## Instead

    ```markdown title="skills/notes/SKILL.md"
    ---
    name: notes
    description: Take notes on a benchmark run. Use after each measurement.
    ---
    # Take notes
    ```
    """
    if skill.document and skill.document.front_matter is None:
        fix = "Begin the file with `name:` and `description:` between two `---` lines."
        yield Fault(skill.path, 1, "the skill has no front matter", fix)


@skill_rule("error")
def invalid_name(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """A skill's `name` is missing, over 64 characters, or not lower-case words joined by single hyphens.

    ## Why

    Agents use the name as a command and as a folder, and may refuse a skill with any other form.

    ## Example

    ```markdown title="SKILL.md"
    ---
    name: Timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    ---
    ```

    ## Instead

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    ---
    ```
    """
    if front := _front_matter(skill):
        yield from _text_faults(skill, front, "name", skill.name)
        if (name := _name(front)) and name != _well_formed(name):
            message = f"the name `{name}` is not lower-case letters and digits joined by single hyphens"
            better = _well_formed(skill.name) or "my-skill"
            yield Fault(skill.path, front.lines.get("name", 1), message, f"Write `name: {better}`.")


def _name(front: FrontMatter) -> str:
    name = front.data.get("name")
    return unicodedata.normalize("NFKC", name.strip()) if isinstance(name, str) else ""


def _well_formed(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower()))


@library_rule("error")
def name_mismatch(library: Library) -> Iterator[Fault]:
    """A skill's `name` differs from the name of its folder.

    For a skill at the root of its repository this is a warning, because whoever clones it names the folder.

    ## Why

    The specification requires them to be equal: some agents go by the one and some by the other.

    ## Example

    ```markdown title="skills/timing/SKILL.md"
    ---
    name: kernel-timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    ---
    ```

    ## Instead

    ```markdown title="skills/timing/SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    ---
    ```
    """
    for skill in library.skills:
        front = _front_matter(skill)
        name = _name(front) if front else ""
        if (
            front
            and name
            and name != unicodedata.normalize("NFKC", skill.name)
            and name == _well_formed(name)
        ):
            message = f"the skill is named `{name}`, but its folder is `{skill.name}`"
            fix = "Rename one of them to match."
            yield Fault(
                skill.path, front.lines.get("name", 1), message, fix, None if skill.folder else "warning"
            )


@skill_rule("error")
def invalid_description(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """A skill's `description` is missing, empty, not text, over 1,024 characters, or cut short at ` #`.

    ## Why

    The description is all that an agent knows of a skill until it loads it.

    ## Example

    ```markdown title="SKILL.md"
    ---
    name: timing
    ---
    ```

    ## Instead

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    ---
    ```
    """
    if front := _front_matter(skill):
        yield from _text_faults(skill, front, "description", "what the skill does, and when to use it")


@skill_rule("error")
def invalid_optional_field(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """`license`, `compatibility`, `metadata` or `allowed-tools` has the wrong form.

    `license` is text, `compatibility` is text of up to 500 characters, `metadata` is a mapping, and
    `allowed-tools` is text or, as several agents allow, a list of texts.

    `metadata` maps text to text. Anything else in it is a warning: a list, a mapping, an empty value, or
    a number, date or `true` without quotes.

    ## Why

    An agent that expects one form may drop the field, or the whole skill, when it meets another.

    ## Example

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    compatibility: [CUDA, PyTorch]
    ---
    ```

    ## Instead

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    compatibility: Needs CUDA and PyTorch.
    ---
    ```
    """
    if not (front := _front_matter(skill)):
        return
    if "compatibility" in front.data:
        yield from _text_faults(skill, front, "compatibility", "what the skill needs")
    if front.data.get("license"):
        yield from _text_faults(skill, front, "license", "MIT")
    if not isinstance(front.data.get("metadata") or {}, dict):
        fix = "Write it as indented `key: value` lines."
        yield Fault(skill.path, front.lines.get("metadata", 1), "`metadata` is not a mapping", fix)
    elif skill.document and front.data.get("metadata"):
        yield from _metadata_faults(skill.document, front)
    tools = front.data.get("allowed-tools") or ""
    if not all(isinstance(tool, str) for tool in (tools if isinstance(tools, list) else [tools])):
        message = "`allowed-tools` is neither text nor a list of texts"
        yield Fault(
            skill.path, front.lines.get("allowed-tools", 1), message, "Write it like `Read Bash(git:*)`."
        )


def _metadata_faults(document: Document, front: FrontMatter) -> Iterator[Fault]:
    """The entries of ``metadata`` that are not text to an agent, which reads a bare ``1.0`` as a number."""
    import yaml

    head = "\n".join(["", *document.text.split("\n", front.last_line)[1 : front.last_line - 1]])
    try:
        top = yaml.compose(head, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:  # an anchor that is defined twice: YAML allows it, and PyYAML does not
        return
    fields = top.value if top else []
    for key, value in (pair for name, field in fields if name.value == "metadata" for pair in field.value):
        if key.value == "<<" or key.tag == value.tag == _YAML_TEXT:
            continue
        what = f"`metadata.{key.value}`" if key.tag == _YAML_TEXT else f"the key `{key.value}` in `metadata`"
        fix = "Write it as one text, in quotes: the specification maps strings to strings."
        yield Fault(document.path, key.start_mark.line + 1, f"{what} is not text", fix, "warning")


@skill_rule("warning")
def unknown_key(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """A key in SKILL.md's front matter is misspelt or unknown.

    Agents add keys of their own, so in a plain skill only a misspelling is reported. A skill with owner
    metadata is held to the specification's keys, well-known agents' keys (`user-invocable`,
    `argument-hint` and so on) and those under `front_matter_keys` in gpulore.yaml.

    ## Why

    An agent ignores a key that it does not know, so a misspelt setting has no effect and gives no error.

    ## Example

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    allowed_tools: Read
    ---
    ```

    ## Instead

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    allowed-tools: Read
    ---
    ```
    """
    if not (front := _front_matter(skill)):
        return
    known = (*_SPECIFIED_KEYS, *_AGENTS_KEYS, *vocabulary.front_matter_keys)
    for key in (key for key in front.data if key not in known):
        guess = suggestion(key.lower(), known, closeness=0.85)
        if guess or skill.metadata:
            fix = (
                f"{guess}A key of your own goes under `metadata:`, or in `front_matter_keys` in gpulore.yaml."
            )
            yield Fault(skill.path, front.lines.get(key, 1), f"unknown front-matter key `{key}`", fix)


@skill_rule("warning")
def long_skill(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """SKILL.md is longer than the 500 lines that the specification recommends.

    ## Why

    An agent loads all of SKILL.md whenever it uses the skill, but a reference only when it needs it.

    ## Example

    ```console
    $ seq -f 'Step %g.' 600 >> skills/timing/SKILL.md
    ```

    ## Instead

    Keep the outline, and move the detail to a file that SKILL.md links.

    ```console
    $ cd skills/timing && grep ^Step SKILL.md > steps.md
    $ cd skills/timing && grep -v ^Step SKILL.md > outline && mv outline SKILL.md
    $ echo 'Follow [the steps](steps.md).' >> skills/timing/SKILL.md
    ```
    """
    if skill.document and (lines := skill.document.line_count) > _MOST_LINES:
        message = f"SKILL.md has {lines:,} lines; the specification recommends at most {_MOST_LINES}"
        yield Fault(
            skill.path, _MOST_LINES + 1, message, "Move detail to files in references/, and link them."
        )
