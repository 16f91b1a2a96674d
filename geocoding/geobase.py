"""The reference layers that a gazetteer is built from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Geobase:
    """Any mix of layers, in local metres. A column that is missing counts as empty."""

    addresses: pl.DataFrame | None = None  # address, x, y, parcel, zip
    parcels: pl.DataFrame | None = None  # parcel, wkb
    streets: pl.DataFrame | None = None  # name, wkb, left_from, left_to, right_from, right_to, alias, zip
    places: pl.DataFrame | None = None  # name, x, y, address
    aliases: pl.DataFrame | None = None  # alias, street
    towns: Sequence[str] = ()  # names and suffixes that mean this town
