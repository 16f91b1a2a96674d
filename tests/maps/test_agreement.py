"""One Selection has one count. The map sums cached arrays and the export reads the database: each checks the other."""

import html
import io
import random
import re
from datetime import date, timedelta

import polars as pl
import pytest
from django.http import QueryDict

from dmap.geobase.models import Area, Jurisdiction, Street
from dmap.maps import listing
from dmap.maps.choices import Choice
from dmap.records import export
from dmap.records.weighing import WeighingForm
from tests.maps.asking import ask, download


def any_query(dice):
    west, south, east, north = Jurisdiction.bounds()
    lon, lat = dice.uniform(west, east), dice.uniform(south, north)
    areas = [":".join(one) for one in Area.objects.order_by("id").values_list("layer__name", "name")]
    first = date(2023, 1, 1) + timedelta(dice.randrange(900))
    filters = {
        "category": ["violent", "property", "Burglary", "restricted"],
        "hours": ["22-4", "9-17"],
        "weekdays": ["Fri-Sun", "Tue"],
        "weigh": ["aoristic"],
        "area": areas,
        "within": [
            f"900m of POINT({lon} {lat})",
            f"400m of {Street.objects.order_by('id')[dice.randrange(50)].name}",
            f"POLYGON(({west} {south},{east} {south},{lon} {north},{west} {south}))",
        ],
        "initiator": ["citizen", "citizen,officer"],
        "match": ["address,supplied", "none,intersection"],
    }
    query = {
        key: dice.choice(values) for key, values in filters.items() if dice.random() < 0.2 + 0.3 * (key == "weigh")
    }
    dates = dice.choice(
        [{"last": "1y"}, {"last": "all"}, {"last": "ytd"}, {"from": first, "to": first + timedelta(200)}]
    )
    return query | dates | {"records": dice.choice(["calls", "incidents"])}


def number(text):
    return float(re.match(r"[\d,.]+", text)[0].replace(",", ""))


def test_map_table_and_export_give_the_same_count(demo, client_as, tmp_path):
    dice, nonempty, weighed = random.Random(6), 0, 0
    clients = [client_as("analyst"), client_as("analyst", sees_restricted=True)]
    west, south, east, north = Jurisdiction.bounds()
    view = {"box": f"{west - 0.1},{south - 0.1},{east + 0.1},{north + 0.1}", "zoom": "13"}
    for turn in range(30):
        client, query = dice.choice(clients), any_query(dice)
        show = ("pins", "categories", "areas", "grid", "streets")[turn % 5]
        query |= {"show": show}
        answer = ask(client, **query | view)

        form = QueryDict(mutable=True)
        for key, value in re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', answer["summary"]):
            form.appendlist(key, html.unescape(value))
        export.write(WeighingForm.read(form, client.user.clearance), client.user.clearance, tmp_path / "a.csv", float)
        rows = pl.read_csv(tmp_path / "a.csv", infer_schema=False)
        counts = rows["count"].cast(float) * (rows["share"].cast(float) if "share" in rows else 1)
        expected = pytest.approx(counts.sum(), rel=0.005 * ("share" in rows))  # weighed counts are rounded for people

        assert number(re.search('id="total">(.*?)<', answer["summary"])[1]) == expected, query
        assert number(re.search("<caption>(.*?)<", ask(client, "records", rows=1, **query)["html"])[1]) == expected
        figures, dates = (
            pl.read_csv(io.BytesIO(download(client, what, "csv", **query))) for what in ("figures", "dates")
        )
        drawn = [mark["value"] for mark in answer["map"]["layers"][0]["marks"] if mark["value"] != "No data"]
        left_out = re.findall(
            r"<li>(?:Left out: )?([\d,]+) of [^<]*(?:not shown|, outside|, at|, over)", answer["summary"]
        )
        slack = 2 * ("share" in rows)
        assert sum(map(number, drawn + left_out)) == pytest.approx(counts.sum(), abs=slack), query
        in_figures = figures["count"].cast(float).sum() + (show not in ("pins", "categories")) * sum(
            map(number, left_out)
        )
        assert in_figures == pytest.approx(counts.sum(), abs=slack), query
        if "from" in query or query["last"] != "all":  # all dates takes in the days that are still being reported
            assert dates["count"].sum() == pytest.approx(counts.sum()), query
        nonempty, weighed = nonempty + (len(rows) > 0), weighed + ("share" in rows and len(rows) > 0)
    assert nonempty > 20 and weighed > 2


@pytest.mark.parametrize("more", ["", "&hours=22-4&weigh=aoristic"])
def test_the_pages_of_the_table_are_the_rows_of_the_export(demo, client_as, tmp_path, more):
    clearance = client_as("analyst").user.clearance
    choice = Choice.parse(QueryDict(f"last=6m{more}"), clearance)
    export.write(choice.selection, clearance, tmp_path / "a.csv", float)
    listed, has_more = [], True
    while has_more:
        entries, has_more = listing.page(choice, listing.Part("", None, True), len(listed) // listing.PAGE + 1)
        listed += [entry.record.key for entry in entries]
    assert len(listed) > 2 * listing.PAGE
    assert sorted(listed) == sorted(pl.read_csv(tmp_path / "a.csv", infer_schema=False)["id"])
