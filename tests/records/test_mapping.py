import csv
import re

import pytest

from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE, AuditEntry, Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.records import mapping
from dmap.records.models import Category, Code, Record
from dmap.records.selection import Selection
from tests.records.feeds import load, load_codes

AWKWARD = ["0110", "110", "10-22", "4E1", "1.10", "MAR 1", "TRUE", "-OTHER", "=1+1", "@HOME", 'SAID "GO", LEFT', "AÑO"]


def count(category, clearance=FULL_CLEARANCE):
    return Selection(category=(category,)).visible_to(clearance).count()


def everything():
    codes = Code.objects.values_list("source__name", "text", "category__name", "groups", "initiator", "reviewed")
    return sorted(codes), sorted(Category.objects.values_list("name", "groups"))


@pytest.fixture
def apply(db, dmap, tmp_path):
    def run(text):
        (tmp_path / "map.csv").write_text(text)
        return dmap("categories", "import", tmp_path / "map.csv")

    return run


def test_remapping_applies_to_history_and_is_audited(apply, tmp_path):
    load_codes(tmp_path, ["THEFT", "WIDGET CAPER", "WIDGET CAPER"])
    revision = Agency.current().data_revision
    assert apply("code,category\nwidget caper,theft\n") == "Codes: 1 changed.\n"
    assert (count("Theft"), count("property"), count("Other")) == (3, 3, 0)
    assert Agency.current().data_revision > revision
    assert "WIDGET CAPER: Other, citizen -> Theft, citizen" in AuditEntry.objects.get(action="map codes").typed.text


def test_restricting_a_code_or_its_category_hides_its_whole_case_and_lifting_shows_it(apply, tmp_path):
    load(
        tmp_path,
        {"start": ["2024-05-01 10:00"] * 3, "case": ["A1", "A1", "B2"], "category": ["ARSON", "THEFT", "THEFT"]},
    )
    visible = lambda: Record.objects.visible_to(Clearance()).count()  # noqa: E731
    apply("code,category,groups\nARSON,Arson,restricted\n")
    assert visible() == 1
    assert "No longer restricted: 1." in apply("code,category,groups\nARSON,Arson,\n")
    assert visible() == 3
    assert AuditEntry.objects.filter(action="lift restriction").count() == 1
    apply("kind,code,category,groups\ncategory,,Arson,property restricted\n")
    assert visible() == 1


def test_moving_a_sensitive_code_to_another_category_lifts_nothing(apply, tmp_path):
    load_codes(tmp_path, ["RAPE", "THEFT"])
    assert "Restricted among them: 1." in apply("code,category\nRAPE,Other\n")
    assert Record.objects.visible_to(Clearance()).count() == 1


def spreadsheet(cell):
    """What Excel does to a cell of a CSV file that it opens and saves."""
    rewritten = {"10-22": "22-Oct", "4E1": "4.00E+01", "MAR 1": "1-Mar", "=1+1": "2", "-OTHER": "#NAME?"}
    return f"{float(cell):g}" if re.fullmatch(r"[\d.]+", cell) else rewritten.get(cell, cell)


def test_a_round_trip_changes_nothing_even_through_a_spreadsheet(apply, dmap, tmp_path):
    load_codes(tmp_path, [*AWKWARD, "ROBBERY/GUN DV"], source="007")
    apply("kind,source,code,category,groups\ncategory,,,Copper,property\nincidents,007,110,Copper,\n")
    before = everything(), Agency.current().data_revision
    for name in ("out.xlsx", "out.csv"):
        dmap("categories", "export", tmp_path / name)
        assert dmap("categories", "import", tmp_path / name) == "No code was changed.\n"
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert not any(cell[:1] in ("=", "+", "-", "@") for row in rows for cell in row)
    with (tmp_path / "saved.csv").open("w", encoding="cp1252", newline="") as saved:
        csv.writer(saved, delimiter=";").writerows([spreadsheet(cell) for cell in row] for row in rows)
    assert dmap("categories", "import", tmp_path / "saved.csv") == "No code was changed.\n"
    assert (everything(), Agency.current().data_revision) == before


