"""Shows an audit as JSON, or as tables and plots."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from gpulore.bench.inference.audit.comparison import SEED, settings_shown, workloads
from gpulore.bench.inference.audit.figures import metric_cells, ratios
from gpulore.bench.inference.audit.judge import Audit, Verdict
from gpulore.bench.inference.audit.plots import plots
from gpulore.bench.inference.audit.practices import BROKEN, KEPT, NOT_RECORDED
from gpulore.bench.inference.audit.result import Result, listed
from gpulore.bench.inference.audit.rules import PRACTICES
from gpulore.support.findings import Finding
from gpulore.support.report import Block, Heading, Report, Table, Text, Tone, as_typed
from gpulore.support.units import count

_MOST_SIDE_BY_SIDE = 3
_MOST_ROWS = 200
_MOST_COLUMNS = 8
_MOST_IN_A_LABEL = 3
_TONES: dict[str, Tone] = {
    KEPT: "good",
    BROKEN: "bad",
    NOT_RECORDED: "warn",
    "error": "bad",
    "warning": "warn",
}
_VERDICTS: dict[Verdict, tuple[str, Tone]] = {
    Verdict.SOUND: ("no check found a fault or lacked its evidence", "good"),
    Verdict.UNPROVEN: ("no error, but these figures are not shown to be sound", "warn"),
    Verdict.UNSOUND: ("do not quote these figures yet", "bad"),
}


def to_json(audit: Audit) -> dict[str, object]:
    """The keys that ``--format json`` prints beside ``findings``."""
    practices = [
        {
            "rule": rule.name,
            "status": verdict,
            "evidence": evidence,
            "section": rule.section,
            "results": indices,
        }
        for (rule, verdict, evidence, _), indices in audit.assessments.items()
    ]
    results = [
        {
            "path": result.path,
            "line": result.line,
            "tool": result.tool.name,
            "phase": result.phase,
            "dimensions": result.dimensions,
            "build": result.build,
            "metrics": result.metrics,
            "requests": result.serving
            and {key: getattr(result.serving, key) for key in ("completed", "failed", "empty")},
            "ratios": ratio,
            "flags": flags,
            "set_aside": result.impossible,
        }
        for result, ratio, flags in zip(audit.results, _ratios(audit), audit.flags, strict=True)
    ]
    return {
        "verdict": audit.verdict,
        "practices": practices,
        "results": results,
        "vary": audit.vary,
        "differences": audit.differences,
    }


def to_report(audit: Audit, findings: Sequence[Finding] = ()) -> Report:
    """The verdict and any ``findings``, and then the results, their plots and the other practices."""
    tools = ", ".join(dict.fromkeys(result.tool.name for result in audit.results))
    reported = {finding.rule for finding in audit.findings}
    rows = [
        (
            rule.name,
            Text(verdict.replace("_", " "), _TONES[verdict]),
            "all" if len(indices) == len(audit.results) else listed([str(index + 1) for index in indices]),
            evidence,
            Text("#" + rule.section.partition("#")[2], anchor=rule.section),
        )
        for (rule, verdict, evidence, _), indices in audit.assessments.items()
        if verdict not in (BROKEN, NOT_RECORDED) or rule.name not in reported
    ]
    names = _names(audit.results)
    shown = list(
        dict.fromkeys([*audit.vary, *(name for name in settings_shown(audit.results) if name != SEED)])
    )
    blocks: list[Block] = [_verdict(audit)]
    if findings:
        said = [
            (as_typed(f"{f.path}:{f.line}"), Text(f.severity, _TONES[f.severity]), f.rule, f.message, _fix(f))
            for f in sorted(findings, key=lambda finding: finding.severity != "error")
        ]
        blocks += [Heading("Findings"), *_table(("Where", "Severity", "Rule", "Finding", "Fix"), said)]
        blocks.append(Heading("Results"))
    blocks += [
        *_results(audit, names, shown),
        *plots(audit.results, _labels(audit, names, shown), shown),
        *_table(("Practice", "Verdict", "Results", "Evidence", "Section"), rows),
        Text(f"Sections are those of {PRACTICES[0].section.partition('#')[0]}.", "muted"),
    ]
    return Report(f"Audit of {count(len(audit.results), 'result')} from {tools}", blocks)


def _verdict(audit: Audit) -> Text:
    words, tone = _VERDICTS[audit.verdict]
    for severity in ("error", "warning"):
        if found := [finding.rule for finding in audit.findings if finding.severity == severity]:
            words += f". {count(len(found), severity)}: {listed(list(dict.fromkeys(found)))}"
    return Text(f"{audit.verdict}: {words}.", tone)


def _table(columns: Sequence[str], rows: Sequence[Sequence[str | Text]]) -> Iterator[Block]:
    yield Table(columns, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        yield Text(f"{len(rows) - _MOST_ROWS:,} more are in `--format json`.", "muted")


def _ratios(audit: Audit) -> list[Mapping[str, float]]:
    """Each result's figures over those of the first result of its workload."""
    results = audit.results
    first = {id(result): group[0] for group in workloads(results, audit.vary) for result in group}
    bases = [first[id(result)] for result in results]
    return [
        {} if base is each else ratios(each.metrics, base.metrics)
        for each, base in zip(results, bases, strict=True)
    ]


