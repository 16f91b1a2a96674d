"""A Selection's totals by day, for many categories and areas from one reading."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dmap.accounts.models import Clearance
from dmap.geobase.models import Area
from dmap.records import counting
from dmap.records.selection import Selection


def by_day(selection: Selection, clearance: Clearance, categories: Sequence[str], areas: Sequence[Area]) -> NDArray:
    """Totals by area, category and day: what `counting.totals` gives for the selection narrowed to each.

    The first area is everywhere, and the first category everything. The selection has both its dates, and the areas
    are of one layer.
    """
    assert selection.first and selection.last
    days = (selection.last - selection.first).days + 1
    found, weight = counting.rows(selection, clearance)
    cell = found["day"] - np.datetime64(selection.first, "D").astype(int)
    if areas:
        members = counting.memberships(areas[0].layer)
        row_of = np.zeros(1 + max(found["location"].max(initial=0), members["location"].to_numpy().max(initial=0)), int)
        rows = members["area"].replace_strict({area.id: row for row, area in enumerate(areas, 1)}, default=0)
        row_of[members["location"].to_numpy()] = rows.to_numpy()
        cell += days * row_of[found["location"]]

    counts, codeset = np.zeros((1 + len(areas), 1 + len(categories), days), np.int64), found["codeset"].astype(np.intp)
    for column, name in enumerate(["", *categories]):
        codesets = replace(selection, category=(name,)).codesets(clearance) if name else None
        chosen = slice(None) if codesets is None else np.flatnonzero(counting.among(codeset, codesets))
        counts[:, column] = np.bincount(cell[chosen], weight[chosen], len(counts) * days).reshape(-1, days)
    counts[0] = counts.sum(axis=0)  # it held those in none of the areas
    return counts
