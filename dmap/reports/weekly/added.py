"""The sections that an analyst adds: notes, saved views and study results."""

from dataclasses import replace

from django.http import QueryDict

from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.jobs.models import Run
from dmap.maps.models import SavedView
from dmap.outputs import pdf
from dmap.outputs.kinds import Table
from dmap.outputs.maps import Map
from dmap.outputs.pdf import Bullets, Heading, Paragraph
from dmap.records.selection import withheld_notes
from dmap.reports.weekly import pictures
from dmap.reports.weekly.blocks import Block, Content, Picture
from dmap.reports.weekly.plans import Section
from dmap.reports.weekly.scope import Scope
from dmap.studies import jobs, naming, results

MOST_TABLES, SHORT_TABLE, NARROW_TABLE = 3, 12, 9  # the tables, rows and columns printed; the workbook has all


def note(section: Section) -> Content:
    """Each line is a paragraph, or an item of a list if it starts with a dash."""
    blocks: list[Block] = [Heading(section["title"])]
    for line in filter(None, map(str.strip, section["text"].splitlines())):
        if not line.startswith(("- ", "* ")):
            blocks.append(Paragraph(line))
        elif isinstance(blocks[-1], Bullets):
            blocks[-1] = Bullets([*blocks[-1].items, line[2:]])
        else:
            blocks.append(Bullets([line[2:]]))
    return Content(blocks)


def view(section: Section, scope: Scope) -> Content:
    """As it is saved now, or as it was when added if it has since been deleted, or made private by its owner."""
    views = SavedView.objects.filter(shared=True) if section.get("shared") else SavedView.objects.all()
    saved = views.filter(id=section["view"]).first()
    return Content([pictures.of_view(QueryDict(saved.query if saved else section["query"]), section["title"], scope)])


def usable_run(section: Section, clearance: Clearance) -> Run | None:
    """None if the study has to be run again, as when its result was made with a higher clearance than the pack's."""
    run = Run.objects.filter(id=section["run"], status=Run.Status.DONE).first()
    return run if run and clearance.covers(run.clearance) else None


def study(section: Section, actor: Actor) -> Content:
    """The actor has the pack's clearance."""
    run = usable_run(section, actor.clearance) or jobs.repeat(section["study"], section["set"], actor)
    with_ids = results.load(run)
    result = naming.Names.of(run).result(with_ids)
    findings, (lead, *rest) = result.findings, result.findings.says
    withheld = withheld_notes(section["set"].get("category", ()), actor.clearance)
    blocks: list[Block] = [Heading(section["title"], new_page=True), Paragraph(lead, "finding")]
    blocks += [Bullets(rest)] if rest else []
    blocks += [Paragraph(text, "warning") for text in [*withheld, *findings.cautions]]
    blocks.append(
        Paragraph(" ".join([f"{run.outputs['selection']}.", *run.outputs["coverage"], *findings.left_out]), "note")
    )
    tables = [output for output in result.outputs if isinstance(output, Table)]
    drawn = [output for output in result.outputs if not isinstance(output, Table)]
    blocks += [Picture(output, 0.8 if isinstance(output, Map) else 0.45) for output in drawn]
    fitting = [table for table in tables if table.on_page and table.frame.height and table.frame.width <= NARROW_TABLE]
    blocks += map(_printed, fitting[:MOST_TABLES])
    sheets = [output for output in with_ids.outputs if isinstance(output, Table)]
    return Content(blocks, [replace(table, notes=[f"{section['title']}.", *table.notes]) for table in sheets])


def _printed(table: Table) -> pdf.Rows:
    rows = table.frame.height
    cut = [f"These are the first {SHORT_TABLE} of {rows:,} rows. The workbook has them all."] * (rows > SHORT_TABLE)
    right = [place for place, is_numeric in enumerate(table.is_numeric) if is_numeric]
    return replace(pdf.rows_of(table.to_read(SHORT_TABLE)), right=right, notes=[*cut, *table.notes])
