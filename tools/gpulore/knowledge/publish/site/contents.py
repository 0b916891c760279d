"""Which pages a site has and in what order: its menu, and llms.txt for agents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib.resources import files
from urllib.parse import quote

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.coverage import Coverage
from gpulore.knowledge.library.layout import COVERAGE_PAGE, SOURCES
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.publish.site import rules as rule_pages
from gpulore.knowledge.publish.site.addresses import HOME, Addresses
from gpulore.knowledge.publish.site.coverage_page import coverage_page
from gpulore.knowledge.publish.site.pages import Page
from gpulore.knowledge.publish.site.settings import Nav, SiteSettings
from gpulore.knowledge.publish.site.views import reading_order
from gpulore.support.render import markdown_name, markdown_text

COMMANDS = "gpulore/commands.md"
RULES = "gpulore/rules/index.md"
SCHEMAS = "gpulore/schemas.md"


def generated_pages(
    library: Library, coverage: Coverage, settings: SiteSettings, commands: str
) -> dict[str, str]:
    """The Markdown of the pages that the site makes itself, by path. ``commands`` is the reference."""
    written = {
        COMMANDS: commands,
        RULES: rule_pages.index(),
        SCHEMAS: _schemas_page(settings),
    }
    written |= {f"gpulore/rules/{name}.md": text for name, text in rule_pages.pages().items()}
    if library.adopted:
        written[COVERAGE_PAGE] = coverage_page(coverage, library)
    if not Addresses(library).is_public(HOME):
        written[HOME] = f"# {markdown_name(settings.name)}\n\n{markdown_text(settings.description)}\n"
    return written


def schemas() -> dict[str, str]:
    """Each JSON Schema by its address."""
    found = sorted(files("gpulore.schemas").iterdir(), key=lambda file: file.name)
    return {f"schemas/{file.name}": file.read_text("utf-8") for file in found if file.name.endswith(".json")}


def manual_paths(library: Library, addresses: Addresses) -> list[str]:
    taken = {document.path for skill in library.skills for document in skill.documents}
    found = (path for path in addresses.public if path.startswith("docs/") and path.endswith(".md"))
    return sorted(path for path in found if path not in taken and addresses.is_public(path))


def menu(library: Library, settings: SiteSettings, manual: list[str], written: Mapping[str, str]) -> Nav:
    pages = [path for path in manual if path not in (HOME, COVERAGE_PAGE)]
    ordered = _entries_among(settings.manual, set(pages))
    listed = set(paths_in(ordered))
    rules: Nav = [
        (None, path) for path in sorted(written) if path.startswith("gpulore/rules/") and path != RULES
    ]
    sections: Nav = [
        ("Home", HOME),
        ("Guides", [entry for skill in reading_order(library) for entry in _skill_menu(skill)]),
        ("Evidence", _evidence_menu(library)),
        ("Manual", [*ordered, *((None, path) for path in pages if path not in listed)]),
        ("Reference", [(None, COMMANDS), (None, SCHEMAS), ("All rules", RULES), ("Rules", rules)]),
    ]
    return [(title, entries) for title, entries in sections if entries]


def paths_in(nav: Nav) -> Iterator[str]:
    for _, target in nav:
        yield from [target] if isinstance(target, str) else paths_in(target)


def llms_txt(
    library: Library, settings: SiteSettings, nav: Nav, pages: Mapping[str, Page], at: Addresses
) -> str:
    """Write llms.txt, which links to the raw text of every page in the menu."""
    notes = {skill.path: _description(skill) for skill in library.skills}
    for reference in library.references:
        use = reference.applicability.get("use_when")
        notes[reference.file] = f"Status: {reference.status}." + (f" Use when: {use}" if use else "")
    lines = [f"# {markdown_name(settings.name)}", ""]
    if settings.description:
        lines += [f"> {markdown_text(settings.description)}", ""]
    if library.claims:
        lines += ["Each claim has a footnote that says what stands behind it, or that it is unverified.", ""]
    for title, entries in nav:
        lines += [f"## {'Optional' if title == 'Reference' else title}", ""]
        for page in (pages[path] for path in paths_in([(title, entries)]) if pages[path].raw is not None):
            note = f": {markdown_text(notes[page.path])}" if notes.get(page.path) else ""
            lines.append(f"- [{markdown_name(page.title)}]({settings.url}{quote(at.raw(page.path))}){note}")
        lines.append("")
    return "\n".join(lines)


def _description(skill: Skill) -> str:
    front_matter = skill.document.front_matter if skill.document else None
    return str(front_matter.data.get("description") or "") if front_matter else ""


def _skill_menu(skill: Skill) -> Nav:
    declared = [reference.file for reference in skill.references if reference.document]
    listed = {skill.path, *declared}
    others = [document.path for document in skill.documents if document.path not in listed]
    if not declared and not others:
        return [(skill.name, skill.path)]
    return [(skill.name, [(None, path) for path in (skill.path, *declared, *others)])]


def _evidence_menu(library: Library) -> Nav:
    if not library.adopted:
        return []
    matrices = (library.reference_matrix, library.searchspace_matrix)
    entries: Nav = [("Coverage", COVERAGE_PAGE), (None, SOURCES)]
    entries += [(None, matrix.document.path) for matrix in matrices if matrix]
    if records := probes.runs(library):
        entries.append(("Probe records", [(None, path) for path in records]))
    return entries


def _entries_among(nav: Nav, pages: set[str]) -> Nav:
    """Keep the menu entries that are in ``pages``, once each. mkdocs.yml may also name others."""
    kept: Nav = []
    for title, target in nav:
        if isinstance(target, str) and target in pages:
            pages.remove(target)
            kept.append((title, target))
        elif isinstance(target, list) and (inner := _entries_among(target, pages)):
            kept += [(title, inner)] if title else inner
    return kept


def _schemas_page(settings: SiteSettings) -> str:
    names = "\n".join(f"- [{address.removeprefix('schemas/')}](../{address})" for address in schemas())
    example = f"{settings.url or 'ADDRESS-OF-THIS-SITE/'}schemas/metadata.schema.json"
    return (
        "# JSON Schemas\n\nEach file that gpulore reads or writes has a schema.\n\n"
        f"{names}\n\nAn editor with the YAML language server completes and checks a file that begins:\n\n"
        f"```yaml\n# yaml-language-server: $schema={example}\n```\n"
    )
