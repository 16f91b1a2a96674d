"""An invented town whose every position can be worked out by hand.

Streets run east with one metre to a house number, so house n of the street at y stands at x = n. Odd doors are 15 m
north of the line and even ones 15 m south.
"""

from functools import cache

import polars as pl
import shapely

from geocoding import Gazetteer, Geobase

EAST_WEST = {
    "OAK ST": 0,
    "5TH AVE": 1000,
    "ELM ST": 2000,
    "N PINE ST": 3000,
    "S PINE ST": 4000,
    "ST JAMES ST": 5000,
    "NORTH AVE": 6000,
    "W NORTH AV": 7000,
    "AVENUE B": 8000,
    "MC KINLEY BLVD": 9000,
    "12TH ST": 10_000,
    "31ST ST": 11_000,
    "DR ANNA BELLE COLERIDGE JR PKWY": 12_000,
    "LEWIS AND CLARK DR": 13_000,
    "STATE HWY 100": 14_000,
    "MT VERNON RD": 15_000,
    "RIVERTON AVE": 16_000,
}
DOORS = (12, 14, 16, 120, 400, 402, 411, 880)


def segment(name, *points, left=(None, None), right=(None, None), **more):
    ranges = dict(zip(("left_from", "left_to", "right_from", "right_to"), left + right, strict=True))
    return {"name": name, "wkb": shapely.LineString(points).wkb, **ranges, **more}


def blocks(name, y, hundreds=range(9), **more):
    return [
        segment(name, (x, y), (x + 100, y), left=(x + 1, x + 99), right=(x, x + 98), **more)
        for x in (100 * hundred for hundred in hundreds)
    ]


def door(address, x=None, y=None, **more):
    return {"address": address, "x": x, "y": y, **more}


def build(towns=(), **layers):
    frames = {name: pl.DataFrame(rows, infer_schema_length=None, strict=False) for name, rows in layers.items()}
    return Gazetteer.build(Geobase(**frames, towns=towns))


def layers():
    zips = {"N PINE ST": "11101", "S PINE ST": "11102"}
    return {
        "addresses": [
            door(f"{number} {name}", number, y + (15 if number % 2 else -15), zip=zips.get(name))
            for name, y in EAST_WEST.items()
            for number in DOORS
        ]
        + [door("9900 5TH ST", 500, 1100)],
        "streets": [row for name, y in EAST_WEST.items() for row in blocks(name, y)]
        + [
            segment("2ND AVE", (200, -500), (200, 0)),
            segment("2ND AVE", (200, 0), (200, 500)),
            segment("I-94", (650, -500), (650, 500)),
            segment("HAWTHORN ST", (300, 0), (300, 300)),
            segment("BOW RD", (100, 2000), (450, 2300), zip="11101"),
            segment("BOW RD", (450, 2300), (800, 2000), zip="11102"),
        ],
        "places": [
            {"name": "City Hall", "address": "120 Oak St"},
            {"name": "D2", "x": 700.0, "y": 40.0},
            {"name": "7 Eleven", "x": 600.0, "y": 30.0},
        ],
        "aliases": [{"alias": "Depot Rd", "street": "Elm St"}],
    }


@cache
def riverton():
    return build(towns=["Riverton"], **layers())
