"""However a table was saved it gives the same rows, and a broken one loses none unannounced. The data is invented."""

import csv
import gzip
import io
import zipfile
from datetime import date, datetime, time

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dmap.errors import Refusal
from dmap.imports.reading import ChooseSheet
from dmap.imports.reading.files import delimited, source

HEADER = "Case No,Occurred,Offense,Address,Longitude,Latitude\n"
BODY = (
    "24-001,2024-05-13 22:30,THEFT,12 PEÑA ST,-87.91,43.04\n"
    "24-002,2024-05-14 01:05,ROBBERY,14 OAK ST,-87.92,43.05\n"
    "24-003,2024-05-15 09:00,ARSON,16 OAK ST,-87.93,43.06\n"
)
CLEAN = HEADER + BODY


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm"}
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    sheet.write(r, c, cell, book.add_format({"num_format": formats.get(type(cell), "General")}))
    return out.getvalue()


GRID = list(csv.reader(io.StringIO(CLEAN)))
SAVINGS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Offence report\nPrinted,2024-06-01\n\n" + CLEAN,
    "padded title": "Offence report,,,,,\n,,,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "header repeated": CLEAN.replace("24-003", HEADER + "24-003"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "trailing commas": HEADER + BODY.replace("\n", ",\n"),
    "padded cells": CLEAN.replace(",", " , "),
    "typographic minus": CLEAN.replace("-87", "−87"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"May/a.csv": CLEAN, "readme.txt": "Notes", "__MACOSX/May/._a.csv": "x"}),
    "workbook": workbook(Notes=[["About this file"]], Data=[["Offences"], [], *GRID]),
    "zipped workbook": zipped(**{"a.xlsx": workbook(Data=GRID)}),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_rows(load, saving):
    clean, saved = load(CLEAN), load(SAVINGS[saving])
    assert clean["address"][0] == "12 PEÑA ST" and clean["lon"] == [-87.91, -87.92, -87.93]
    assert saved.rows.drop("row").equals(clean.rows.drop("row"))
    assert saved.rejected.is_empty()


def test_an_accent_far_into_a_file_is_decoded(load):
    text = HEADER + "24-002,2024-05-14 01:05,ROBBERY,14 OAK ST,-87.92,43.05\n" * 30_000 + BODY
    assert load(text.encode("cp1252"))["address"][-3] == "12 PEÑA ST"


@pytest.mark.parametrize("pack", [str, lambda text: workbook(Data=list(csv.reader(io.StringIO(text))))])
def test_rows_are_numbered_as_a_spreadsheet_shows_them(load, pack):
    assert load(pack("\nTitle\n\n" + CLEAN.replace("24-003", "\n24-003")))["row"] == [5, 6, 8]


def test_workbook_cells_keep_their_meaning(load):
    rows = [["Case No", "Date", "Time", "Parcel"], [240001, date(2024, 5, 13), time(22, 30), "0012003"]]
    loaded = load(workbook(Data=[*rows, [240002, date(2024, 5, 14), None, "0012004"]]))
    assert loaded["id"] == ["240001", "240002"] and loaded["parcel"] == ["0012003", "0012004"]
    assert loaded.local() == ["2024-05-13 22:30", "2024-05-14 00:00"] and loaded["precision"] == ["minute", "day"]


@pytest.mark.parametrize("content", [workbook(May=GRID, June=GRID[:2]), zipped(May=CLEAN, June=HEADER + BODY[:54])])
def test_a_second_table_is_never_passed_over(load, content):
    with pytest.raises(ChooseSheet, match="--sheet") as refusal:
        load(content)
    assert sorted(refusal.value.choices) == ["June", "May"]
    assert load(content, sheet="June")["id"] == ["24-001"]


