"""Printing findings, for ``check``, ``review`` and others: text, JSON, GitHub annotations or SARIF."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import click

from gpulore.cli._output import format_option, print_json
from gpulore.support.findings import Finding
from gpulore.support.rules import rules_called
from gpulore.support.units import count
from gpulore.support.version import __version__

_F = TypeVar("_F", bound=Callable[..., Any])

findings_format_option = format_option("github", "sarif")

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
# Findings quote users' files, so control characters are escaped: a terminal would act on them.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))} | {9: " ", 10: " "}


def rules_option(flag: str, help: str) -> Callable[[_F], _F]:
    """An option that takes names of rules, with commas or by being repeated."""

    def split(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[str]:
        return [name for value in values for name in value.replace(",", " ").split()]

    return click.option(flag, metavar="RULES", multiple=True, callback=split, help=help)


def print_findings(
    findings: Iterable[Finding],
    output_format: str,
    *,
    root: Path | None = None,
    strict: bool = False,
    summary: str = "",
    data: Mapping[str, Any] | None = None,
) -> int:
    """Print the findings and return the exit status: 1 for an error, or with ``strict`` a warning.

    Paths under ``root`` stay relative to it in JSON. The other formats are opened by editors and CI,
    so they give paths from the working directory. ``summary`` ends the text ("Checked 2 skills."),
    and ``data`` adds keys to the JSON.
    """
    found = _redacted(sorted(findings))
    if output_format == "json":
        print_json({"findings": [_as_json(finding) for finding in found], **(data or {})})
    else:
        placed = [finding._replace(path=_from_here(root, finding.path)) for finding in found]
        if output_format == "sarif":
            print_json(_sarif(placed))
        else:
            show = _annotation if output_format == "github" else _text
            lines = [*map(show, placed), f"{summary} {_tally(found)}".strip()]
            click.echo("\n".join(lines), color=False if os.environ.get("NO_COLOR") else None)
    failing = ("error", "warning") if strict else ("error",)
    return int(any(finding.severity in failing for finding in found))


def _redacted(findings: list[Finding]) -> list[Finding]:
    """Findings quote the user's files. A path stays whole, since editors and CI open it."""
    if not findings:
        return findings
    from gpulore.support.redaction import redact

    texts = redact([(each.message, each.excerpt, each.fix) for each in findings])
    return [
        finding._replace(message=message, excerpt=excerpt, fix=fix)
        for finding, (message, excerpt, fix) in zip(findings, texts, strict=True)
    ]


def _from_here(root: Path | None, path: str) -> str:
    if root is None:
        return path
    full, here = Path(os.path.normpath(root.absolute() / path)), Path.cwd()
    return (full.relative_to(here) if full.is_relative_to(here) else full).as_posix()


def _tally(findings: Sequence[Finding]) -> str:
    counts = Counter[str](finding.severity for finding in findings)
    parts = [count(counts[severity], severity) for severity in _COLOURS if counts[severity]]
    return f"Found {', '.join(parts)}." if parts else "No findings."


def _as_json(finding: Finding) -> dict[str, Any]:
    keys = ["rule", "severity", "path", "line", "message", "fix"]
    optional = {"excerpt": finding.excerpt, "claim": _claim(finding)}
    return {key: getattr(finding, key) for key in keys} | {
        key: text for key, text in optional.items() if text
    }


def _claim(finding: Finding) -> str:
    return finding.claim.describe() if finding.claim else ""


def _text(finding: Finding) -> str:
    place = click.style(f"{finding.path.translate(_CONTROLS)}:{finding.line}:", bold=True)
    label = click.style(f"{finding.severity}[{finding.rule}]", fg=_COLOURS[finding.severity], bold=True)
    lines = [f"{place} {label} {finding.message.translate(_CONTROLS)}"]
    for line in filter(None, finding.excerpt.split("\n")):
        lines.append(click.style(f"  {line.translate(_CONTROLS)}", fg="green" if line[0] == "+" else None))
    for title, text in (("fix:", finding.fix), ("claim:", _claim(finding))):
        lines += [f"  {click.style(title, fg='green')} {text.translate(_CONTROLS)}"] if text else []
    return "\n".join(lines) + "\n"


def _message_and_fix(finding: Finding) -> str:
    parts = (
        ("", finding.message),
        ("", finding.excerpt),
        ("Fix: ", finding.fix),
        ("Claim: ", _claim(finding)),
    )
    return "\n".join(title + text for title, text in parts if text)


def _annotation(finding: Finding) -> str:
    def escape(text: str, also: str = "") -> str:
        for char in f"%\r\n{also}":
            text = text.replace(char, f"%{ord(char):02X}")
        return text

    level = "notice" if finding.severity == "note" else finding.severity
    place = f"file={escape(finding.path, ':,')},line={finding.line},title={escape(finding.rule, ':,')}"
    return f"::{level} {place}::{escape(_message_and_fix(finding))}"


def _sarif(findings: Sequence[Finding]) -> dict[str, Any]:
    rules = [
        {"id": name, "shortDescription": {"text": rules_called(name)[0].summary}}
        for name in sorted({finding.rule for finding in findings})
    ]
    driver = {"name": "gpulore", "version": __version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": [_sarif_result(finding) for finding in findings]}],
    }


def _sarif_result(finding: Finding) -> dict[str, Any]:
    path = Path(finding.path)
    place = {
        "artifactLocation": {
            "uri": path.as_uri() if path.is_absolute() else quote(os.fsencode(finding.path))
        },
        "region": {"startLine": max(finding.line, 1)},
    }
    return {  # in a SARIF message, a single brace opens a placeholder
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": _message_and_fix(finding).replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": place}],
    }
