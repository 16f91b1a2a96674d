"""A document as plain data, set as a PDF by Typst.

    pdf.render(pdf.Document("Title", author="ann", data_date="Complete through 1 May 2026", blocks=[
        pdf.Heading("Summary"), "A paragraph.", pdf.Pairs([("Owner", "...")]), a_map, a_chart, a_table,
    ]))

All text reaches `document.typ` as JSON, where it is a string and never markup. The template imports no package.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from django.conf import settings
from django.utils import timezone

from dmap import __version__
from dmap.agency.filters import local
from dmap.agency.models import Agency
from dmap.outputs import drawing, scales
from dmap.outputs.kinds import Chart, Findings, Grid, Output, Table
from dmap.outputs.maps import Map
from dmap.phrases import INVENTED as INVENTED
from dmap.phrases import day as day

if TYPE_CHECKING:
    import typst

SHORT_CELL = 22  # characters: a column of cells no longer than this is never wrapped
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNBROKEN = re.compile(r"\S{28}(?=\S)")


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    """A bare string is a plain one. A `finding` and a `warning` are boxed; a `note` is small."""

    text: str
    look: Literal["plain", "finding", "warning", "note"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Pairs:
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Rows:
    """A table of cells that are already text. Its headings repeat on each page."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    right: Sequence[int] = ()  # the columns of figures
    strong: Sequence[int] = ()  # the rows in bold
    notes: Sequence[str] = ()
    over: Sequence[tuple[str, int]] = ()  # a row above the headings: each text, and how many columns it spans
    rises: Sequence[Sequence[int]] = ()  # the row and column of each cell to tint as a rise
    falls: Sequence[Sequence[int]] = ()


@dataclass(frozen=True)
class Figures:
    """A few large numbers side by side."""

    items: Sequence[tuple[str, str, str]]  # what it is, the number, and a line under it


@dataclass(frozen=True)
class Image:
    """A picture that is already drawn."""

    path: Path
    alt: str
    height: float = 0.8


@dataclass(frozen=True)
class Picture:
    """A map, chart or grid no taller than this share of a page's text."""

    output: Map | Chart | Grid
    height: float = 0.8


Block = str | Heading | Paragraph | Bullets | Pairs | Rows | Figures | Image | Picture | Findings | Output


@dataclass(frozen=True)
class Document:
    title: str
    author: str
    data_date: str  # in words, such as "Calls complete through 1 May 2026"
    blocks: Sequence[Block]
    subtitle: str = ""
    marking: str = ""  # at the head of every page, such as "Includes restricted records"
    reference: str = ""  # at the foot of every page, such as "Run 12"


def render(document: Document, agency: Agency | None = None) -> bytes:
    """On Letter paper for an agency that measures in feet, and otherwise on A4."""
    import typst

    agency = agency or Agency.current()
    with tempfile.TemporaryDirectory(prefix="dmap-pdf-", dir=settings.SCRATCH) as name:
        folder = Path(name)
        data = vars(document) | {
            "blocks": [part for block in document.blocks for part in _parts(block, folder)],
            "agency": agency.name,
            "invented": INVENTED if agency.is_demo else "",
            "made": local(timezone.now(), agency),
            "version": __version__,
            "paper": "us-letter" if agency.units == Agency.Units.FEET else "a4",
        }
        (folder / "document.json").write_text(json.dumps(_printable(data)))
        template = str(shutil.copy(Path(__file__).with_name("document.typ"), folder))
        return typst.compile(template, root=name, font_paths=_fonts(), ignore_system_fonts=True)


def rows_of(table: Table) -> Rows:
    headings = scales.headings(table)
    right = [place for place, kind in enumerate(table.frame.dtypes) if kind.is_numeric()]
    rows = [
        [day(value) if isinstance(value, date) else scales.cell_text(value) for value in row]
        for row in table.frame.iter_rows()
    ]
    return Rows(headings, rows, table.title, right, notes=table.notes)


def _parts(block: Block, folder: Path) -> list[dict[str, Any]]:
    """A block as the template reads it. Pictures are written to the folder."""
    match block:
        case str():
            return _parts(Paragraph(block), folder)
        case Table():
            return _parts(rows_of(block), folder)
        case Map() | Chart() | Grid():
            return _parts(Picture(block), folder)
        case Findings():
            looks = [*block.says, *(Paragraph(text, "warning") for text in block.cautions)]
            notes = [Paragraph(text, "note") for text in block.left_out]
            return [part for one in (*looks, *notes) for part in _parts(one, folder)]  # type: ignore[arg-type]
        case Picture():
            path = folder / f"{len(list(folder.iterdir()))}.png"
            path.write_bytes(drawing.png(block.output))
            return [{"kind": "picture", "file": path.name, "alt": block.output.title, "height": block.height}]
        case Image():
            path = Path(shutil.copy(block.path, folder / f"{len(list(folder.iterdir()))}{block.path.suffix}"))
            return [{"kind": "picture", "file": path.name, "alt": block.alt, "height": block.height}]
        case Rows():
            return [vars(block) | {"kind": "rows", "shares": _shares(block)}]
    return [vars(block) | {"kind": type(block).__name__.lower()}]


def _shares(table: Rows) -> list[float]:
    """Each column's share of the width that the short columns, whose share is 0, leave over."""
    longest = [
        max((len(line) for row in table.rows for line in row[place].split("\n")), default=0)
        for place in range(len(table.headings))
    ]
    shares = [min(length, 80) ** 0.7 if length > SHORT_CELL else 0.0 for length in longest]
    if not any(shares):
        shares[max(range(len(longest)), key=lambda place: (place not in table.right, longest[place]))] = 1.0
    return shares


def _printable(value: Any) -> Any:
    """Without control characters, and with a place to break in any word that would run out of its column."""
    match value:
        case str():
            return _UNBROKEN.sub("\\g<0>\u200b", _UNPRINTABLE.sub(" ", value))
        case dict():
            return {key: _printable(item) for key, item in value.items()}
        case list() | tuple() | range():
            return [_printable(item) for item in value]
    return value


@cache
def _fonts() -> "typst.Fonts":
    """Typst's own, and matplotlib's for the scripts that they lack, so that every machine sets the same pages."""
    import typst

    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    return typst.Fonts(False, True, [str(Path(matplotlib.origin).with_name("mpl-data") / "fonts" / "ttf")])
