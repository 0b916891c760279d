"""``gpulore rule``: list the rules, or explain one."""

from __future__ import annotations

import click

from gpulore.cli._output import format_option, print_json
from gpulore.support.errors import GpuloreError
from gpulore.support.records import Json
from gpulore.support.rules import Rule, all_rules, rules_called
from gpulore.support.spelling import did_you_mean


@click.command("rule")
@click.argument("name", required=False)
@format_option()
def command(name: str | None, output_format: str) -> None:
    """Explain the code NAME, which any command printed, or list the rules of a family or a command.

    \b
    Examples:
      gpulore rule
      gpulore rule review
      gpulore rule stop-without-wait
      gpulore rule idle-gpu
      gpulore rule claim-reworded
    """
    rules = _named(name) if name else all_rules()
    if output_format == "json":
        print_json({"rules": [_as_json(rule) for rule in rules]})
    elif name == rules[0].name:
        click.echo(rules[0].markdown(), nl=False)
    else:
        _list(rules)


def _named(name: str) -> list[Rule]:
    if found := rules_called(name):
        return found
    every = all_rules()
    names = [each for rule in every for each in (rule.name, rule.family)]
    question = did_you_mean(name, names, closeness=0.75, quote="`{}`".format)
    raise GpuloreError(
        f"no rule or family is called `{name}`", hint=f"{question} `gpulore rule` lists them.".lstrip()
    )


def _as_json(rule: Rule) -> Json:
    return {
        "name": rule.name,
        "family": rule.family,
        "severity": rule.severity,
        "fixable": bool(rule.repaired_by),
        "summary": rule.summary,
        "documentation": rule.markdown(),
    }


def _list(rules: list[Rule]) -> None:
    formatter = click.HelpFormatter(max_width=120)
    for family in dict.fromkeys(rule.family for rule in rules):
        with formatter.section(family):
            formatter.write_dl([(rule.name, _line(rule)) for rule in rules if rule.family == family])
    click.echo(formatter.getvalue(), nl=False)


def _line(rule: Rule) -> str:
    marks = [rule.severity] * (rule.severity != "error") + ["--fix"] * bool(rule.repaired_by)
    return f"{rule.summary} [{', '.join(marks)}]" if marks else rule.summary
