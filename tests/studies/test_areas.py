"""The area table, regression and the adaptive filters, through the command and the pages."""

import json
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
import shapely
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest import approx

from dmap import commands
from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs.models import Run
from dmap.records.coverage import State
from dmap.records.models import Coverage
from dmap.records.selection import Selection
from dmap.studies import areas, declared
from dmap.studies.declaration import Inputs
from dmap.studies.forms import as_query
from tests.analysis import lattices
from tests.reference_data import reference

EVERYTHING = Clearance(restricted=True, persons=True)


def inputs_of(form_class, *settings, clearance=EVERYTHING):
    query = commands.pairs("--set", settings)
    form_class.take_paths(query)
    form = form_class(query, clearance=clearance)
    values = commands.checked(form)
    assert commands.checked(form_class(as_query(form.resolved()), clearance=clearance)) | {"using": 0} == values | {
        "using": 0
    }
    return Inputs(values, form.selection(), clearance, Agency.current(), 1, lambda *_: None)


def table_of(*settings, clearance=EVERYTHING, **options):
    return areas.build(inputs_of(areas.AreaForm, *settings, clearance=clearance), **options)


def study(name, *settings):
    return declared.named(name).compute(inputs_of(declared.named(name).form, *settings))


def frame(result, name):
    return next(one.frame for one in result.outputs if one.name == name and hasattr(one, "frame"))


def ready(folder, case, **columns):
    """The settings for a lattice as a ready table, whose ids have leading zeros."""
    ids = np.array([f"{n:04}" for n in range(len(case.y))])
    pl.DataFrame({"id": ids, "y": case.y, "u": case.x[:, 0], "v": case.x[:, 1]} | columns).write_csv(folder / "t.csv")
    pl.DataFrame(ids[case.graph.edges], ["a", "b"], orient="row").write_csv(folder / "e.csv")
    return f"table={folder / 't.csv'}", f"edges={folder / 'e.csv'}", "area=id", "y=y"


