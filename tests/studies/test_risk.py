import io
import json
import re
import threading
from html import unescape

import numpy as np
import polars as pl
import pytest
from pytest import approx

from analysis.risk.fitting import fit
from analysis.risk.model import Model
from dmap.errors import Refusal
from dmap.jobs.models import Run
from dmap.outputs.pdf import Picture
from dmap.reports.weekly import added, plans
from tests.benchmarks import risk_panels as panels

HOME = "category=Vandalism,Fraud,Domestic Assault"  # those that follow the planted risks


@pytest.fixture
def ready(db, study, tmp_path):
    """Run the study on the rows of a table, with the areas A, B and C in a line."""

    def run(text, *settings):
        (tmp_path / "table.csv").write_text("\n".join(text.split()))
        (tmp_path / "edges.csv").write_text("a,b\nA,B\nB,C\n")
        return study(
            "risk", f"table={tmp_path / 'table.csv'}", f"edges={tmp_path / 'edges.csv'}", "checks=none", *settings
        )

    return run


def in_a_pack():
    """The pictures that a weekly pack takes from the one study that was run."""
    run = Run.objects.get(kind="study")
    blocks = added.study(plans.study(run, "Risk"), run.actor).blocks
    return [block.output for block in blocks if isinstance(block, Picture)]


def test_a_ready_table_gives_the_samplers_answer_and_a_seed_repeats_it(db, study, tmp_path):
    panel = panels.awkward()
    settings = [*panels.as_files(panel, tmp_path), "x=x0", "structure=linked", "seed=4"]
    found, direct = study("risk", *settings), fit(panel, Model(form="linked"), 1)
    risk = found["risk"].sort("period", "area")
    assert risk.columns[:6] == ["area", "period", "mean", "lower", "upper", "exceedance"]
    assert np.abs((risk["mean"].to_numpy() - direct.risks.cells.mean.ravel()) / risk["sd"].to_numpy()).max() < 0.2
    assert found["figures"]["parameters"]["beta x0"]["mean"] == approx(direct.parameter("beta_0").mean, abs=0.01)
    assert found["ladder"]["model"].to_list() == [f"Time{' + u + v + d + x'[: 4 * count]}" for count in range(5)]
    assert found["sensitivity"]["change"].to_list() == [
        "As fitted",
        "Laplace CAR",
        "Normal intercept",
        "Starts far apart",
    ]
    assert found["terms"]["share"].sum() == approx(1)
    assert "1 area is an island, with no neighbour: 15." in " ".join(found["left_out"])
    assert study("risk", *settings, "checks=none")["risk"].equals(found["risk"])


def test_what_has_no_exposure_or_no_count_is_left_out_and_said(ready, tmp_path):
    found = ready(
        """area,period,observed,people
        A,1,10,100 B,1,30,100 C,1,7,0 D,1,20,200
        A,2,0,100 B,2,0,100 C,2,0,0 D,2,0,200
        A,3,8,100 B,3,,100 C,3,1,0 D,3,4,0""",
        "exposure=people",
    )
    assert found["risk"].select("area", "period", "expected").rows() == [
        *[("A", 1, 15), ("A", 3, 8), ("B", 1, 15), ("B", 3, None), ("D", 1, 30), ("D", 3, None)]
    ]
    assert found["risk"]["mean"].is_null().equals(found["risk"]["expected"].is_null())
    said = " ".join(json.loads((tmp_path / "out/summary.json").read_text())["left_out"])
    assert (
        "No people: 1 area left out (C)" in said and "the 4 events in them" in said and "these are left out: 2." in said
    )


def test_one_period_needs_no_column_for_it(ready):
    found = ready("area,observed,expected A,90,30 B,30,30 C,10,30", "show=2015")
    assert found["cautions"] == ['The model has no period "2015" to show. It has: all.']
    assert found["areas"].select("area", "level").rows() == [("A", "high"), ("B", "unclear"), ("C", "low")]
    assert found["terms"].height == 2


@pytest.mark.parametrize(
    ("rows", "setting", "refusal"),
    [
        ("A,1.5,1 B,1,1 C,1,1", "", '"observed" is 1.5 for A. It must be a count'),
        ("A,1,1 B,1,-2 C,1,1", "", '"expected" is -2 for B'),
        ("A,0,1 B,0,1 C,0,1", "", "every count of observed is zero"),
        ("A,1,1 B,1,0 C,1,0", "", "at least two are needed"),
        ("A,1,1 B,1,1 C,1,1 D,1,1", "x=expected", "is constant"),
        ("A,1,1 B,1,1 C,1,1", "gamma_rate=1", "belong to the gamma prior"),
    ],
)
def test_bad_input_is_refused_in_plain_words(ready, rows, setting, refusal):
    with pytest.raises(Refusal, match=refusal):
        ready(f"area,observed,expected {rows}", setting or "seed=1")


