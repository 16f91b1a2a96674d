"""The demo city, read back from its files. Expected values are the planted truth or properties of any real city."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import shapely
from pyproj import Transformer
from pytest import approx

from dmap.demo.city import generate
from dmap.errors import Refusal
from dmap.runtime import geolibs

TODAY = date(2027, 1, 3)
METRES = "EPSG:32613"


class Files:
    def __init__(self, folder, **options):
        self.city = generate(**{"today": TODAY} | options)
        self.truth = self.city.truth
        self.extracts = self.city.write(folder)

    def path(self, kind, layer=None):
        return next(each.path for each in self.extracts if (each.kind, each.layer) == (kind, layer))

    def table(self, kind, layer=None):
        text = dict.fromkeys(["Beat", "GEOID", "Weapon"], pl.String)
        header = pl.read_csv(self.path(kind, layer), infer_schema=False).columns
        overrides = {name: text[name] for name in header if name in text}
        return pl.read_csv(self.path(kind, layer), try_parse_dates=True, schema_overrides=overrides)

    def layer(self, kind, layer=None):
        """Shapes in metres, and their columns."""
        geolibs.load()
        from pyogrio import raw

        meta, _, wkb, values = raw.read(self.path(kind, layer))
        move = Transformer.from_crs(meta["crs"], METRES, always_xy=True).transform
        columns = pl.DataFrame({name: column.tolist() for name, column in zip(meta["fields"], values, strict=True)})
        return shapely.transform(shapely.from_wkb(wkb), move, interleaved=False), columns

    def offences(self, *names):
        """One row per case whose first offence is among these, with its true time and point."""
        first = self.table("incidents").unique("Case Number", keep="first", maintain_order=True)
        truth = self.truth.records("incidents")
        return first.filter(pl.col("Offense").is_in(names)).join(truth, left_on="Case Number", right_on="id")


def points(lon, lat):
    return shapely.points(*Transformer.from_crs("EPSG:4326", METRES, always_xy=True).transform(lon, lat))


def count_near(rows, site, radius_m, first, last):
    rows = rows.filter(pl.col("time").dt.date().is_between(first, last))
    return (shapely.distance(points(rows["lon"], rows["lat"]), points(site.lon, site.lat)) <= radius_m + 1).sum()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module", params=[(1, 0.15), (2, 0.1), (3, 0.15), (4, 0.5)], ids=str)
def any_city(request, tmp_path_factory):
    seed, size = request.param
    return Files(tmp_path_factory.mktemp("small"), seed=seed, size=size, records=3000)


def test_the_default_city_has_the_size_asked_for(demo):
    assert 15_000 < len(demo.table("addresses")) < 25_000
    assert len(demo.table("calls")) + demo.table("incidents")["Case Number"].n_unique() == approx(120_000, rel=0.01)


def test_the_seed_decides_every_byte(tmp_path):
    def contents(name, seed):
        return [each.path.read_bytes() for each in Files(tmp_path / name, seed=seed, size=0.15, records=3000).extracts]

    first = contents("a", 1)
    assert contents("b", 1) == first
    assert not set(contents("c", 2)) & set(first)


def test_past_days_do_not_depend_on_today_or_on_batches(tmp_path, monkeypatch):
    earlier = Files(tmp_path / "a", size=0.15, records=8000, today=TODAY - timedelta(days=400))
    monkeypatch.setattr("dmap.demo.city.events.BATCH", 900)
    later = Files(tmp_path / "b", size=0.15, records=8000)
    # A supplemental report leaves with its case, up to two weeks after the start.
    start, end = later.truth.first_day + timedelta(days=15), earlier.truth.last_day
    for kind, time in {"calls": "Received", "incidents": "Reported", "arrests": "Arrest Date"}.items():
        a, b = (city.table(kind).filter(pl.col(time).dt.date().is_between(start, end)) for city in (earlier, later))
        assert len(a) > 100
        assert a.sort(a.columns).equals(b.sort(b.columns))


def test_values_out_of_range_are_refused():
    with pytest.raises(Refusal, match="size 500"):
        generate(size=500)


def test_parcels_hold_their_address_and_overlap_nothing(any_city):
    parcels, keys = any_city.layer("parcels")
    addresses = any_city.table("addresses")
    assert addresses["Address"].is_unique().all() and addresses["Parcel ID"].is_unique().all()
    assert keys["Parcel ID"].equals(addresses["Parcel ID"])
    assert shapely.contains(parcels, points(addresses["Longitude"], addresses["Latitude"])).all()
    tree = shapely.STRtree(parcels)
    assert tree.query(parcels, "intersects").shape[1] == len(parcels)
    for kind, layer in (("streets", None), ("context", "water"), ("context", "parks")):
        assert tree.query(any_city.layer(kind, layer)[0], "intersects").size == 0


def test_each_address_lies_in_one_range_on_the_right_side_of_its_street(any_city):
    lines, streets = any_city.layer("streets")
    addresses = any_city.table("addresses").with_columns(
        number=pl.col("Address").str.extract(r"^(\d+)").cast(int), Name=pl.col("Address").str.extract(r" (.*)")
    )
    found = addresses.join(streets.with_row_index(), on="Name").filter(
        pl.col("number").is_between("Right From", "Left To")
    )
    assert found["Address"].sort().equals(addresses["Address"].sort())
    doors, line = points(found["Longitude"], found["Latitude"]), lines[found["index"]]
    share = ((found["number"] - found["Right From"]) / (found["Left To"] - found["Right From"])).to_numpy()
    here, ahead = (shapely.line_interpolate_point(line, share + step, normalized=True) for step in (0, 0.01))
    assert shapely.distance(here, doors).max() < 30
    way, out = (shapely.get_coordinates(each) - shapely.get_coordinates(here) for each in (ahead, doors))
    assert ((way[:, 0] * out[:, 1] > way[:, 1] * out[:, 0]) == (found["number"] % 2 == 1).to_numpy()).all()


@pytest.mark.parametrize("layer", ["districts", "beats", "tracts"])
def test_areas_tile_the_city(any_city, layer):
    (city,), _ = any_city.layer("boundary")
    areas, names = any_city.layer("areas", layer)
    assert shapely.is_valid(areas).all() and names.to_series().is_unique().all()
    assert shapely.area(areas).sum() == approx(city.area, rel=1e-5)
    assert shapely.union_all(areas).symmetric_difference(city).area < 1e-5 * city.area


def test_the_river_has_a_few_bridges(demo):
    (water,), _ = demo.layer("context", "water")
    lines, streets = demo.layer("streets")
    assert 2 <= streets.filter(shapely.intersects(lines, water))["Name"].n_unique() <= 7


def test_places_stand_at_their_addresses(any_city):
    addresses = any_city.table("addresses")
    for layer in ("schools", "playgrounds", "bars", "stations", "landmarks"):
        shapes, places = any_city.layer("places", layer)
        at = places.join(addresses, on="Address", maintain_order="left")
        assert shapely.distance(shapes, points(at["Longitude"], at["Latitude"])).max() < 0.1
        assert (shapely.area(shapes) > 0).all() == (layer in ("schools", "playgrounds"))


def test_times_are_ordered_exist_on_the_clock_and_end_yesterday(demo):
    calls, incidents = demo.table("calls"), demo.table("incidents")
    assert (calls["Received"].min().date(), calls["Received"].max().date()) == (date(2023, 1, 3), date(2027, 1, 2))
    assert (incidents["Occurred From"] <= incidents["Occurred To"]).all()
    assert (incidents["Occurred To"].fill_null(incidents["Occurred From"]) <= incidents["Reported"]).all()
    columns = [calls["Received"], demo.table("arrests")["Arrest Date"], *incidents.select(pl.col(pl.Datetime))]
    times = pl.concat(columns).drop_nulls()
    assert times.max() < datetime(2027, 1, 3)
    assert not times.dt.replace_time_zone(demo.city.timezone, ambiguous="earliest", non_existent="null").has_nulls()


def test_written_addresses_mean_the_true_point(demo):
    calls = demo.table("calls").join(demo.truth.records("calls"), left_on="Call Number", right_on="id", validate="1:1")
    forms = {form: rows for (form,), rows in calls.group_by("form")}
    assert set(forms) == {"exact", "spelt out", "unit", "mistyped", "intersection", "block", "place", "unknown"}
    addresses = demo.table("addresses").with_columns(pl.col("Address").str.to_uppercase())
    exact = forms["exact"].join(addresses, on="Address")
    assert len(exact) == len(forms["exact"])
    assert exact.select("lon", "lat").to_numpy() == approx(exact.select("Longitude", "Latitude").to_numpy(), abs=1e-6)
    assert forms["mistyped"].join(addresses, on="Address").is_empty()

    beats, names = demo.layer("areas", "beats")
    beat = beats[exact["Beat"].replace_strict(names["Name"], range(len(beats)))]
    shapely.prepare(beat)
    assert shapely.contains(beat, points(exact["lon"], exact["lat"])).all()

    lines, streets = demo.layer("streets")
    for text, lon, lat in forms["intersection"].head(300).select("Address", "lon", "lat").rows():
        meeting = streets.filter(shapely.dwithin(lines, points(lon, lat), 0.1))["Name"].str.to_uppercase()
        assert {part.strip() for part in text.replace(" AND ", "/").replace("&", "/").split("/")} <= set(meeting)


def test_cases_link_calls_reports_arrests_and_persons(demo):
    calls, incidents, arrests, persons = (demo.table(kind) for kind in ("calls", "incidents", "arrests", "persons"))
    offences, supplements = (incidents.filter(pl.col("Report Type") == each) for each in ("Offense", "Supplemental"))
    cases = set(offences["Case Number"])
    for table in (calls, supplements, arrests, persons):
        assert set() < set(table["Case Number"].drop_nulls()) <= cases
    assert len(offences) > len(cases)
    assert supplements["Address"].is_null().all()
    arrestees = persons.filter(pl.col("Role") == "Arrestee")
    assert set(arrestees["Case Number", "Person ID"].rows()) == set(arrests["Case Number", "Person ID"].rows())
    assert not persons["Case Number", "Person ID"].is_duplicated().any()
    assert persons["Person ID", "Name", "Birth Date", "Home Address"].unique()["Person ID"].is_unique().all()
    assert persons.filter(pl.col("Role") == "Victim")["Person ID"].value_counts()["count"].max() >= 5
    assert demo.table("properties").filter(pl.col("Zoning") != "P")["Owner"].value_counts()["count"].max() >= 10


def test_every_case_with_a_minor_is_marked_juvenile(demo):
    cases = demo.table("incidents").filter(pl.col("Report Type") == "Offense")
    people = demo.table("persons").join(cases, on="Case Number")
    minors = people.filter(pl.col("Birth Date").dt.offset_by("18y") > pl.col("Reported").dt.date())
    assert len(minors) > 100 and set(minors["Juvenile"]) == {"Y"}
    assert set(demo.truth.sex_offenses) <= set(cases["Offense"])


def test_the_station_and_the_nuisance_bar_are_the_busiest_addresses(demo):
    calls = demo.table("calls")
    citizens = calls.filter(pl.col("Call Type").replace_strict(demo.truth.initiators) == "citizen")
    assert calls["Address"].mode().item() == demo.truth.station.address.upper()
    assert citizens["Address"].mode().item() == demo.truth.busiest_address.address.upper()
    bars = demo.layer("places", "bars")[1]
    assert bars.filter(pl.col("Nuisance") == "Y")["Address"].item() == demo.truth.nuisance_bar.address


@pytest.mark.parametrize("offence", ["Burglary", "Motor Vehicle Theft"])
def test_true_times_follow_the_planted_week_and_seasons_within_their_windows(demo, offence):
    cases, time = demo.offences(offence), pl.col("time")
    assert cases.select(time.dt.truncate("1m").is_between("Occurred From", "Occurred To").all()).item()
    hour = cases.select((time.dt.weekday().cast(int) - 1) * 24 + time.dt.hour()).to_series()
    expected = demo.truth.hour_of_week[offence] * len(cases)
    chi_square = ((np.bincount(hour, minlength=168) - expected) ** 2 / expected).sum()
    assert chi_square < 229  # the 99.9% point with 167 degrees of freedom
    days = np.array([31, 28.25, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
    daily = np.bincount(cases["time"].dt.month())[1:] / days
    assert daily / daily.mean() == approx(demo.truth.month_factors[offence], abs=0.2)


def test_hot_spots_are_hot_only_in_their_time(demo):
    violence, truth = demo.offences("Robbery", "Aggravated Assault"), demo.truth
    whole = [spot for spot in truth.hot_spots if truth.first_day <= spot.first and spot.last <= truth.last_day]
    assert len(whole) > 10
    for spot in whole:
        during = count_near(violence, spot.centre, spot.radius_m, spot.first, spot.last)
        ever = count_near(violence, spot.centre, spot.radius_m, truth.first_day, truth.last_day)
        assert during > 25 and during / 240 > 2 * (ever - during) / (1461 - 240)


def test_operations_displace_drug_sales(demo):
    sales = demo.offences("Drug Sale")
    assert len(demo.truth.operations) == 4
    for each in demo.truth.operations:
        periods = (date(each.first.year, 1, 1), each.first - timedelta(days=1)), (each.first, each.last)
        target, nearby = (
            [count_near(sales, site, each.radius_m, *period) for period in periods]
            for site in (each.target, each.displaced_to)
        )
        assert target[0] > 5 * target[1] and nearby[1] > 5 * nearby[0]


def test_burglary_has_near_repeats_and_vandalism_has_none(demo):
    def knox_ratio(cases):
        where, day = points(cases["lon"], cases["lat"]), cases["time"].dt.date().to_physical().to_numpy()
        a, b = shapely.STRtree(where).query(where, "dwithin", distance=demo.truth.near_repeats.within_m)
        lag = day[b] - day[a]
        return ((lag >= 1) & (lag <= 7)).sum() / (((lag >= 8) & (lag <= 35)).sum() / 4)

    assert knox_ratio(demo.offences("Burglary")) > 2
    assert knox_ratio(demo.offences("Vandalism")) == approx(1, abs=0.25)


def test_tract_rates_follow_the_planted_risk_and_poverty(demo):
    cases = demo.offences("Vandalism", "Domestic Assault", "Fraud")
    tracts, names = demo.layer("areas", "tracts")
    census = names.join(demo.table("attributes", "tracts"), on="GEOID", maintain_order="left")
    counts = np.bincount(shapely.STRtree(points(cases["lon"], cases["lat"])).query(tracts, "contains")[0])
    expected = (census["Population"] * census["GEOID"].replace_strict(demo.truth.tract_risk)).to_numpy()
    expected = expected * counts.sum() / expected.sum()
    assert ((counts - expected) ** 2 / expected).mean() < 1.75  # the 99.9% point of chi-square / df, for 49
    slope = np.polyfit(census["Poverty Rate"], np.log(counts / census["Population"].to_numpy()), 1)[0]
    assert slope == approx(demo.truth.poverty_effect, abs=0.008)
