"""St. Louis and Portland as monthly histories, on grids of their own state plane feet."""

import numpy as np
import polars as pl
import pyproj
import shapely

from analysis.forecast.history import Events, History, Lattice
from tests.reference_data import ROOT

FOOT_M = 0.3048
OFFENCES = {"drugs": [18], "weapons": [15], "robbery": [3], "assault": [4, 9]}  # Crime // 10000
BACKGROUND = [[5], [6], [7], [14], [24], [16, 21, 22, 25], [1, 8, 10, 11, 13], [12, 19, 20, 26]]
PORTLAND = ROOT / "reference" / "nij_portland"


class City:
    def __init__(self, boundary, crs, cell_ft, first, months):
        to_feet = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
        parts = shapely.make_valid(shapely.get_parts(shapely.from_geojson(boundary.read_text())))
        ground = shapely.transform(
            shapely.union_all(parts), lambda points: np.column_stack(to_feet.transform(*points.T))
        )
        self.cell_ft, self.square_ft = cell_ft, ground.area
        self.west, self.south, east, north = np.floor(np.array(ground.bounds) / cell_ft).astype(int)
        y, x = np.mgrid[self.south : north + 1, self.west : east + 1] * cell_ft
        shapely.prepare(ground)
        inside = shapely.intersects(ground, shapely.box(x, y, x + cell_ft, y + cell_ft))
        edges = (np.datetime64(first) + np.arange(months + 2)).astype("M8[D]").astype(int)
        self.lattice = Lattice(inside.astype(float), cell_ft * FOOT_M, edges)

    def events(self, rows):
        row, column = rows["y"].to_numpy() / self.cell_ft - self.south, rows["x"].to_numpy() / self.cell_ft - self.west
        inside = self.lattice.inside
        kept = (row >= 0) & (row < inside.shape[0]) & (column >= 0) & (column < inside.shape[1])
        kept[kept] = inside[row[kept].astype(int), column[kept].astype(int)]
        points, place = np.unique((row + 1j * column)[kept], return_inverse=True)
        return Events(points.real, points.imag, place, rows["day"].to_physical().to_numpy()[kept], np.ones(kept.sum()))

    def history(self, target, leading, background):
        counted = (
            {name: self.lattice.count(self.events(rows)) for name, rows in each.items()}
            for each in (leading, background)
        )
        return History.of(self.lattice, self.events(target), *counted)


def st_louis_rows():
    """Those with a Count of 1, dated by DateOccur."""
    wanted = ["DateOccur", "Count", "Crime", "XCoord", "YCoord"]
    rows = pl.read_csv(ROOT / "st_louis" / "crimes_2008_2018.csv.gz", infer_schema=False, columns=wanted)
    return (
        rows.filter(pl.col("Count").str.strip_chars() == "1")
        .select(
            x=pl.col("XCoord").cast(float, strict=False),
            y=pl.col("YCoord").cast(float, strict=False),
            day=pl.col("DateOccur").str.extract(r"^(\S+)").str.to_date("%m/%d/%Y", strict=False),
            offence=pl.col("Crime").str.strip_chars().cast(int) // 10000,
        )
        .drop_nulls()
    )


def st_louis(rows, offence, cell_ft):
    """2008 to 2018."""
    city = City(ROOT / "st_louis" / "city_boundary.geojson", "ESRI:102696", cell_ft, "2008-01", 132)
    leading = {name: rows.filter(pl.col("offence").is_in(codes)) for name, codes in OFFENCES.items()}
    background = {str(codes): rows.filter(pl.col("offence").is_in(codes)) for codes in BACKGROUND}
    return city.history(leading.pop(offence), leading, background)


def portland():
    """The city in cells of 250 ft, with the 60 months to February 2017, and each offence's rows."""
    rows = {
        name: pl.read_csv(PORTLAND / f"{name}_2012_2017.csv", try_parse_dates=True).rename({"date": "day"})
        for name in ("burglary", "vehicle_theft")
    }
    return City(PORTLAND / "police_districts.geojson", 2913, 250, "2012-03", 60), rows
