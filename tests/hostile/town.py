"""The files of a town of 6 by 6 blocks. Every name, heading and field in them carries hostile text.

A field that holds text carries it in the ordinary rows. Each field also gets one row in which it holds nothing else,
so that a date, a number or a shape meets it too. The fields are the importer's own list, so a new one is included.
"""

import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import shapely
from django.core.management import call_command

from dmap.imports.reading import FIELDS
from tests.hostile.marks import NEXT_HEADER, marked

WEST, SOUTH, BLOCK, SIDE = -88.0, 43.0, 0.002, 6
BOX = f"{WEST},{SOUTH},{WEST + SIDE * BLOCK:.3f},{SOUTH + SIDE * BLOCK:.3f}"
STREETS = ("OAK ST", "ELM ST", "ASH ST", "FIR ST", "YEW ST", "BAY ST")
HOMES = [
    (f"{100 * column + 100} {street}", column, row) for row, street in enumerate(STREETS) for column in range(SIDE)
]
HOME, PARCEL, CASE = HOMES[0][0], marked("parcel id"), marked("case number")
DISTRICTS, TRACTS, CATEGORY = marked("district layer") + " districts", marked("tract layer"), marked("category name")
VARIABLE, LAST_DAY = marked("values heading"), "2024-06-30"


def at(column, row):
    return round(WEST + (column + 0.5) * BLOCK, 6), round(SOUTH + (row + 0.5) * BLOCK, 6)


def block(column, row, columns=1, rows=1):
    return shapely.box(*at(column - 0.5, row - 0.5), *at(column + columns - 0.5, row + rows - 0.5)).wkt


def road(row):
    return shapely.LineString([at(-0.5, row - 0.1), at(SIDE - 0.5, row - 0.1)]).wkt


def texts(kind, *fields):
    return {field: marked(f"{kind} {field}") + NEXT_HEADER for field in fields}


def parcel(number):
    return f"P{number}" if number else PARCEL


def tract(number):
    return f"{marked('tract name')} {number}"


def records(kind, count, days):
    """A third are at HOME, so that it leads every list. The last are one case, a week before the end."""
    random, end = np.random.default_rng(0), datetime.fromisoformat(LAST_DAY) + timedelta(1)
    rows = []
    for number, before in enumerate(np.linspace(days, 0.01, count)):
        start = end - timedelta(before)
        home = HOMES[0 if number % 3 == 0 else random.integers(len(HOMES))][0]
        rows.append(
            texts(kind, "category", "zone", "disposition")
            | {"id": f"{marked(f'{kind} id')} {number}", "case": f"C{number}", "address": home}
            | {"start": f"{start:%Y-%m-%d %H:%M}", "end": f"{start + timedelta(hours=number % 4):%Y-%m-%d %H:%M}"}
        )
    return [*rows, rows[-1] | {"id": marked(f"{kind} id"), "case": CASE, "address": HOME}]


def files():
    """(kind, source or layer, rows), in the order of loading."""
    numbered = list(enumerate(HOMES))
    points = [dict(zip("xy", at(column, row), strict=True)) for _, column, row in HOMES]
    ranges = {"left_from": 100, "left_to": 698, "right_from": 101, "right_to": 699}
    owned = texts("properties", "owner", "land_use", "zoning", "tax_status")
    owned |= {"value": 90_000, "sale_date": "2020-05-13", "sale_price": 80_000}
    place = texts("places", "name", "category", "licence") | points[0] | {"address": HOME}
    person = texts("persons", "id", "name", "role") | {"case": CASE, "birth_date": "1980-01-22", "address": HOME}
    halves = [{"name": f"{marked('district name')} {n}", "geometry": block(3 * n, 0, 3, SIDE)} for n in range(2)]
    return [
        ("boundary", marked("boundary layer"), [{"geometry": block(0, 0, SIDE, SIDE)}]),
        ("parcels", marked("parcel points layer"), [{"parcel": "Q", **points[0]}]),
        (
            "parcels",
            marked("parcel layer"),
            [{"parcel": parcel(n), "address": home, "geometry": block(x, y)} for n, (home, x, y) in numbered],
        ),
        (
            "addresses",
            marked("address layer"),
            [{"address": home, "parcel": parcel(n), **points[n]} for n, (home, _, _) in numbered],
        ),
        (
            "streets",
            marked("street layer"),
            [{"name": name, "geometry": road(row), **ranges} for row, name in enumerate(STREETS)],
        ),
        (
            "properties",
            marked("property layer"),
            [owned | {"parcel": parcel(n), "address": home} for n, (home, _, _) in numbered],
        ),
        ("areas", DISTRICTS, halves),
        ("areas", TRACTS, [{"name": tract(n), "geometry": block(x, y)} for n, (_, x, y) in numbered]),
        ("attributes", TRACTS, [{"name": tract(n), "values": 100 + n * 37 % 41} for n, _ in numbered]),
        ("places", marked("place layer") + " schools", [place]),
        ("context", marked("context layer") + " parks", [texts("context", "name") | {"geometry": block(2, 2, 2, 2)}]),
        ("incidents", marked("incident source"), records("incidents", 1500, 1277)),
        ("calls", marked("call source"), records("calls", 200, 100)),
        ("arrests", marked("arrest source"), records("arrests", 20, 20)),
        ("persons", marked("person source"), [person]),
    ]


def write(kind, rows, folder):
    """Gives the arguments of `dmap import` after the kind."""
    unused = ("x", "y") if "geometry" in rows[0] else ("geometry",)  # a file gives one or the other
    fields = [field.name for field in FIELDS[kind] if field.name not in unused]
    # Ids stay distinct, or the rows would be taken for one.
    odd = [rows[-1] | {"id": f"odd {field}"} | texts(kind, field) for field in fields]
    headings = {field: marked(f"{field} heading") for field in [*fields, "kept"]}
    cells = [{field: row.get(field) for field in fields} | texts(kind, "kept") for row in rows + odd]
    path = folder / f"{marked(f'{kind} file')}{NEXT_HEADER}.csv"
    table = pl.DataFrame(cells, dict.fromkeys(headings, pl.String), strict=False).rename(headings)
    path.write_text("sep=,\n" + table.write_csv())  # every cell holds more semicolons than commas
    flags = [f"--column={field}={headings[field]}" for field in fields]
    if kind == "attributes":
        return [path, *flags, "--year=2020"]
    return [path, *flags, f"--keep={headings['kept']}"]


def load(folder):
    call_command("configure", "--timezone=America/Chicago", f"--name={marked('agency name')}", stdout=io.StringIO())
    for kind, name, rows in files():
        call_command("import", kind, *map(str, write(kind, rows, folder)), f"--source={name}", stdout=io.StringIO())
