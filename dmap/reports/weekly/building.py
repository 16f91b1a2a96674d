"""From a plan to kept sections, and from kept sections to a PDF or a workbook."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl

from dmap import phrases
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs.kinds import Work
from dmap.outputs import files, pdf
from dmap.outputs.kinds import Table
from dmap.outputs.pdf import Heading, Paragraph
from dmap.phrases import day
from dmap.records import eras
from dmap.records.export import snapshot
from dmap.reports.making import RESTRICTED
from dmap.reports.weekly import added, blocks, sections
from dmap.reports.weekly.blocks import Content
from dmap.reports.weekly.plans import Section
from dmap.reports.weekly.scope import Scope, dates

COVER = "cover"


@dataclass(frozen=True)
class Edition:
    """A pack's kept sections, and what heads its files."""

    folder: Path
    plan: list[Section]
    title: str
    who: str
    reference: str = ""

    @property
    def cover(self) -> dict[str, str]:
        return blocks.kept(self.folder, COVER)["about"]

    def kept(self) -> list[dict]:
        return [blocks.kept(self.folder, section["key"]) for section in self.plan]


def build(work: Work, plan: list[Section], folder: Path, settings: dict, ending: date, draws: bool = True) -> None:
    """Make each section that is not kept yet, with the run's clearance. All but the studies see the same data."""
    run = work.run
    missing = [section for section in plan if not blocks.is_kept(folder, section["key"])]
    studies = [section for section in missing if section["kind"] == "study"]
    ordered = [*studies, *(section for section in missing if section not in studies)]

    def keep(section: Section, make: Callable[..., Content], *arguments: object) -> None:
        def progress(share: float) -> None:
            work.progress((ordered.index(section) + share) / len(ordered), section["title"])

        progress(0)
        try:
            content = make(*arguments)
        except Refusal as refusal:
            work.warn(f"{section['title']}: {refusal}")
            content = Content([Heading(section["title"]), Paragraph("This could not be made.", "warning")])
            content.about["fault"] = str(refusal)
        blocks.keep(content, folder, section["key"], draws, progress)

    for section in studies:
        keep(section, added.study, section, run.actor)
    with snapshot(run):
        scope = Scope.of(settings, run.clearance, ending)
        maker = sections.Maker(scope, draws)
        if not blocks.is_kept(folder, COVER):
            blocks.keep(Content(about=_cover(scope, run.clearance)), folder, COVER)
        for section in ordered[len(studies) :]:
            if section["kind"] == "note":
                keep(section, added.note, section)
            elif section["kind"] == "view":
                keep(section, added.view, section, scope)
            else:
                keep(section, maker.make, section["kind"])


def _cover(scope: Scope, clearance: Clearance) -> dict[str, str]:
    through = eras.complete_through(scope.records)
    assert through
    return {
        "subtitle": f"{scope.noun.capitalize()}, {dates(scope.week)}",
        "data_date": f"{scope.records.capitalize()} complete through {day(through)}",
        "marking": RESTRICTED if clearance.restricted else "",
        "revisions": scope.agency.revisions,
    }


def write(edition: Edition, path: Path) -> None:
    """The ending chooses the format."""
    if path.suffix.lower() == ".xlsx":
        return _workbook(edition, path)
    said, parts = edition.cover, _parts(edition)
    document = pdf.Document(
        edition.title, edition.who, said["data_date"], parts, said["subtitle"], said["marking"], edition.reference
    )
    with files.whole(path) as draft:
        draft.write_bytes(pdf.render(document))
    return None


def _parts(edition: Edition) -> list[pdf.Block]:
    """What follows a note shares its page, which would otherwise be all but blank."""
    parts: list[pdf.Block] = []
    follows_note = False
    for section, kept in zip(edition.plan, edition.kept(), strict=True):
        for block in kept["blocks"]:
            part = blocks.for_pdf(block, edition.folder)
            parts.append(replace(part, new_page=False) if follows_note and isinstance(part, Heading) else part)
            follows_note = section["kind"] == "note"
    return parts


def _workbook(edition: Edition, path: Path) -> None:
    """Each sheet is a plain table, so that it sorts and pivots. What is said of them is on the last."""
    tables = [Table.from_json(sheet) for kept in edition.kept() for sheet in kept["sheets"]]
    agency, said = Agency.current(), edition.cover
    about = [edition.title, agency.name, phrases.INVENTED * agency.is_demo, said["subtitle"], said["data_date"]]
    rows = [("", text) for text in [*about, said["marking"] or sections.LEFT_OUT] if text]
    rows += [(table.title, note) for table in tables for note in table.notes]
    notes = pl.DataFrame(rows, ["sheet", "note"], orient="row")
    files.write_book([*((table.title, table.frame) for table in tables), ("About", notes)], path)
