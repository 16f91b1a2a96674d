"""What a section holds, and how it is kept. The page and the PDF paint the same kept blocks."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from PIL import Image

from dmap.outputs import drawing, files, pdf
from dmap.outputs.kinds import KINDS, Chart, Grid, Table, kind_of
from dmap.outputs.maps import Map
from dmap.outputs.pdf import Bullets, Figures, Heading, Paragraph


@dataclass(frozen=True)
class Rows(pdf.Rows):
    """With what only a page can show."""

    links: Sequence[tuple[int, int, str]] = ()  # a row, a column and a path on this site
    said: Sequence[tuple[int, int, str]] = ()  # a cell in full, on hover and read aloud


@dataclass(frozen=True)
class Picture(pdf.Picture):
    link: str = ""  # to the same view of today's data


Block = Heading | Paragraph | Bullets | Figures | pdf.Rows | Picture
_PLAIN: dict[str, Any] = {kind.__name__.lower(): kind for kind in (Heading, Paragraph, Bullets, Figures, pdf.Rows)}


@dataclass
class Content:
    blocks: list[Block] = field(default_factory=list)
    sheets: list[Table] = field(default_factory=list)  # for the workbook
    about: dict[str, str] = field(default_factory=dict)


def keep(
    content: Content, folder: Path, key: str, draws: bool = True, progress: Callable[[float], object] = float
) -> None:
    """The section exists once its JSON does, which is written last."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    blocks = []
    for number, block in enumerate(content.blocks):
        if not isinstance(block, Picture):
            blocks.append(vars(block) | {"kind": type(block).__name__.lower()})
        elif draws:
            progress(number / len(content.blocks))
            name, output = f"{key}-{number}.png", block.output
            (folder / name).write_bytes(drawing.png(output))
            kept: dict[str, Any] = {
                "kind": "picture",
                "file": name,
                "title": output.title,
                "height": block.height,
                "link": block.link,
            }
            with Image.open(folder / name) as picture:
                kept["size"] = picture.size
            painted = None if isinstance(output, Map) else [kind_of(output), output.to_json()]
            blocks.append(kept | {"notes": list(output.notes), "painted": painted})
    with files.whole(folder / f"{key}.json") as draft:
        sheets = [sheet.to_json() for sheet in content.sheets]
        draft.write_text(json.dumps({"blocks": blocks, "sheets": sheets, "about": content.about}))


def is_kept(folder: Path, key: str) -> bool:
    return (folder / f"{key}.json").exists()


def discard(folder: Path, key: str) -> None:
    for path in folder.glob(f"{key}[-.]*"):
        path.unlink(missing_ok=True)


def kept(folder: Path, key: str) -> dict[str, Any]:
    return json.loads((folder / f"{key}.json").read_text())


def for_pdf(block: dict[str, Any], folder: Path) -> pdf.Block:
    if block["kind"] == "picture":
        return pdf.Image(folder / block["file"], block["title"], block["height"])
    kind = _PLAIN[block["kind"]]
    return kind(**{one.name: block[one.name] for one in fields(kind) if one.name in block})


def for_page(block: dict[str, Any]) -> dict[str, Any]:
    """A chart is painted afresh, so that it suits a phone and the dark theme. A map is its kept picture."""
    if block.get("painted"):
        output = KINDS[block["painted"][0]].from_json(block["painted"][1])
        assert isinstance(output, Chart | Grid)
        return block | {"output": output}
    if block["kind"] != "rows":
        return block
    spans = [span for _, span in block["over"]]
    starts = {sum(spans[:at]) for at in range(1, len(spans))}
    looks = [
        ("number " if column in block["right"] else "") + ("starts " if column in starts else "")
        for column in range(len(block["headings"]))
    ]
    cells = [[{"text": text, "look": look} for text, look in zip(row, looks, strict=True)] for row in block["rows"]]
    for tint in ("rises", "falls"):
        for row, column in block[tint]:
            cells[row][column]["look"] += tint
    for extra in ("links", "said"):
        for row, column, text in block.get(extra, ()):
            cells[row][column][extra] = text
    rows = [(at in block["strong"], row) for at, row in enumerate(cells)]
    return block | {"columns": list(zip(block["headings"], looks, strict=True)), "cells": rows}
