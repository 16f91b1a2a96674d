"""Expected categories follow the NIBRS definitions; the wordings are written in the styles of many agencies."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmap.demo.city.kinds import KINDS, SEX_OFFENSES
from dmap.records import vocabulary
from dmap.records.models import Category, Code
from dmap.records.wording import CATEGORIES, suggest
from tests.reference_data import reference

MEANINGS = {
    "Burglary": ["BURGLARY/BREAKING AND ENTERING", "B&E", "Break and Enter Commercial", "ENTRY", "BURG RES", "220"],
    "Theft": ["LARC-SHOPLIFT UNDER $500", "LARCENY-NON VEHICLE", "23C", "Theft of Bicycle"],
    "Theft from vehicle": ["THEFT F/AUTO", "BURGLARY - VEHICLE", "LockedVehicle", "LARCENY-MTR VEH PARTS", "23F"],
    "Motor vehicle theft": ["VehicleTheft", "AUTO THEFT", "VEHICLE - STOLEN", "UUMV", "Theft of Vehicle"],
    "Robbery": ["ROBBERY-HIGHWAY/FIREARM USED", "CARJACKING", "ROBBERY,BEGIN AS SHOPLIFTING"],
    "Aggravated assault": ["AGG.ASSAULT-KNIFE", "ASSLT-AGGRV", "ASSAULT W/DANGEROUS WEAPON", "ATTEMPTED MURDER", "13A"],
    "Simple assault": ["BATTERY - SIMPLE ASSAULT", "Other Assaults", "ASSAULT/BATTERY MISD.", "ASSAULT NO WEAPON"],
    "Unspecified assault": ["AssaultOffense", "BATTERY DV"],
    "Homicide": ["MURDER/NONNEGLIGENT MANSLAUGHTER", "09A"],
    "Vandalism": ["CriminalDamage", "594(A)(B) PC CRIM MISCHIEF", "DESTRUCTION OF PROPERTY"],
    "Drugs": ["DRUGS-OBTAIN BY FRAUD", "POSS CNTL SUB", "Narcotic / Drug Law Violations"],
    "Fraud": ["IDENTITY THEFT", "WIRE FRAUD", "BAD CHECKS", "WELFARE FRAUD"],
    "Alarm": ["HOLDUP ALARM", "BURG/AUD RESI", "BURGLAR ALARM"],
    "Shots fired": ["SHOTSPOTTER", "SHOTS FIRED", "WEAPONS-CITY VIOL/DISCHRGING IN CITY"],
    "Medical": ["DEAD ON ENTRY", "INJ PERSON/SICK"],
    "Traffic crash": ["ACC PDO", "ACCIDENT PROPERTY DAMAGE", "HIT & RUN"],
    "Impaired driving": ["DUI-ALCOHOL/DRUGS", "DRIVING UNDER THE INFLUENCE"],
}


@pytest.mark.parametrize("is_call", [False, True])
def test_wordings_abbreviations_flag_names_and_codes_give_their_category(is_call):
    expected = {text: category for category, texts in MEANINGS.items() for text in texts}
    assert {text: suggest(text, is_call).category for text in expected} == expected


@pytest.mark.parametrize(
    "text",
    [
        *("RAPE, FORCIBLE", "SexOffense", "SEXASSLT", "CSC 1ST", "IND EXPOSURE", "sex_abuse", "11A", "36B Statutory"),
        *("Violence and sexual offences", "PEEPING TOM", "HUMAN TRAFFICKING", "FAIL TO REGISTER", "Violación"),
        *("TRBL W/JUV", "SIMPLE ASSAULT-CHLD", "MISSING JUVENILE", "RUNAWAY", "POSSESSION BY A MINOR", "TRUANT"),
        *("ASSAULT AGE 16 AND UNDR", "CURFEW", "ROBBERY OF A MINOR", "THEFT " * 200 + "CHILD", "CHILDABUSE"),
        *("4E", "1359", ".", "220", "261(A)(2) PC", "261 IN PROGRESS", "SIGNAL 44", "288 FELONY REPORT", "強姦", ""),
    ],
)
def test_sensitive_or_unreadable_wording_is_restricted_on_the_code_itself(text):
    assert "restricted" in suggest(text, True).groups
    assert "restricted" in suggest(text, False).groups


def test_plainly_harmless_wording_is_not_restricted():
    harmless = ["MINOR ACCIDENT", "CRASH - MINOR INJURY", "KIDNAPPING", "ESSEX DETAIL", "GRAPE ST CHECK", "LITTERING"]
    harmless += [
        "LARCENY UNDER $150",
        "DUI",
        "13B",
        "DRUG TRAFFICKING",
        "11B - BURG OF BUS",
        "911 HANG UP",
        "40 - OTHER OFFENSES NOT LISTED",
    ]
    guesses = {text: suggest(text, True) for text in harmless}
    assert [text for text, of in guesses.items() if "restricted" in [*of.groups, *CATEGORIES[of.category]]] == []


def test_groups_beside_the_categorys():
    assert suggest("BATTERY CUT-DV", True).groups == ["weapons", "domestic"]
    assert suggest("ROBBERY/GUN", False).groups == ["weapons"]
    assert suggest("ROBBERY STRONG ARMED", False).groups == []
    assert suggest("THREATS - NO WEAPON", False).groups == []
    assert suggest("ASSAULT NON-DOMESTIC", False).groups == []


def test_a_call_is_a_citizens_unless_it_names_police_work():
    citizens = ["CHECK WELFARE", "WELFARE CHECK", "CHECK AREA", "ASSAULT BY PRISONER", "WALK IN", "INVESTIGATION"]
    assert {suggest(text, True).initiator for text in citizens} == {"citizen"}
    assert suggest("FOLLOW UP", True).initiator == "officer"
    assert suggest("TRAFFIC STOP", False).initiator == "citizen"


def test_the_demos_planted_initiators_and_sex_offences_are_found():
    assert {kind.call: suggest(kind.call, True).initiator for kind in KINDS} == {k.call: k.initiator for k in KINDS}
    guesses = {kind.offense: suggest(kind.offense, False) for kind in KINDS if kind.offense}
    assert {text for text, guess in guesses.items() if "restricted" in guess.groups} == set(SEX_OFFENSES)
    assert "Other" not in {guess.category for guess in guesses.values()}


def test_about_half_of_milwaukees_calls_are_the_polices_own():
    calls = pl.read_csv(reference("milwaukee/calls_for_service_2018_2019.csv.gz"), infer_schema=False)
    types = calls.unique("Call Number", keep="last")["Nature of Call"].drop_nulls().value_counts()
    guesses = [(suggest(text, True), count / types["count"].sum()) for text, count in types.iter_rows()]
    assert 0.45 < sum(share for guess, share in guesses if guess.initiator != "citizen") < 0.56
    assert sum(share for guess, share in guesses if guess.category == "Other") < 0.01


def test_every_rule_names_a_category():
    rules = [*vocabulary.DECISIVE, *vocabulary.LEADING, *vocabulary.DUTIES, *vocabulary.WEAK]
    rules += [rule for narrower in vocabulary.NARROWER.values() for rule in narrower]
    assert {name for name, _ in rules} | set(vocabulary.NIBRS.values()) == set(CATEGORIES)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(max_size=60), st.booleans())
def test_any_text_gets_a_valid_suggestion_and_no_text_hides_a_rape(text, is_call):
    guess = suggest(text, is_call)
    assert guess.category in CATEGORIES
    assert set(guess.groups) <= set(Category.GROUPS)
    assert guess.initiator in Code.Initiator.values
    assert "restricted" in suggest(f"{text} RAPE", is_call).groups
