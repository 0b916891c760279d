"""The pages that explain every command's rules, and the site's own rule."""

from __future__ import annotations

from gpulore.support.rules import COMMANDS, Rule, all_rules, by_name, rules_of

SITE_LINK = Rule(
    "site-link",
    "site",
    "error",
    """A page under docs/ links a file or an anchor that the site cannot show.

    `gpulore site` reports it, and builds nothing. Files that git ignores, and files outside the tree, count
    as missing.

    ## Why

    A reader of the site would follow the link to nothing.

    ## Example

    ```markdown title="docs/usage.md"
    See [the clocks](../skills/timing/references/clock.md).
    ```

    ## Instead

    ```markdown title="docs/usage.md"
    See [the clocks](../skills/timing/references/clocks.md).
    ```
    """,
)
RULES = by_name(SITE_LINK)


def pages() -> dict[str, str]:
    """Each rule's page, by the rule's name."""
    return {rule.name: rule.markdown() for rule in all_rules()}


def index() -> str:
    """The page that lists the rules."""
    lines = ["# Rules", "", "Every code that a command prints. `gpulore rule NAME` prints a rule's page."]
    for command in COMMANDS:
        rules = rules_of(command)
        lines += ["", f"## {command}"]
        for family in dict.fromkeys(rule.family for rule in rules):
            lines += ["", f"### {family}"] if family != command else []
            lines += ["", "| Rule | Severity | Summary |", "|---|---|---|"]
            lines += [_row(rule) for rule in rules if rule.family == family]
    return "\n".join(lines) + "\n"


def _row(rule: Rule) -> str:
    severity = f"{rule.severity}, `--fix`" if rule.repaired_by else rule.severity
    return f"| [{rule.name}]({rule.name}.md) | {severity} | {rule.summary} |"