def features(path, **shapes):
    listed = [
        {"type": "Feature", "properties": {"name": n}, "geometry": s.__geo_interface__} for n, s in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": listed}))
    return path


def test_a_small_town_is_tabulated_as_by_hand(db, dmap, tmp_path):
    """A, B and C in a row, with a river between A and B. Half of C and all of D are outside; E is offshore."""

    def strip(west, east):
        return shapely.box(-87.7 + west / 100, 41.8, -87.7 + east / 100, 41.81)

    dmap("configure", "--timezone", "America/Chicago")
    dmap("import", "boundary", features(tmp_path / "city.geojson", city=strip(-3, 2.5)))
    beats = {"A": strip(0, 1), "B": strip(1.00001, 2), "C": strip(2, 3), "D": strip(3, 4), "E": strip(-3, -2)}
    dmap("import", "areas", features(tmp_path / "beats.geojson", **beats), "--layer", "beats")
    dmap("import", "context", features(tmp_path / "river.geojson", river=strip(0.98, 1.02)), "--layer", "rivers")
    bars = {f"Bar {x}": strip(x, x).envelope.centroid for x in (0.5, 0.6, 2.2, 2.8)}
    dmap("import", "places", features(tmp_path / "bars.geojson", **bars), "--layer", "bars")
    for year, young in ((2010, 10), (2023, 20)):
        rows = f"name,population,young\nA,100,{young}\nB,200,-666666666\nC,400,{young}\nD,50,5\nE,0,0"
        (tmp_path / "census.csv").write_text(rows)
        dmap("import", "attributes", tmp_path / "census.csv", "--layer", "beats", "--year", year)
    days = np.arange("2024-01-15", "2024-04-20", dtype="M8[D]")
    events = [
        (day, x, kind) for day in days for x, kind in ((0.5, "Theft"), (1.5, "Robbery"), (2.2, "Theft"), (2.3, "Theft"))
    ]
    lines = [f"{n},{day} 12:00,{kind},{-87.7 + x / 100},41.805" for n, (day, x, kind) in enumerate(events, 1)]
    (tmp_path / "incidents.csv").write_text("\n".join(["id,date,offense,lon,lat", *lines]))
    dmap("import", "incidents", tmp_path / "incidents.csv")

    chosen = "x=young/population,young@2010,places:bars,places:bars/population,lag:incidents:robbery"
    table = table_of("category=theft", chosen, period="month")
    assert (table.names, [one.label for one in table.periods]) == (["A", "B", "C", "E"], ["2024-02", "2024-03"])
    assert table.y.tolist() == [[29, 31], [0, 0], [58, 62], [0, 0]]
    assert table.exposure[:, 0] == approx([100, 200, 200, 0], rel=1e-3)
    expected = [[20, 10, 2, 2, 31], [np.nan, np.nan, 0, 0, 0], [5, 10, 1, 0.5, 31], [np.nan, 0, 0, np.nan, 0]]
    assert table.x[:, 1] == approx(np.array(expected), rel=1e-3, nan_ok=True)
    assert "1 area is an island, with no neighbour: E." in table.island_notes("")[0]
    said = " ".join(table.complete().left_out)
    for words in ("2024-01, 2024-04", "jurisdiction: 1 area left out (D)", "No residents: 1 area left out (E)"):
        assert words in said
    assert "Missing young per 100 residents: 1 area left out (B)" in said
    assert table.graph.edges.tolist() == [[0, 1], [1, 2]]
    assert table_of("barrier=Rivers").graph.edges.tolist() == [[1, 2]]
    assert table_of("area=beats:A", "area=beats:B", "x=places:bars", y="young").names == ["A", "B"]
    for settings, message in {
        ("from=2020-01-01", "to=2020-12-31"): "No incidents are selected.*No data for this period",
        ("category=robbery", "hours=3"): "No incidents are selected.*Widen",
        ("x=calls",): '"all calls" has no data',
        ("x=old",): '"old" is not a variable of beats. Choose from: population, young',
        ("x=young@1999",): "Its years are: 2010, 2023",
        ("barrier=moat",): 'no context layer named "moat"',
    }.items():
        with pytest.raises(Refusal, match=message):
            table_of(*settings)
    with pytest.raises(Refusal, match="covers no whole year"):
        table_of(period="year")


def test_a_variable_whose_feed_fades_in_one_period_is_refused(load, dmap, tmp_path):
    days = np.arange("2024-01-15", "2024-04-20", dtype="M8[D]")
    lines = (f"{n},{day} 12:00,Theft,-87.71,41.81" for n, day in enumerate(days, 1))
    load("\n".join(["id,start,category,lon,lat", *lines]), beats=True)
    dmap("import", "calls", tmp_path / "incidents.csv", "--source", "dispatch")
    assert table_of("records=incidents", "x=calls", period="month").x.sum() == 29 + 31
    Coverage.objects.filter(kind="calls", month="2024-03-01").update(state=State.DROP)
    with pytest.raises(Refusal, match='"all calls" has no complete data for 1 Mar 2024 to 31 Mar 2024'):
        table_of("records=incidents", "x=calls", period="month")


def test_the_demos_poverty_effect_is_recovered_and_hidden_records_are_not_counted(demo):
    result = study("regression", "category=Vandalism", "category=Fraud", "x=Poverty Rate")
    fit = result.findings.figures["negative_binomial"]
    estimate, error = fit["coefficients"]["Poverty Rate"], fit["standard_errors"]["Poverty Rate"]
    assert abs(estimate - demo.truth.poverty_effect) < 3 * error < 0.02  # ten tracts; the browser test has fifty
    assert frame(result, "years").columns == ["term", "2023", "2024", "2025"]
    fewer, same, more = frame(result, "what_if").row(0)[-3:]
    assert more / same == approx(same / fewer) == approx(np.exp(estimate * frame(result, "what_if")["step"][0]))

    seen = partial(table_of, "x=incidents,land_use:Commercial,parcels", "exposure=surface")
    full, limited = seen(), seen(clearance=Clearance(restricted=False, persons=False))
    assert full.y.sum() == Selection().visible_to(EVERYTHING).filter(location__lon__isnull=False).count()
    assert limited.variables["all incidents"].sum() == limited.y.sum() < full.y.sum()
    assert "includes some of the incidents themselves" in full.cautions[0]


def test_columbus_gives_its_published_figures_to_their_printed_digits(db, dmap, tmp_path):
    """Anselin's data, with the figures of spdep's manual and spreg's tests."""
    folder = reference("reference/columbus")

    def check(published, edges, y, x):
        settings = (f"table={folder / 'columbus.csv'}", f"edges={folder / edges}", "area=POLYID", f"y={y}", f"x={x}")
        dmap("analyze", "regression", *(f"--set={one}" for one in settings), "--out", tmp_path)
        found = dict(pl.read_csv(tmp_path / "diagnostics.csv").select("statistic", "value").iter_rows())
        for term, estimate, error, *_ in pl.read_csv(tmp_path / "coefficients.csv").iter_rows():
            found |= {term: estimate, f"SE {term}": error}
        printed = dict(one.rsplit(" ", 1) for one in published.split("; "))
        assert {name: f"{found[name]:.{len(text.partition('.')[2])}f}" for name, text in printed.items()} == printed

    check(
        "intercept 68.6190; INC -1.5973; HOVAL -0.2739; SE intercept 4.73548613; SE INC 0.33413076; "
        "SE HOVAL 0.10319868; R2 0.55240404; F 28.385629; Log-likelihood -187.377239; AIC 380.754478; "
        "Condition index 6.541828; Jarque-Bera (Kiefer-Salmon) 1.835753; Breusch-Pagan 7.900442; "
        "Koenker-Bassett 5.694088; White 19.946008; Moran's I 0.235638354; Moran's z 2.9539; LM-error 5.723131; "
        "LM-lag 9.363684; Robust LM-error 0.079495; Robust LM-lag 3.720048; SARMA 9.443178",
        *("edges_anselin1988.csv", "CRIME", "INC,HOVAL"),
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert "spatial_lag" in summary["figures"]
    assert (summary["selection"], summary["coverage"]) == ("The table columbus.csv", [])
    check(
        "Moran's I 0.17131; Moran's z 2.282739; LM-error 3.097094; LM-lag 0.981552; Robust LM-error 3.209187; "
        "Robust LM-lag 1.093645; SARMA 4.190739",
        *("edges_pysal_gal.csv", "hoval", "inc,crime"),
    )


def test_pittsburghs_rivers_part_the_north_side_the_south_side_and_the_east_end(db, dmap):
    folder = reference("pittsburgh")
    dmap("import", "areas", folder / "tracts_2010.geojson", "--layer", "tracts", "--column", "name=TRACTCE10")
    dmap("import", "context", folder / "rivers.geojson", "--layer", "rivers")
    whole, cut = table_of(y="surface"), table_of("barrier=rivers", y="surface")
    banks = [cut.names.index(tract) for tract in ("020100", "563200", "170200")]  # Downtown, North Shore, South Side
    assert len(set(whole.graph.components()[banks])) == 1
    assert len(set(cut.graph.components()[banks])) == 3
    assert np.isin(cut.graph.components(), cut.graph.components()[banks]).mean() > 0.98
    a, b = cut.graph.components()[cut.neighbours.cut.edges.T]
    assert (a != b).all()  # nothing is cut on one bank


def test_the_default_filter_finds_a_planted_jump_and_says_when_nothing_varies(db, tmp_path):
    case = lattices.continuous("step", 0, 30)
    result = study("wsaf", *ready(tmp_path, case), "x=u,v")
    found = frame(result, "coefficients")
    assert (found.columns, found["area"][7]) == (["area", "intercept", "u", "v"], "0007")
    assert np.sqrt(np.mean((found["intercept"].to_numpy() - case.truth[:, 0]) ** 2)) < 1  # least squares: 5
    assert "the level changes from place to place" in result.findings.says[0]
    result = study("wsaf", *ready(tmp_path, case), "x=u,v", "method=saf", "fixed=intercept,V", "tracking=on")
    assert result.findings.figures["varying"] == ["u"]

    result = study("wsaf", *ready(tmp_path, lattices.counts("slope", 0)), "x=u,v")
    assert result.findings.figures["method"] == "additive"
    assert "the link with u changes" in result.findings.says[0]
    for constant in (lattices.continuous("constant", 0), lattices.counts("constant", 0)):
        result = study("wsaf", *ready(tmp_path, constant), "x=u,v")
        assert result.findings.says[0].startswith("Nothing varies")
        assert frame(result, "coefficients")["intercept"].n_unique() == 1


@pytest.mark.parametrize("name", ["regression", "wsaf"])
def test_each_fault_in_a_table_is_named(db, tmp_path, name):
    case = lattices.continuous("step", 0, 5)
    case.graph = case.graph.disconnecting(np.arange(25) == 3)
    many = {f"m{n}": values for n, values in enumerate(np.random.default_rng(0).normal(size=(26, 25)))}
    holed = [None if n in (5, 19) else f"{one}" for n, one in enumerate(many["m0"])]
    extra = {"w": 3 - 2 * case.x[:, 0], "flat": 7, "holed": holed, "typed": [*holed[:-1], "about 3"], "none": None}
    settings = ready(tmp_path, case, **many, **extra)
    for more, message in {
        "x=u,v,w": '"u" and "w" are collinear',
        "x=u,flat": '"flat" is constant: it is 7',
        f"x={','.join(many)}": "too many variables for the areas: 26 for 25 areas",
        "x=typed": 'Row 26 of t.csv, column "typed", holds "about 3"',
        "x=none": "No area is left to model. Missing none",
        "x=z": 'no column named "z"',
        "x=y": "is what is being explained",
        "x=u y=flat": "nothing to explain",
        "x=u from=2024-01-01": '"from" does not apply',
    }.items():
        with pytest.raises(Refusal, match=message):
            study(name, *settings, *more.split())
    findings = study(name, *settings, "x=u,holed").findings
    assert "Missing holed: 2 areas left out (0005, 0019)." in findings.left_out
    assert any("is an island, with no neighbour: 0003" in one for one in findings.cautions)
    (tmp_path / "e.csv").write_text("a,b\n0001,0002\n0002,77\n")
    with pytest.raises(Refusal, match=r'Row 3 of e.csv, column "b", holds "77". t.csv has no such area'):
        study(name, *settings, "x=u")
    with pytest.raises(Refusal, match=r"Row 3 of t.csv repeats the area 7"):
        study(name, settings[0], settings[1], "area=flat", "y=y", "x=u")
    (tmp_path / "t.csv").write_text("id;y;u\nA;1;0,5\nB;2;1,5\nTotal;3;2\n")
    with pytest.raises(Refusal, match="That is a total"):
        study(name, *settings, "x=u")


def test_the_site_takes_uploads_and_never_a_path(db, client_as, work, tmp_path):
    ready(tmp_path, lattices.continuous("step", 0))
    client, chosen = client_as("analyst"), {"area": "id", "y": "y", "x": "u"}
    for send in (client.get, client.post):
        page = send("/studies/regression/", {"table": tmp_path / "t.csv", **chosen})
        assert page.status_code == 400
        assert "That is not an uploaded file" in page.text
    assert not Run.objects.exists()
    upload = SimpleUploadedFile("<b>.csv", (tmp_path / "t.csv").read_bytes())
    page = client.post("/studies/regression/", {"using": "table", "table": upload})
    assert 'name="x" value="v"' in page.text
    assert "Now choose its columns" in page.text
    assert "<b>" not in page.text
    kept = "<b>.csv#" + re.search(r"csv#(\w+)", page.text)[1]
    started = client.post("/studies/regression/", {"using": "table", "table": ["", kept], **chosen})
    work()
    assert "higher y goes with higher u" in client.get(started.url).text
