"""Panels for the risk model's tests and benchmarks: simulated ones with their truth, and published ones."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import linalg

from analysis.risk.model import Panel, expected_counts


def lattice(rows, columns):
    """Rook neighbours."""
    number = np.arange(rows * columns).reshape(rows, columns)
    return np.r_[np.c_[number[:, :-1].ravel(), number[:, 1:].ravel()], np.c_[number[:-1].ravel(), number[1:].ravel()]]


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


def namibia_edges(reference):
    pairs = pl.read_csv(reference / "namibia/edges.csv").to_numpy()
    return np.unique(pairs, return_inverse=True)[1].reshape(-1, 2)