def test_an_export_sets_up_another_installation(apply, dmap, database_copy, tmp_path):
    load_codes(tmp_path, [*AWKWARD, "TRAFFIC STOP"], kind="calls")
    apply("kind,code,category,groups\ncalls,110,Copper,weapons\ncategory,,Copper,property\ncategory,,Fraud,\n")
    dmap("categories", "export", tmp_path / "out.csv")
    expected = everything()
    with database_copy("dmap"):
        assert 'Added the source of calls "calls"' in dmap("categories", "import", tmp_path / "out.csv")
        assert everything() == expected


def test_a_code_mapped_ahead_is_used_when_it_arrives(apply, tmp_path):
    apply("kind,source,code,category,groups\nincidents,incidents,5A,Burglary,\n")
    load_codes(tmp_path, ["5A", "5B"])
    assert count("Burglary", Clearance()) == Record.objects.visible_to(Clearance()).count() == 1


def test_an_edited_row_counts_as_reviewed_and_the_others_do_not(apply, tmp_path):
    load_codes(tmp_path, ["THEFT", "ARSON"])
    apply("code,category,reviewed\nTHEFT,Fraud,no\nARSON,Arson,no\n")
    assert dict(Code.objects.values_list("text", "reviewed")) == {"THEFT": True, "ARSON": False}


def test_a_bad_row_is_named_and_nothing_is_applied(apply, tmp_path):
    load_codes(tmp_path, ["THEFT", "ARSON"])
    load_codes(tmp_path, ["ALARM"], kind="calls")
    before = everything()
    good = (
        "kind,source,code,category,groups,initiator\ncategory,,,Copper,,\ncalls,new,X RAY,Copper,,\n,,THEFT,Fraud,,\n"
    )
    for row, message in {
        ",,ARSON,Burglry,,": '"Burglry" is not a category. Write "Burglary"',
        ",,ARSON,Arson,violant,": '"violant" is not a group',
        ",,ARSON,Arson,,police": '"police" is not an initiator',
        ",,ARSON,,,": "The category is empty",
        ",,,Arson,,": "The code is empty",
        "crimes,,ARSON,Arson,,": '"crimes" is not a kind',
        ",,UNSEEN,Arson,,": 'No one source fits "UNSEEN"',
        ",,theft,Arson,,": 'Row 4 maps "theft" in another way',
        ",,ARSON,Arson,,,extra,cells": "",
    }.items():
        with pytest.raises(Refusal, match=f"Row 5: {message}.*Nothing was changed"):
            apply(f"{good}{row}\n")
    for header, message in {
        "code,name": 'no column named "category"',
        "code,category,gruops": 'Name it "groups"',
    }.items():
        with pytest.raises(Refusal, match=message):
            apply(f"{header}\nTHEFT,Fraud{',x' * (header.count(',') - 1)}\n")
    assert everything() == before


def test_own_categories_are_renamed_and_standard_ones_are_not(apply, tmp_path):
    load_codes(tmp_path, ["WIRE"])
    apply("kind,code,category,groups\ncategory,,Copper,property\n,WIRE,Copper,\n")

    def rename(old, new):
        with mapping.editing():
            mapping.save_category(Category.objects.get(name=old), new, ["property"], Actor.system())

    rename("Copper", "Metal theft")
    assert count("metal theft") == 1
    for old, new in (
        ("Metal theft", "BURGLARY"),
        ("Metal theft", "Violent"),
        ("Metal theft", " "),
        ("Theft", "Larceny"),
    ):
        with pytest.raises(Refusal):
            rename(old, new)
    with pytest.raises(Refusal, match="still has codes"), mapping.editing():
        mapping.remove_category(Category.objects.get(name="Metal theft"), Actor.system())
