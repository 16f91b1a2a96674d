"""The geocoder's targets on real data. The truth is each publisher's own coordinates, which the geocoder never sees."""

import pytest

from geocoding import Gazetteer, home_towns
from tests.benchmarks import geocoding_data as data


@pytest.fixture(scope="module")
def milwaukee():
    return Gazetteer.build(data.milwaukee())


def score(gazetteer, rows):
    return data.score(rows, [(match.x, match.y) for match in gazetteer.geocode_many(rows["text"])])


def test_milwaukee_incidents(milwaukee):
    scored = score(milwaukee, data.milwaukee_incidents())
    assert scored["right"] >= 98.4
    assert scored["far"] <= 0.3


def test_milwaukee_incidents_from_ranges_alone():
    assert score(Gazetteer.build(data.milwaukee(points=False)), data.milwaukee_incidents())["right"] >= 94


def test_milwaukee_calls(milwaukee):
    calls = data.milwaukee_calls()
    towns = home_towns(calls, milwaukee)
    assert towns == ["MKE", "WI"]  # the file's other suffixes are suburbs
    assert data.percent_located(milwaukee.with_towns(towns), calls) >= 99


def test_the_short_cut_changes_no_answer(milwaukee):
    texts = data.milwaukee_incidents()["text"].unique()
    assert milwaukee.geocode_many(texts) == milwaukee.geocode_many(" " + texts)  # the space bypasses the short cut


def test_pittsburgh_is_not_found_in_milwaukee(milwaukee):
    assert data.percent_located(milwaukee, data.pittsburgh_addresses()) < 2


def test_cambridge_crashes():
    assert score(Gazetteer.build(data.cambridge()), data.cambridge_crashes())["right"] >= 96
