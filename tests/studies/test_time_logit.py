"""A row of 20 tracts, in which bars draw events into the last quarter of the day."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx
from statsmodels.discrete.discrete_model import MNLogit

from dmap.errors import Refusal
from tests.analysis.windows import by_logit

TRACTS, EVENTS = 20, 3000
PLANTED = np.array([[0.2, 0.4, -1], [0, 0, 0.3], [0, 0, 0]])  # by term, for blocks 2 to 4
SETTINGS = ("category=Burglary", "blocks=4", "x=bars,income")


@pytest.fixture(scope="module")
def town(database_copy, tmp_path_factory):
    """The name of its database, and each burglary's tract, block, variables and whether its time is exact."""
    from django.core.management import call_command

    folder, random = tmp_path_factory.mktemp("town"), np.random.default_rng(2)
    x, area = np.c_[np.arange(TRACTS) % 8, random.integers(20, 90, TRACTS)], random.integers(0, TRACTS, EVENTS)
    spans, block = by_logit(random, x, PLANTED, area, exact=0.4)
    start, end = (pl.from_epoch(pl.Series(at + 19_905 * 86_400), "s") for at in (spans.start_s, spans.end_s - 1))
    burglaries = pl.DataFrame({"start": start, "end": end, "category": "Burglary", "lon": -87.995 + area / 100})
    others = [("2024-07-01", "Burglary", -87.995), ("2024-07-01 10:00", "Burglary", None)]
    others += [("2024-07-01", "Fraud", -87.995)]
    for tract in range(TRACTS):  # robberies are never in the evening; thefts are, only where there are 7 bars
        kinds = {"Robbery": [1, 7, 13], "Theft": [1, 7, 13, 19 if tract % 8 == 7 else 2]}
        lon = -87.995 + tract / 100
        others += [(f"2024-07-01 {hour:02}:10", kind, lon) for kind, hours in kinds.items() for hour in hours]
    rows = [burglaries.cast({pl.Datetime: pl.String}), pl.DataFrame(others, ["start", "category", "lon"], orient="row")]
    rows = pl.concat(rows, how="diagonal").with_columns(lat=pl.when(pl.col("lon").is_not_null()).then(41.805))
    rows.with_row_index("id").write_csv(folder / "incidents.csv")

    def tract(at):
        west, east = -88 + at / 100, -87.99 + at / 100
        ring = [[west, 41.8], [east, 41.8], [east, 41.81], [west, 41.81], [west, 41.8]]
        shape = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "properties": {"name": f"T{at:02}"}, "geometry": shape}

    features = [tract(at) for at in range(TRACTS)]
    (folder / "tracts.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    census = {"name": [f"T{at:02}" for at in range(TRACTS)], "bars": x[:, 0], "income": x[:, 1], "twice": 2 * x[:, 0]}
    census |= {"same": 5, "rent": [None, *random.integers(500, 900, TRACTS - 1).tolist()]}
    pl.DataFrame(census | {f"v{at}": random.random(TRACTS) for at in range(18)}).write_csv(folder / "census.csv")
    with database_copy("dmap", keep=True) as name:
        call_command("configure", "--timezone", "America/Chicago")
        call_command("import", "areas", str(folder / "tracts.geojson"), "--layer", "tracts")
        call_command("import", "attributes", str(folder / "census.csv"), "--layer", "tracts")
        call_command("import", "incidents", str(folder / "incidents.csv"))
    return name, area, block, x[area], spans.length_s == 1


@pytest.fixture
def logit(town, database_copy, study):
    with database_copy(town[0]):
        yield lambda *settings: study("time-logit", *settings)


def test_known_times_give_the_numbers_of_statsmodels_and_every_record_is_accounted_for(town, logit):
    area, block, x, is_exact = town[1:]
    model = MNLogit(block[is_exact], np.c_[np.ones(EVENTS), x][is_exact])
    peer = model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": area[is_exact]})
    result = logit(*SETTINGS, "times=known")
    assert result["coefficients"]["coefficient"].to_numpy() == approx(peer.params.T.ravel())
    assert result["coefficients"]["clustered_error"].to_numpy() == approx(peer.bse.T.ravel())
    assert result["figures"]["mcfadden"] == approx(peer.prsquared, rel=1e-5)
    assert result["figures"]["events"] == is_exact.sum()
    left_out = " ".join(result["left_out"])
    assert "1 of 3,002 incidents could not be located" in left_out and "no time of day: 1 left out" in left_out
    assert f"not within one hour: {(~is_exact).sum():,} left out" in left_out


def test_the_planted_shift_is_found_from_every_window_whatever_the_base(logit):
    result = logit(*SETTINGS)
    found = result["coefficients"]
    assert (abs(found["coefficient"] - PLANTED.T.ravel()) < 3 * found["standard_error"]).all()
    assert result["findings"][0] == "Across 3,000 incidents in 20 areas, the time of day shifts with bars."
    assert (
        "18:00 to 24:00 rises" in result["findings"][1]
        and "no shift beyond chance with income" in result["findings"][2]
    )
    assert result["areas"]["peak_block"][[0, 7]].to_list() == ["12:00 to 18:00", "18:00 to 24:00"]
    assert result["profiles"].drop("hour", "iterated_low", "iterated_high").sum().row(0) == approx([1] * 4)

    rebased = logit(*SETTINGS, "base=20")
    assert rebased["figures"]["coefficients"]["bars"][0] == approx(-result["figures"]["coefficients"]["bars"][3])
    assert rebased["findings"] == result["findings"]


def test_an_area_with_a_missing_value_is_named_and_blocks_may_be_shifts(town, logit):
    result = logit("category=Burglary", "x=bars,rent", "blocks=3", "first_hour=7")
    in_first = (town[1] == 0).sum()
    assert result["left_out"].rows() == [("T00", "Missing rent")]
    assert result["figures"]["events"] == EVENTS - in_first
    assert result["figures"]["blocks"] == ["07:00 to 15:00", "15:00 to 23:00", "23:00 to 07:00"]


def test_what_cannot_be_fitted_is_refused_by_its_cause(logit):
    many = "x=" + ",".join(f"v{at}" for at in range(18))
    for settings, message in [
        (["x=bars,income,twice"], '"bars" and "twice" are collinear'),
        (["x=bars,same"], '"same" is constant: it is 5'),
        ([many], "too many variables for the areas: 18 for 20 areas"),
        (["category=Robbery", "x=bars,income", "blocks=24"], "too many variables for the records"),
        (["x=bars", "category=Arson"], "No incidents are selected"),
        (["x=bars", "category=Fraud"], "None of the incidents in these areas has a time of day"),
        (["x=bars", "category=Robbery", "blocks=4"], r"18:00 to 24:00 is empty.*\(blocks=2\), which fits"),
        (["x=income,bars", "category=Theft", "blocks=4"], '"bars", alone .* separates .* from 18:00 to 24:00'),
        (["x=bars", "blocks=5"], '"5" is not one of'),
        (["x=bars", "exposure=income"], '"exposure" does not apply'),
        ([], "Choose at least one variable"),
    ]:
        with pytest.raises(Refusal, match=message):
            logit(*settings)