def _names(results: Sequence[Result]) -> list[str]:
    paths = Counter(result.path for result in results)
    file_names = {path: PurePath(path).name for path in paths}
    suffice = len(set(file_names.values())) == len(paths)
    return [
        (file_names[result.path] if suffice else result.path)
        + (f":{result.line}" if paths[result.path] > 1 else "")
        for result in results
    ]


def _labels(audit: Audit, names: Sequence[str], shown: Sequence[str]) -> list[str]:
    """For the plots: each result's number, with what sets it apart or else its name."""
    values = ([_dimension(result, key) for key in shown[:_MOST_IN_A_LABEL]] for result in audit.results)
    prefix = f"{shown[0]} " if len(shown) == 1 else ""
    return [
        f"{number}: " + (prefix + ", ".join(filter(None, own)) if any(own) else name)
        for number, (own, name) in enumerate(zip(values, names, strict=True), 1)
    ]


def _results(audit: Audit, names: Sequence[str], shown: Sequence[str]) -> Iterator[Block]:
    """A column for each result, or a row each if they are many. Fields that no result has are left out."""
    results, all_ratios = audit.results, _ratios(audit)
    has_phases = len({result.phase for result in results}) > 1
    rows = [
        {
            "Result": name,
            "Phase": result.phase.value if has_phases else "",
            **{key: _dimension(result, key) for key in shown},
            "Requests": f"{result.serving.completed:,}" if result.serving else "",
            **metric_cells(result.metrics, ratio),
            "Flags": ", ".join(flags),
        }
        for result, name, ratio, flags in zip(results, names, all_ratios, audit.flags, strict=True)
    ]
    filled = {key for row in rows for key, cell in row.items() if cell}
    columns = [key for key in dict.fromkeys(key for row in rows for key in row) if key in filled]
    columns.sort(key=lambda key: key == "Flags")
    if len(results) <= _MOST_SIDE_BY_SIDE:
        head = ["#", *map(str, range(1, len(rows) + 1))]
        yield Table(head, [[key, *(as_typed(row.get(key) or "–") for row in rows)] for key in columns])
    else:
        for part in _parts(columns, ["Result", "Phase", *shown, "Requests", "Flags"]):
            body: list[list[str | Text]] = [
                [str(n), *(as_typed(row.get(key) or "–") for key in part)] for n, row in enumerate(rows, 1)
            ]
            yield from _table(["#", *part], body)
    if any(all_ratios):
        yield Text("Ratios are to the first result of the same workload.", "muted")


def _parts(columns: Sequence[str], setup: Sequence[str]) -> list[Sequence[str]]:
    """The columns of each table. If one would be too wide: the setup, the typical figures, and the tails."""
    if len(columns) <= _MOST_COLUMNS:
        return [columns]
    tails = [key for key in columns if key not in setup and re.search(r" p[\d.]+$", key)]
    typical = [key for key in columns if key not in (*setup, *tails)]
    return [part for part in ([key for key in columns if key in setup], typical, tails) if part]


def _dimension(result: Result, name: str) -> str:
    return ", ".join((result.build or {}).values()) if name == "build" else result.dimensions.get(name, "")


def _fix(finding: Finding) -> str:
    return f"{finding.fix} See {finding.claim.section}" if finding.claim else finding.fix
