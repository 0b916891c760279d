"""What the site adds to the text: badges, the source behind each claim, plots and the coverage picture.

The templates escape everything that they are given.
"""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any

import jinja2
from markupsafe import Markup

from gpulore.knowledge.derived import footnotes, probes
from gpulore.knowledge.derived.generated import KINDS
from gpulore.knowledge.library.axes import layer_label
from gpulore.knowledge.library.layout import COVERAGE_PAGE, SOURCES
from gpulore.knowledge.library.model import Claim, Library, Skill
from gpulore.knowledge.pins.marked import claims_in, own_words
from gpulore.knowledge.publish.site import passages
from gpulore.knowledge.publish.site.addresses import Addresses
from gpulore.knowledge.publish.site.markdown import render_sentence
from gpulore.support.commands import command_line
from gpulore.support.render import html_text
from gpulore.support.svg import NARROW, to_svg
from gpulore.support.units import count


def reading_order(library: Library) -> list[Skill]:
    """The skills in the order of the reference matrix, which people arrange, and then the others."""
    rows = library.reference_matrix.rows if library.reference_matrix else ()
    place = {row.target: index for index, row in enumerate(rows)}
    return sorted(
        library.skills,
        key=lambda skill: min(
            (place.get(ref.file, len(rows)) for ref in skill.references), default=len(rows)
        ),
    )


def view(name: str, library: Library, addresses: Addresses, page: str, **values: Any) -> str:
    """Render the template ``name`` for the page of the file ``page``."""
    return (
        _templates()
        .get_template(f"{name}.html")
        .render(
            library=library,
            page=page,
            url=lambda path, anchor="": addresses.url(path, page, anchor),
            raw_url=lambda path: addresses.raw_url(path, page),
            outcomes=lambda check: probes.outcomes(library, check),
            results=lambda check: probes.varied_first(library, check),
            run_names=run_names(library),
            first_plot=lambda path, check: _first_plot(library, path, check),
            **values,
        )
    )


def _shares(claims: Iterable[Claim]) -> dict[str, int]:
    kinds = [claim.kind for claim in claims]
    return {kind: kinds.count(kind) for kind in KINDS if kind in kinds}


@lru_cache(maxsize=1)
def run_names(library: Library) -> dict[str, str]:
    """Name each record by its card, power limit and date, and by its file if another has the same three."""
    names = {}
    for path, run in probes.runs(library).items():
        limit, date = run.environment.power_limit_w, run.record.get("date") or ""
        names[path] = ", ".join(
            filter(None, [run.gpu or "CPU", f"{limit} W limit" if limit else "", date[:10]])
        )
    uses = Counter(names.values())
    return {
        path: name if uses[name] == 1 else f"{name} ({PurePosixPath(path).stem})"
        for path, name in names.items()
    }


@lru_cache(maxsize=1024)
def _first_plot(library: Library, path: str, check: str) -> Markup:
    """Draw a check's main plot from one record, once for all the pages that show it."""
    result = next(result for result in probes.runs(library)[path].results if result.id == check)
    return Markup("".join(to_svg(chart, NARROW) for chart in result.charts()[:1]))


def _show_command(claim: Claim) -> str:
    """The command that prints a claim's passage."""
    return command_line("cite", claim.id, show=True)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(
        KINDS=KINDS,
        COVERAGE_PAGE=COVERAGE_PAGE,
        SOURCES=SOURCES,
        layer_label=layer_label,
        claims_in=claims_in,
        count=count,
        own_words=own_words,
        passage_name=footnotes.passage_name,
        phrase=probes.phrase,
        reading_order=reading_order,
        shares=_shares,
        show_command=_show_command,
        passages=passages,
    )
    templates.filters.update(
        words=lambda text: Markup(html_text(text)),
        quoted=shlex.quote,
        stem=lambda path: PurePosixPath(path).stem,
        sentence=lambda text: Markup(render_sentence(text)),
        spaced=lambda name: str(name).replace("_", " "),
    )
    templates.tests.update(web_link=passages.is_web_link, unverified=footnotes.is_unverified)
    return templates
