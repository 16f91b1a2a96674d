"""The text in each kind of answer, as the program that opens it would take it. Each reader fails on what would run."""

import csv
import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing
from html.parser import HTMLParser
from urllib.parse import unquote_plus

import polars as pl

from tests.reports.town import words

_FRAGMENT = re.compile(r"</(?:div|p|li|td|h\d|a|span)>")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        assert not re.findall(r"""(?i)(?:<img src=x|zq\w\w"['&]).{0,80}""", html)
        self.texts, self.links, self._is_json = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self._is_json = ("type", "application/json") in attributes
        for name, value in attributes:
            if name in ("href", "src", "hx-get"):
                self.links.append(value)
            else:
                self._take(value or "", (value or "").startswith(("{", "[")))

    def handle_data(self, data):
        self._take(data, self._is_json and data.strip())

    def _take(self, text, is_json):
        found = strings(json.loads(text)) if is_json else [text]
        self.texts += map(_unquoted, found)


def _unquoted(text):
    return unquote_plus(text) if re.search(r"(?i)zq\w\w%22", text) else text


def strings(value):
    if isinstance(value, dict):
        value = [*value.items()]
    if isinstance(value, list | tuple):
        return [text for one in value for text in strings(one)]
    return [value] if isinstance(value, str) else []


def from_json(content):
    """Some answers carry a part of a page, which the script puts in place as HTML."""
    texts, links = [], []
    for text in strings(json.loads(content)):
        if _FRAGMENT.search(text):
            page = Page(text)
            texts += page.texts
            links += page.links
        elif text.startswith("/") and "{" not in text:
            links.append(text)
        else:
            texts.append(_unquoted(text))
    return texts, links


def _from_csv(content):
    cells = [cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")) for cell in row]
    assert not [cell for cell in cells if re.match(r"\s*([=+@]|-[^\d.])", cell)]
    return cells


def _from_workbook(content):
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        assert not any(re.search(rb"<(f|hyperlink)[ >]", book.read(name)) for name in book.namelist())
    sheets = pl.read_excel(content, sheet_id=0, has_header=False, infer_schema_length=0, raise_if_empty=False)
    return [cell for sheet in sheets.values() for row in sheet.rows() for cell in row if cell]


def _from_geopackage(content):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content)
        [[table]] = database.execute("SELECT table_name FROM gpkg_contents")
        rows = database.execute(f"SELECT * FROM {table}")
        return strings([rows.description, rows.fetchall()])


def read(content, content_type):
    """(format, texts, links). A picture's text is taken as it is drawn; see `conftest.drawn`."""
    if content_type.startswith("text/html"):
        page = Page(content.decode())
        return "html", page.texts, page.links
    if content.startswith(b"%PDF"):
        return "pdf", [words(content)], []
    if content.startswith(b"\x89PNG"):
        return "png", [], []
    if content.startswith(b"PK"):
        return "xlsx", _from_workbook(content), []
    if content.startswith(b"SQLite"):
        return "gpkg", _from_geopackage(content), []
    if content.startswith((b"{", b"[")):
        return "json", *from_json(content)
    return "csv", _from_csv(content), []
