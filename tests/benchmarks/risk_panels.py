"""Panels for the risk model's tests and benchmarks: simulated ones with their truth, and published ones."""

from pathlib import Path

import numpy as np
import polars as pl
import shapely
from pyogrio import raw
from scipy import linalg

from analysis.graph import Graph, touching
from analysis.risk.model import Panel, expected_counts


def lattice(rows, columns):
    return Graph.of_lattice(rows, columns).edges


def laplacian(count, edges):
    matrix = np.zeros((count, count))
    matrix[edges[:, 0], edges[:, 1]] = matrix[edges[:, 1], edges[:, 0]] = -1
    return matrix - np.diag(matrix.sum(axis=1))


def modes(count, edges):
    """The eigenvalues and eigenvectors of a graph's Laplacian, without those that are level on each component."""
    values, vectors = linalg.eigh(laplacian(count, edges))
    return values[values > 1e-9], vectors[:, values > 1e-9]


def simulated(rng, edges, expected, sds=(0.5, 0.15, 0.1, 0.15), form="constant", alpha=0.0):
    """A panel drawn from the model with a normal CAR, and its true risks."""
    (periods, areas), (sd_u, sd_v, sd_g, sd_d) = expected.shape, sds
    in_space, maps = modes(areas, edges)
    in_time, waves = linalg.eigh(laplacian(periods, lattice(1, periods)))
    noise = rng.standard_normal((1 if form == "constant" else periods, len(in_space)))
    u = waves @ (noise / np.sqrt(in_space + in_time[:, None])) if form == "linked" else noise / np.sqrt(in_space)
    g = np.cumsum(rng.standard_normal((periods, 1)), axis=0)
    noises = sd_v * rng.standard_normal(areas) + sd_d * rng.standard_normal((periods, areas))
    risk = np.exp(alpha + sd_u * u @ maps.T + sd_g * (g - g.mean()) + noises)
    return Panel(rng.poisson(expected * risk).astype(float), expected, edges), risk


def standard(rows, columns, periods, form="constant", mean=5.0, **truth):
    expected = np.full((periods, rows * columns), mean)
    return simulated(np.random.default_rng(1), lattice(rows, columns), expected, form=form, **truth)[0]


def _panel(folder: Path, frame, area, period=None, covariates=()):
    frame = frame.sort([period, area] if period else area)
    names = {name: index for index, name in enumerate(frame[area].unique(maintain_order=True))}
    edges = np.array([[names[a], names[b]] for a, b in pl.read_csv(folder / "edges.csv").iter_rows()])
    columns = [frame[name].to_numpy().reshape(-1, len(names)) * 1.0 for name in ("observed", "expected", *covariates)]
    return Panel(columns[0], columns[1], edges, tuple(columns[2:]))


def scotland(reference):
    frame = pl.read_csv(reference / "scotland_lip/lip.csv").with_columns(x=pl.col("aff_pct") / 10)
    return _panel(reference / "scotland_lip", frame, "id", covariates=["x"])


def new_york(reference):
    frame = pl.read_csv(reference / "nyc_pedestrian/tracts.csv")
    frame = frame.with_columns(observed="events_2001", expected=pl.col("pop_2001").clip(10))
    return _panel(reference / "nyc_pedestrian", frame, "id")


def glasgow(reference):
    frame = pl.read_csv(reference / "glasgow_spacetime/panel.csv")
    return _panel(reference / "glasgow_spacetime", frame, "IZ", "year", ["jsa", "price", "pm10"])


def ohio(reference):
    frame = pl.read_csv(reference / "ohio_lung/strata.csv").group_by("NAME", "year")
    panel = _panel(reference / "ohio_lung", frame.agg(observed=pl.sum("y"), expected=pl.sum("n")), "NAME", "year")
    return Panel(panel.observed, expected_counts(panel.observed, panel.expected), panel.edges)


def st_louis(reference):
    """Robberies by neighbourhood and the month in which they were booked, for each one's surface."""
    meta, _, wkb, fields = raw.read(reference / "st_louis/neighborhoods.shp.zip")
    outlines, numbers = shapely.from_wkb(wkb), fields[list(meta["fields"]).index("NHD_NUM")]
    rows = pl.read_csv(reference / "st_louis/crimes_2008_2018.csv.gz", infer_schema=False)
    rows = rows.select("CodedMonth", pl.col("Count", "Crime", "Neighborhood").str.strip_chars().cast(int, strict=False))
    rows = rows.filter(pl.col("Crime") // 10_000 == 3, pl.col("Neighborhood").is_in(numbers.tolist()))
    months, month = np.unique(rows["CodedMonth"].to_numpy(), return_inverse=True)
    observed = np.zeros((len(months), len(numbers)))
    area = rows["Neighborhood"].replace_strict(numbers.tolist(), range(len(numbers))).to_numpy()
    np.add.at(observed, (month, area), rows["Count"].to_numpy())
    observed, surface = observed.clip(0), np.tile(shapely.area(outlines), (len(months), 1))
    return Panel(observed, expected_counts(observed, surface), touching(outlines, 3, corners=False).edges)


def of_result(folder):
    """The panel that `dmap analyze risk` fitted, from its files."""
    rows = pl.read_csv(folder / "risk.csv", schema_overrides={"area": pl.String})
    names = {name: at for at, name in enumerate(rows["area"].unique(maintain_order=True))}
    edges = [[names[a], names[b]] for a, b in pl.read_csv(folder / "neighbours.csv", infer_schema=False).rows()]
    counts = (rows[name].fill_null(0).to_numpy().reshape(len(names), -1).T * 1.0 for name in ("observed", "expected"))
    return Panel(*counts, np.array(edges))


def as_files(panel, folder):
    """Write a ready table and its edges, and return the settings that name them."""
    period, area = np.indices(panel.observed.shape).reshape(2, -1)
    columns = {"area": area, "period": period + 2001, "observed": panel.observed.ravel().astype(int)}
    columns |= {"expected": panel.expected.ravel()} | {f"x{j}": x.ravel() for j, x in enumerate(panel.covariates)}
    pl.DataFrame(columns).write_csv(folder / "table.csv")
    pl.DataFrame(panel.edges, ["a", "b"], orient="row").write_csv(folder / "edges.csv")
    return [f"table={folder / 'table.csv'}", f"edges={folder / 'edges.csv'}"]


def namibia_edges(reference):
    pairs = pl.read_csv(reference / "namibia/edges.csv").to_numpy()
    return np.unique(pairs, return_inverse=True)[1].reshape(-1, 2)


def awkward():
    """Small, with a covariate, two components, an island and an area with no events: for checking against PyMC."""
    rng, edges = np.random.default_rng(5), np.r_[lattice(3, 4), [[12, 13], [13, 14]]]
    x, expected = rng.standard_normal((4, 16)), rng.gamma(3, 3, (4, 16))
    observed = simulated(rng, edges, expected * np.exp(0.2 * x), (0.5, 0.2, 0.2, 0.2), "linked")[0].observed
    observed[:, 5], expected[:, 5] = 0, 0.5
    return Panel(observed, expected, edges, (x,))