def test_a_row_with_too_many_cells_is_rejected_with_them(load):
    loaded = load(CLEAN.replace("ROBBERY", "ROBBERY, ARMED"))
    assert loaded["id"] == ["24-001", "24-003"]
    ((row, reason, cells),) = loaded.rejected.rows()
    assert row == 3 and "7 cells" in reason and ",".join(cells).endswith("14 OAK ST,-87.92,43.05")


def test_an_inch_mark_is_text(load):
    assert load(CLEAN.replace("THEFT", 'THEFT OF 40" TV'))["codes"] == [['THEFT OF 40" TV'], ["ROBBERY"], ["ARSON"]]


@pytest.mark.parametrize("later", ["ARSON", 'ARSON"', '"ARSON"'])
def test_an_unclosed_quote_spoils_only_its_own_row(load, later):
    loaded = load(CLEAN.replace("THEFT", '"THEFT').replace("ARSON", later))
    assert loaded["id"] == ["24-002", "24-003"]
    assert "quotation mark" in loaded.rejected["reason"].item()


def test_a_file_cut_short_rejects_its_last_row(load):
    loaded = load(CLEAN[:-10])
    assert loaded["id"] == ["24-001", "24-002"] and "ends in the middle" in loaded.rejected["reason"].item()


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab ,"\n;é', max_size=8), min_size=1, max_size=12), st.integers(1, 200))
def test_cells_survive_wherever_the_blocks_are_cut(load, monkeypatch, notes, block_bytes):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    rows = [[f"{number} OAK ST", "53202", f"<{note}>", "x"] for number, note in enumerate(notes, 1)]
    out = io.StringIO()
    csv.writer(out).writerows([["address", "zip", "note", "last"], *rows])
    assert load(out.getvalue(), "table")["cells"] == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (HEADER, "no rows of data"),
        (b"%PDF-1.7 ...", "a PDF"),
        (b"<!doctype html><html>", "web page"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "old-style"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (workbook(Data=GRID)[:2000], "cut short"),
        (zipped(**{"photo.jpg": "x"}), "no table"),
        (gzip.compress(gzip.compress(gzip.compress(CLEAN.encode()))), "deep"),
        (b'{"type": "FeatureCollection", "features": [{"type": "Fea', "valid GeoJSON"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_not_a_table_is_refused_by_name(load, content, cause):
    with pytest.raises(Refusal, match=f"upload.csv.*{cause}"):
        load(content)


@pytest.mark.parametrize(
    ("limit", "value", "content", "cause"),
    [
        ("MAX_ROWS", 2, CLEAN, "limit of 2 rows"),
        ("MAX_BYTES", 100, CLEAN, "larger than the limit"),
        ("MAX_BYTES", 1000, gzip.compress(CLEAN.encode() * 50), "unpacks to more"),
        ("MAX_BYTES", 1000, zipped(**{"a.csv": CLEAN * 50}), "unpacks to more"),
        ("MAX_WORKBOOK_CELLS", 20, workbook(Data=GRID), "limit for a workbook"),
    ],
    ids=["rows", "bytes", "gzip", "zip", "cells"],
)
def test_limits_refuse(load, monkeypatch, limit, value, content, cause):
    monkeypatch.setattr(source, limit, value)
    with pytest.raises(Refusal, match=cause):
        load(content)


def test_a_table_for_geocoding_keeps_every_row_as_it_was(load):
    loaded = load("Who,Address,ZIP\nAl ,12 Oak St,2139\nBo,,\nCy,1 Elm St,02139-1234,late\n", "table")
    assert loaded["address"] == ["12 Oak St", None, "1 Elm St"] and loaded["zip"][0] == "02139"
    assert loaded["cells"][0] == ["Al ", "12 Oak St", "2139"]


def test_a_single_column_of_addresses_may_hold_commas(load):
    loaded = load("address\n12 Oak St, Springfield\n14 Oak St, Springfield\nOak St & 2nd Ave\n", "table")
    assert loaded["address"] == ["12 Oak St, Springfield", "14 Oak St, Springfield", "Oak St & 2nd Ave"]
