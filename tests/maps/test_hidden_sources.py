"""A source, a code or a kept column that only restricted records have is named to nobody without the clearance."""

from dmap.accounts.models import Clearance
from dmap.records import categories, export
from dmap.records.models import Source
from dmap.records.seen import source_said
from dmap.records.selection import Selection
from tests.maps.asking import ask

JUVENILE = """id,when,offence,lon,lat,juvenile,School
J1,2024-06-15 10:00,Embezzlement of lunch money,-87.995,43.0,Y,Elm Middle
"""


def test_they_are_answered_as_ones_that_do_not_exist(hamlet, client_as, dmap, tmp_path):
    officer, cleared = client_as("officer"), client_as("officer", sees_restricted=True)
    guesses = ({"source": "youth unit"}, {"where": "School:Elm Middle"}, {"category": "Embezzlement of lunch money"})

    def all_that_is_told():
        table, _ = export.page(Selection(), Clearance(), 0, 100)
        refusals = [ask(officer, status=400, **guess) for guess in guesses]
        offered = ask(officer, "options"), ask(officer)["filters"]["categories"], categories.choices(Clearance())
        return table.columns, refusals, offered

    before = all_that_is_told()
    (tmp_path / "youth.csv").write_text(JUVENILE)
    columns = (f"--column={pair}" for pair in ("id=id", "start=when", "category=offence", "restricted=juvenile"))
    dmap("import", "incidents", tmp_path / "youth.csv", "--source", "Youth unit", "--keep", "School", *columns)
    assert all_that_is_told() == before
    assert source_said(Source.objects.get(name="Youth unit"), "incidents") == "Another source"

    offered = ask(cleared, "options")
    assert "Youth unit" in offered["source"][""] and "School" in offered["kept"]
    assert all(len(ask(cleared, **guess)["map"]["layers"][0]["marks"]) == 1 for guess in guesses)
