"""The reference cities as geobases and scored rows, fed as their agencies publish them."""

import polars as pl
import pyogrio.raw
import shapely
from pyproj import Transformer

from geocoding import Geobase
from tests.reference_data import reference

RIGHT_M = 150
FAR_M = 400
US_FOOT_M = 1200 / 3937
RANGE_COLUMNS = ("left_from", "left_to", "right_from", "right_to")
TO_MASSACHUSETTS = Transformer.from_crs(4326, 26986, always_xy=True)


def table(name, **options):
    return pl.read_csv(reference(name), infer_schema=False, **options)


def layer(name, to_metres):
    meta, _, wkb, fields = pyogrio.raw.read(reference(name))
    shapes = shapely.transform(shapely.from_wkb(wkb, on_invalid="ignore"), to_metres, interleaved=False)
    columns = {field: values.tolist() for field, values in zip(meta["fields"], fields, strict=True)}
    return pl.DataFrame(columns | {"wkb": shapely.to_wkb(shapes).tolist()}, strict=False)


def joined(*columns):
    return pl.concat_str(columns, separator=" ", ignore_nulls=True)


def ranges(*columns):
    return {name: pl.col(c).cast(pl.Int64, strict=False) for name, c in zip(RANGE_COLUMNS, columns, strict=True)}


def from_feet(column):
    return pl.col(column).cast(pl.Float64, strict=False) * US_FOOT_M


def from_degrees(frame, lon, lat):
    x, y = TO_MASSACHUSETTS.transform(*frame.select(pl.col(lon, lat).cast(pl.Float64)).to_numpy().T)
    return frame.with_columns(x=x, y=y)


def milwaukee(points=True):
    """Address points and the whole centreline file, rivers and railways included."""
    streets = layer("milwaukee/street_centerlines_dime.shp.zip", lambda x, y: (x * US_FOOT_M, y * US_FOOT_M))
    addresses = table("milwaukee/address_points.csv.gz")
    return Geobase(
        addresses=addresses.select(address="address_string", x=from_feet("x"), y=from_feet("y")) if points else None,
        streets=streets.select(
            "wkb", name=joined("DIR", "STREET", "STTYPE"), **ranges("LO_ADD_L", "HI_ADD_L", "LO_ADD_R", "HI_ADD_R")
        ),
        towns=("Milwaukee",),
    )


def milwaukee_incidents():
    rows = table("milwaukee/wibr_2023.csv.gz").select(text="Location", x=from_feet("RoughX"), y=from_feet("RoughY"))
    return rows.drop_nulls().filter(pl.col("text").str.strip_chars() != "")


def milwaukee_calls():
    """One location per call: that of its last status row."""
    calls = table("milwaukee/calls_for_service_2018_2019.csv.gz")
    return calls.unique("Call Number", keep="last", maintain_order=True)["Location"].fill_null("")


def cambridge():
    """Parcel polygons, the assessor's file and the master address list (both by parcel id), and centrelines."""
    master = table("cambridge/master_addresses_noheader.csv", has_header=False)
    listed = master.select(address=pl.nth(6), name=pl.nth(7), parcel=pl.nth(9))
    assessed = table("cambridge/assessments_fy2014.csv.gz").select(address="Location", parcel="ML")
    streets = layer("cambridge/street_centerlines.geojson", TO_MASSACHUSETTS.transform)
    return Geobase(
        addresses=pl.concat([listed.drop("name"), assessed]),
        parcels=layer("cambridge/parcels_fy2014.geojson.zip", TO_MASSACHUSETTS.transform).select("wkb", parcel="ML"),
        streets=streets.select(
            "wkb", name="Street", alias="Alias", zip="ZIP_Left", **ranges("L_From", "L_To", "R_From", "R_To")
        ),
        places=listed.drop_nulls("name").drop("parcel"),
        towns=("Cambridge",),
    )


def cambridge_crashes():
    """Number + street, else street & cross street. Every third scored row is held aside from development."""
    rows = table("cambridge/police_crashes_2010_2012.csv").drop_nulls(["Latitude", "Longitude", "Steet Name"])
    number, street, cross = pl.col("Street Number"), pl.col("Steet Name"), pl.col("Cross Street")
    rows = from_degrees(rows, "Longitude", "Latitude").select(
        "x",
        "y",
        text=pl.when(number.is_not_null()).then(number + " " + street).otherwise(street + " & " + cross),
        numbered=number.is_not_null(),
    )
    return rows.drop_nulls("text").with_columns(held_aside=pl.int_range(pl.len()) % 3 == 2)


def pittsburgh_addresses():
    """The blotter's locations with city, state and ZIP cut off."""
    texts = table("pittsburgh/blotter_2023.csv.gz")["INCIDENTLOCATION"].drop_nulls()
    return texts.str.replace(r"(?i)\s*(Pittsburgh)?,\s*PA\b.*$", "")


def score(rows, points):
    """Percent right, far and located, given an (x, y) or (None, None) for each row."""
    found = pl.DataFrame(points, schema={"x": pl.Float64, "y": pl.Float64}, orient="row")
    off_m = ((found["x"] - rows["x"]) ** 2 + (found["y"] - rows["y"]) ** 2).sqrt()
    counts = {"right": (off_m <= RIGHT_M).sum(), "far": (off_m > FAR_M).sum(), "located": off_m.count()}
    return {name: 100 * count / len(rows) for name, count in counts.items()}


def percent_located(gazetteer, texts):
    """Of the strings that name no other town."""
    matches = [match for match in gazetteer.geocode_many(texts) if match.method != "out_of_town"]
    return 100 * sum(match.x is not None for match in matches) / len(matches)
