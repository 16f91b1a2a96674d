"""An absurd job is refused at once, and records dated by the month are compared only by whole months."""

import re
import time
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from dmap.errors import Refusal
from dmap.studies.declared import STUDIES

OPERATION = "area=beats:1A from=2026-01-01"
READY = "area=id y=y x=x1 table={0}/%s.csv edges={0}/%s.csv"
RISK = "observed=y area=id table={0}/%s.csv edges={0}/%s.csv"
ABSURD = [
    ("aoristic", "blocks=1000000", "less than or equal to 1000"),
    ("hotspots", "cell=1m", "do not suit this jurisdiction"),
    ("hotspots", "radius=50km", "at most 10 cells"),
    ("hotspots", "bandwidth=50km", "give a bandwidth from"),
    ("near-repeat", "permutations=1000000", "less than or equal to 9999"),
    ("near-repeat", "distance=50km", "Give a length from"),
    ("near-repeat", "days=100000 day_bands=999 distance_bands=999", "366.*12.*14"),
    ("displacement", f"{OPERATION} buffer=50km", "Give a length from"),
    ("forecast", "cell=10m", "The grid is too fine"),
    ("forecast", "holdout=0001-01..9999-12", "Too little history"),
    ("time-logit", "x=population blocks=1000", "is not one of"),
    ("time-logit", " ".join(f"x=calls?hours={n // 2}-{20 + n % 2}" for n in range(31)), "too many variables"),
    ("regression", f"x={'lag:' * 99}calls", "is not a variable"),
    ("regression", "x=population snap=50km", "Give a length from"),
    ("regression", "x=population models=1,2,3,4,5,6,7,8,9", "Give up to 7"),
    ("regression", READY % ("endless", "chain"), "past the limit of 50,000 areas"),
    ("regression", READY % ("long", "hub"), "too many neighbours"),
    ("wsaf", READY % ("long", "all"), "the limit is 500,000"),
    ("wsaf", READY % ("long", "dense") + " " + " ".join(f"x=x{n}" for n in range(2, 31)), "would take too long"),
    ("wsaf", READY % ("long", "chain") + " x=x2,x3,x4,x5 method=wsaf search=grid", "would take too long"),
    ("risk", "iterations=1000000000", "less than or equal to 1000000"),
    ("risk", "period=week iterations=1000000", "the limit is [0-9,]+ iterations"),
    ("risk", "period=week maps=every", "up to 36 periods"),
    ("risk", RISK % ("long", "chain") + " period=x1", "past the limit"),
    ("risk", RISK % ("long", "dense"), "too many neighbours"),
    ("school-zone", "address=x limit=500km", "Give a limit from"),
    ("weekly", "ending=9999-12-31", "Give a date from"),
]


def write_tables(folder):
    random = np.random.default_rng(0)
    for name, rows, columns in (("long", 5000, 30), ("endless", 50_001, 1)):
        values = {f"x{n}": random.integers(0, 10_000, rows) for n in range(1, columns + 1)}
        pl.DataFrame({"id": range(rows), "y": random.integers(1, 99, rows), **values}).write_csv(folder / f"{name}.csv")
    for name, pairs in {
        "chain": [(n, n + 1) for n in range(4999)],
        "hub": [(0, n) for n in range(1, 5000)],
        "dense": list(combinations(range(520), 2)),
        "all": list(combinations(range(1001), 2)),
    }.items():
        pl.DataFrame(np.array(pairs), ["a", "b"], orient="row").write_csv(folder / f"{name}.csv")


def test_every_absurd_job_is_refused_in_seconds(demo, dmap, tmp_path):
    write_tables(tmp_path)
    wrong = []
    for name, settings, said in ABSURD:
        command, out = ("analyze", "out") if name in STUDIES else ("report", "out.pdf")
        given, started = (f"--set={one.format(tmp_path)}" for one in settings.split()), time.process_time()
        with pytest.raises(Refusal) as refused:
            dmap(command, name, *given, "--out", tmp_path / out)
        if not re.search(said, str(refused.value)) or time.process_time() - started > 15:  # imports take a few
            wrong.append(f"{name} {settings}: {refused.value}")
    assert not wrong, "\n".join(wrong)


def test_a_shape_around_the_whole_world_is_the_whole_jurisdiction(demo, study):
    world = study("hotspots", "within=POLYGON((-179 -80,179 -80,179 80,-179 80,-179 -80))")
    assert world["cells"]["count"].equals(study("hotspots")["cells"]["count"])


def test_records_dated_by_the_month_are_compared_by_whole_months(load, study):
    months = [f"2024-{month:02}" for month in range(1, 10) for _ in range(20)]
    rows = (f"{n},{month},Burglary,{(-87.71, -87.69)[n % 2]},41.81" for n, month in enumerate(months))
    load("\n".join(["id,start,category,lon,lat", *rows]), beats=True)
    found = study("hotspots")["figures"]  # the last 91 days would leave out 1 July, and so all of July
    assert (found["period"], found["period_before"]) == (["2024-07-01", "2024-09-30"], ["2024-04-01", "2024-06-30"])
    assert found["counted"] == found["counted_before"] == 60
    assert "dated only by the month" in study("hotspots", "from=2024-08-15")["cautions"][0]
    found = study("displacement", "area=beats:West", "from=2024-06-15", "buffer=0m")["figures"]
    assert found["target"] == {"before": 40, "after": 30}  # February to May, and July to September
    assert found["days"] == {"before": 121, "after": 92}
    with pytest.raises(Refusal, match="dated only by the month"):
        study("risk", "period=week")
    with pytest.raises(Refusal, match="nothing to iterate"):
        study("aoristic", "estimate=em")


def test_a_bad_selection_is_refused_before_choosing_calls_or_incidents(load, study):
    load("id,start,category,lon,lat\n1,2024-01-05,Burglary,-87.71,41.81", beats=True)
    with pytest.raises(Refusal, match="not COLUMN:VALUE"):
        study("forecast", "where=x")
