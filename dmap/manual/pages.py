"""The manual's files, and Markdown as HTML."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from django.conf import settings

SHELVES = {"guides": "Guides", ".": "Reference", "methods": "Methods"}


@dataclass(frozen=True)
class Page:
    title: str
    html: str


@cache
def files() -> dict[str, Path]:
    """Each by its path in `docs/`, which is also its address, so that links work the same here and in a checkout."""
    folder = settings.MANUAL
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


@cache
def page(name: str) -> Page:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("js-default")  # has tables, and leaves HTML as text
    tokens = markdown.parse(files()[name].read_text(encoding="utf-8"))
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", re.sub(r"[^\w -]", "", following.content.lower()).replace(" ", "-"))
        elif token.type in ("th_open", "td_open") and token.attrs.pop("style", None) == "text-align:right":
            token.attrSet("class", "number")
    html = markdown.renderer.render(tokens, markdown.options, {})
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>').replace("</table>", "</table></div>")
    return Page(_title(name), html.replace("<pre>", '<pre tabindex="0">'))


@cache
def contents() -> dict[str, list[tuple[str, str]]]:
    """The title and name of every page, by shelf."""
    names = [name for name in files() if name.endswith(".md")]
    return {
        shelf: sorted((_title(name), name) for name in names if Path(name).parent == Path(folder))
        for folder, shelf in SHELVES.items()
    }


def _title(name: str) -> str:
    return files()[name].read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
