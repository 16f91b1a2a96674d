"""The workbench judges a change by area as the pack does. The town's rise in district 2 is planted."""

import io
from datetime import date

import polars as pl
import pytest
from django.http import QueryDict

from dmap.accounts.models import Clearance
from dmap.maps import described
from dmap.records import eras
from dmap.records.models import Coverage
from dmap.reports.weekly import tally
from dmap.reports.weekly.scope import Scope
from tests.maps.asking import ask, download, marks, shading, words
from tests.records.feeds import load, steady

CHANGE = {"layer": "districts", "measure": "change", "last": "7d", "to": "2024-06-30"}


def verdicts(answer):
    return {name: value.partition(", ")[2] for name, value in shading(answer).items()}


def test_the_tooltip_table_note_and_file_say_which_area_changed_beyond_chance(town, client_as):
    client = client_as("analyst")
    answer = ask(client, **CHANGE)
    assert verdicts(answer) == {"1": "within chance", "2": "beyond chance"}
    assert {mark["text"] for mark in marks(answer, 1)} == {"1", "▲ 2"}
    assert f"Changed beyond chance: 2 ({shading(answer)['2'].split(',')[0]}). No other" in answer["summary"]
    assert words(ask(client, "table", **CHANGE)).count("beyond chance") == 1

    scope = Scope.of({}, Clearance(), date(2024, 6, 30))
    pack = tally.of(scope, scope.areas)
    p_values = pack.compared[0].baselines["before"].contrast.p_value[[cell.row for cell in pack.totals()[1:]]]
    figures = pl.read_csv(io.BytesIO(download(client, "figures", "csv", **CHANGE))).sort("area")
    assert figures["p_value"][0] == pytest.approx(p_values[0], abs=0.03)  # dispersion is pooled over other cells
    assert "not tested" in ask(client, compare="2024-06-20", **CHANGE)["summary"]


def test_steady_weeks_are_seldom_flagged(town):
    mondays = pl.date_range(date(2023, 1, 2), date(2024, 5, 27), "3w", eager=True)
    queries = [QueryDict(f"layer=districts&measure=change&last=7d&to={day}") for day in mondays]
    quiet = ["No area changed beyond chance." in described.describe(query, Clearance()).notes for query in queries]
    assert len(quiet) == 25 and sum(quiet) >= 22  # at 5%, four or more of 25 come once in 30 towns


def test_a_source_that_stops_beside_another_is_no_fall(town, client_as, tmp_path):
    load(tmp_path, {"start": steady("2024-03-01", "2024-06-24", 5)}, source="Transit")
    client = client_as("officer")
    answer = ask(client, **CHANGE)
    assert set(shading(answer).values()) == {"No data"} and "The same sources do not cover" in answer["summary"]
    assert verdicts(ask(client, source="incidents", **CHANGE))["2"] == "beyond chance"


def test_a_half_loaded_month_or_a_thinning_feed_is_no_fall(town, client_as, monkeypatch):
    client = client_as("officer")
    monkeypatch.setattr(eras, "thins_out", lambda *_: True)
    assert verdicts(ask(client, category="Arson", **CHANGE | {"last": "14d"}))["1"] == "may be late reports"
    Coverage.objects.filter(month="2024-06-01").update(state="drop")
    assert set(shading(ask(client, **CHANGE)).values()) == {"No data"}
