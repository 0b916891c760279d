"""The baseline: findings that were there when a team started, and that do not fail its check."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

from gpulore.knowledge.library.cache import digest
from gpulore.knowledge.library.model import Library, SetAside
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.rules.registry import ALWAYS_ON, RULES
from gpulore.support.findings import Finding

_HEADER = "# Written by `gpulore check --baseline`: findings that do not fail the check, by file and rule.\n"
_ABOUT_SENTENCES = ("figures", "status", "support")


def not_in_baseline(library: Library, findings: Sequence[Finding]) -> list[Finding]:
    """The new findings. Each entry of the baseline excuses one finding, so a copy of an old one is new."""
    left, listed = Counter(library.baseline), {(each.path, each.rule) for each in library.baseline}
    new = []
    for finding in findings:
        is_listed = (composed(finding.path), finding.rule) in listed and _can_wait(finding)
        if is_listed and left[entry := _entry(library, finding)]:
            left[entry] -= 1
        else:
            new.append(finding)
    return new


def baseline_text(library: Library, findings: Sequence[Finding], rules: Collection[str]) -> str:
    """The baseline with ``findings`` in place of what it has for the ``rules`` that found them."""
    from gpulore.knowledge.yaml.edit import dump

    kept = [each for each in library.baseline if each.rule not in rules]
    by_path: dict[str, dict[str, list[str]]] = {}
    for path, rule, about in sorted(
        [*kept, *(_entry(library, each) for each in findings if _can_wait(each))]
    ):
        by_path.setdefault(path, {}).setdefault(rule, []).append(about)
    return _HEADER + dump({"format": 1, "findings": by_path})


def _can_wait(finding: Finding) -> bool:
    """An unreadable file hides other findings, and the records are written again at once."""
    return finding.rule not in ALWAYS_ON and RULES[finding.rule].family != "records"


def _entry(library: Library, finding: Finding) -> SetAside:
    """Name a finding by its message and its sentence, but not by its line or by a count in the message."""
    document = library.documents.get(finding.path)
    if document and RULES[finding.rule].family in _ABOUT_SENTENCES:
        here = [each for each in document.sentences if each.line <= finding.line <= each.last_line]
        named = re.findall(r"[^\s\"`(),]+", finding.message)[-1]  # these messages end in what they quote
        about = [finding.message, *(each.text for each in [s for s in here if named in s.text] or here)]
    else:
        about = [re.sub(r"(`[^`]*`)|\b\d[\d,]*\b", lambda match: match[1] or "", finding.message)]
    return SetAside(composed(finding.path), finding.rule, digest(*about)[:12])