def test_iterations_that_could_take_hours_are_refused(ready):
    rows = " ".join(f"{area},{period},1,1" for area in "ABCDEFGHIJ" for period in range(400))
    with pytest.raises(Refusal, match="the limit is 500,000 iterations"):  # 2e9 / 4,000 area-periods
        ready(f"area,period,observed,expected {rows}", "iterations=1000000")


def test_the_demos_planted_risks_are_recovered(demo, study):
    found = study("risk", "layer=tracts", HOME, "checks=none", "maps=every", "period=year", "seed=1")
    rows = found["risk"].with_columns(planted=pl.col("area").cast(str).replace_strict(demo.truth.tract_risk))
    rows = rows.with_columns(truth=pl.col("planted") * pl.sum("expected") / pl.col("planted").dot("expected"))
    assert rows.select(pl.col("truth").is_between("lower", "upper").mean()).item() >= 0.9
    smoothed, raw = rows.select((pl.col("mean", "raw") - pl.col("truth")).pow(2).mean()).row(0)
    assert smoothed < 0.6 * raw
    assert {"risk_map.png", "tercile_map_2023.png", "exceedance_map_2025.png", "structure_map.png"} <= {*found["files"]}


def test_the_page_shows_any_period_and_area(demo, client_as, work):
    analyst = client_as("analyst")
    assert "Chosen from the dates" in analyst.get("/studies/risk/").text
    url = analyst.post("/studies/risk/", {"layer": "tracts", "period": "year", "checks": "none"}).url
    work()
    rows = pl.read_csv(io.BytesIO(analyst.get(f"{url}risk.csv").getvalue()), schema_overrides={"area": pl.String})
    rows = rows.with_columns(name=pl.format("Tract {}", pl.col("area").str.slice(5, 4).cast(int)))
    row = rows.filter(period=2024).row(2, named=True)
    page = analyst.get(url, {"show": "2024", "focus": row["area"]}).text
    assert f"{row['name']}: risk over time" in page and "Trace of sd_u" in page
    assert "<h3>Parameters and convergence</h3>" in page
    drawn = json.loads(unescape(re.search(r'data-name="risk_map">\s*<script[^>]*>(.*?)</script>', page)[1]))
    smoothed, uncertain, raw = ({mark["label"]: mark["value"] for mark in one["marks"]} for one in drawn["layers"])
    assert smoothed[row["name"]].startswith(f"risk {row['mean']:.2f}")
    assert raw[row["name"]].startswith(f"{row['observed']} against")
    assert {*uncertain} == {*rows.filter(pl.col("lower") < 1, pl.col("upper") > 1, period=2024)["name"]}
    assert [one.name for one in in_a_pack()][:2] == ["risk_map", "standing_map"]
    assert analyst.get(url, {"show": "1999"}).status_code == 400


def test_a_run_that_has_not_converged_has_no_map_to_publish(demo, client_as, work):
    analyst = client_as("analyst")
    url = analyst.post("/studies/risk/", {"layer": "tracts", "iterations": "200"}).url
    work()
    page, summary = analyst.get(url).text, json.loads(analyst.get(f"{url}summary.json").getvalue())
    assert "did not converge" in page and "<dmap-figure" not in page and "Really high" not in page
    assert [name for name in summary["files"] if name.endswith(".png")] == ["trace.png"]
    assert not pl.read_csv(io.BytesIO(analyst.get(f"{url}risk.csv").getvalue()))["converged"].any()
    assert [one.name for one in in_a_pack()] == ["trace"]


def test_a_run_is_cancelled_in_the_middle_of_its_chains(demo, client_as, work, monkeypatch):
    from analysis.risk.chains import Chains

    def cancel_after(chains, warm_up=Chains.warm_up):
        warm_up(chains)
        if threading.current_thread() is threading.main_thread():
            Run.objects.using("aside").filter(kind="study").update(cancel_asked=True)

    monkeypatch.setattr(Chains, "warm_up", cancel_after)
    monkeypatch.setattr("dmap.jobs.kinds.QUIET_S", 0)
    client_as("analyst").post("/studies/risk/", {"layer": "tracts"})
    work()
    run = Run.objects.get(kind="study")
    assert run.status == Run.Status.CANCELLED and run.progress < 0.9
