"""Shows a finding's code with its corrected lines."""

from __future__ import annotations

from gpulore.bench.review.rules.rule import Fault, seen_from
from gpulore.bench.review.timeline import Place

_LONGEST_GAP = 4
_WIDEST = 140


def excerpt(fault: Fault, place: Place) -> str:
    """The timed region and the finding's own line. Added lines begin with ``+``, and long gaps are cut."""
    region, source = fault.region, place.source
    work = [seen_from(step, region) for step in region.work[:1] + region.work[-1:]]
    marked = [place, region.start.place, region.stop.place, *work]
    added = {each.before.line: each.indented for each in fault.insertions if each.before.source is source}
    rows: list[tuple[str, str]] = []
    last = 0
    for line in sorted({each.line for each in marked if each.source is source}):
        is_near = last and line - last <= _LONGEST_GAP + 1
        rows += [("...", "")] if last and not is_near else []
        for shown in range(last + 1, line + 1) if is_near else [line]:
            rows += [("+", text) for text in added.get(shown, ())]
            number, text = source.rows[shown - 1]
            rows += [(str(number), text)] if text.strip() else []
        last = line
    width = max((len(mark) for mark, _ in rows), default=0)
    return "\n".join(f"{mark:<{width}} | {text.expandtabs(4)[:_WIDEST]}".rstrip() for mark, text in rows)
