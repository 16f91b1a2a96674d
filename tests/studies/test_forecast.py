import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx

from dmap.accounts.audit import Actor
from dmap.commands import pairs
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.outputs.kinds import Table
from dmap.studies import declared, jobs, results
from dmap.studies.models import Followed, Issued

QUICK = ("cell=500m", "published=no")


def thefts(first, after, skip=()):
    """Ten a day, and every third at one corner."""
    random, days = (
        np.random.default_rng(first.toordinal()),
        [first + timedelta(at) for at in range((after - first).days)],
    )
    rows = ["id,date,offense,lon,lat"]
    for day in (day for day in days if f"{day:%Y-%m}" not in skip):
        for number in range(10):
            reach = 0.02 if number % 3 else 0.001
            lon, lat = (-87.719, 41.801) + random.random(2) * reach * 0.9
            rows.append(f"{day}-{number},{day},THEFT,{lon:.5f},{lat:.5f}")
    return "\n".join(rows)


def forecast(*settings):
    study, actor = declared.named("forecast"), Actor.system()
    form = study.form(pairs("--set", list(settings)), clearance=actor.clearance)
    return results.load(jobs.start(study, form, actor, runner.run_here))


def test_a_complete_month_retrains_the_forecast_and_scores_the_stored_one(load, work, client_as, dmap):
    load(thefts(date(2022, 1, 1), date(2024, 4, 1)), beats=True)
    analyst = client_as("analyst")
    analyst.post("/studies/forecast/", dict(one.split("=") for one in QUICK))
    work()
    first = results.load(Run.objects.filter(kind="study").get())
    assert first.findings.figures["period"] == "2024-04"
    assert first.findings.figures["expected"] == approx(300, rel=0.02)
    said = first.find(Table, "cells").frame

    load(thefts(date(2024, 4, 1), date(2024, 4, 20)))
    work()
    assert Run.objects.filter(kind="study").count() == 1  # April is not over
    load(thefts(date(2024, 4, 20), date(2024, 5, 3)))
    work()
    run = Followed.objects.get().run
    assert (run.user, run.status) == (analyst.user, "done")
    second = results.load(run)
    assert second.findings.figures["period"] == "2024-05"
    april = second.find(Table, "backtest").frame.filter(period="2024-04")
    (live,) = second.find(Table, "scorecard").frame.filter(made="live").to_dicts()
    assert (live["period"], live["observed"]) == ("2024-04", 300)
    assert live["SSE"] == approx(((said["expected"] - april["observed"]) ** 2).sum(), rel=1e-3)
    assert live["caught"] == april["observed"].filter(said["flag"] == "patrol").sum()
    assert any(sentence.startswith("Live, over 1 month") for sentence in second.findings.says)

    forecast(*QUICK, "to=2024-03-31", "patrol=5%")  # a rehearsal neither stores nor replaces anything
    assert Issued.objects.count() == 2

    dmap("configure", "--forecasting", "off")
    load(thefts(date(2024, 5, 3), date(2024, 6, 3)))
    work()
    assert Followed.objects.get().run == run
    assert "/studies/forecast/" not in analyst.get("/studies/").text
    with pytest.raises(Refusal, match="switched forecasting off"):
        forecast()
    analyst.user.is_active = False
    analyst.user.save()
    dmap("configure", "--forecasting", "on")
    work()
    assert Followed.objects.get().run == run
    other = client_as("analyst")
    assert "no longer has the role" in other.get("/studies/forecast/").text
    other.post(f"/studies/forecasts/{Followed.objects.get().id}/stop/")
    assert not Followed.objects.exists()


def test_what_cannot_be_forecast_gets_a_message(load):
    load(thefts(date(2022, 1, 1), date(2024, 7, 1), skip=["2023-03"]), beats=True)
    refused = {
        "period=month": "gap in the data.* 1 Mar 2023 to 31 Mar 2023.*from=2023-04-01",
        "from=2023-04-01 period=month": "Too little history.* 27 whole months, and has 15.*by week",
        "holdout=2023-01..2023-02": "Too little history.* before the holdout, and has 12",
        "holdout=2030-01..2030-12": "No whole month",
        "holdout=2024-13..2024-14": "not a range of months",
        "from=2023-04-01 period=week cell=12m": "too fine",
        "from=2023-04-01 period=week cell=5km": "needs 10",
        "from=2023-04-01 period=week category=Robbery": "needs 100 located",
        "records=arrests": "Only calls and incidents",
        "leading=Median": "no category",
    }
    for settings, message in refused.items():
        with pytest.raises(Refusal, match=message):
            forecast(*settings.split())
    assert not Issued.objects.exists()

    weekly = forecast(*QUICK, "from=2023-04-01")  # too short for months
    assert weekly.findings.figures["history"] == ["2023-04-03", "2024-06-24"]  # Mondays
    assert weekly.findings.figures["expected"] == approx(70, rel=0.02)


def test_the_demo_by_default_takes_calls_from_the_public_and_shows_who_lives_there(demo):
    found = forecast("holdout=2025-06..2026-05")
    figures, tested = found.findings.figures, found.find(Table, "backtest").frame
    assert "calls from the public" in found.findings.says[0]
    assert figures["land_use"] and figures["period"] == "2026-06"  # the last day of June has yet to end
    assert {"period", "cell", "observed", "forecast", "ols", "random_walk", "mean_36", "ccf"} <= set(tested.columns)
    assert tested.height == 12 * figures["cells"]
    earlier = tested.select(pl.col("observed").shift().over("cell"), "random_walk").drop_nulls()
    assert (earlier["observed"] == earlier["random_walk"]).all()
    test = figures["test"]
    assert any("lost to" in one for one in found.findings.cautions) == (
        test["SSE"] > test["long_mean_SSE"] or round(test["caught"]) < round(test["long_mean_caught"])
    )
    patrol, flare_ups = (found.find(Table, name).frame for name in ("patrol", "flare_ups"))
    assert flare_ups.height and not set(patrol["cell"]) & set(flare_ups["cell"])
    assert all(re.search("here|next door", reason) for reason in flare_ups["reasons"])
    residents = {row["figure"]: row for row in found.find(Table, "residents").frame.to_dicts()}
    assert 5 < residents["Poverty Rate"]["whole_area"] < 30  # drawn around 15
    assert 100 / 2.7 < residents["Households, per 100 residents"]["whole_area"] < 100 / 2.1


def test_records_at_one_point_raise_no_flare_up(load):
    days = [date(2024, 1, 1) + timedelta(at) for at in range(210)]
    rows = [f"{day}-{number},{day},THEFT,-87.71,41.81" for day in days for number in range(5)]
    load("\n".join(["id,date,offense,lon,lat", *rows]), beats=True)
    found = forecast(*QUICK)
    assert found.find(Table, "flare_ups").frame.is_empty()
    assert "No quiet cell stands out as likely to flare up." in found.findings.says
    assert any(re.search(r"One place supplies.*no\. 1, .*\(([\d,]+) of \1\)", one) for one in found.findings.cautions)
