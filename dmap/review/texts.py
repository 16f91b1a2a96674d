"""Finding stored locations by their text, without reading the whole table each time."""

import threading

import polars as pl
from django.db import connection
from django.db.models import QuerySet

from dmap import bulk
from dmap.locations.models import Location
from dmap.locations.store import with_ids
from geocoding.names import clean

_NO_LETTER = r"[^\p{L}\p{N}]"
_NEEDS_CLEANING = r"[^A-Za-z0-9 ,/#&.'\\-]|(?i)&amp;"


def squashed(texts: pl.Series) -> pl.Series:
    """The letters and digits alone, as the geocoder would read them."""
    odd = texts.str.contains(_NEEDS_CLEANING).arg_true()
    texts = texts.clone().scatter(odd, pl.Series(map(clean, texts.gather(odd)), dtype=pl.String))
    return texts.str.to_uppercase().str.replace_all(_NO_LETTER, "")


class _Index:
    """A location's text never changes and ids only rise, so only the new ones are ever read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows = pl.DataFrame(schema={"id": pl.Int32, "letters": pl.String})
        self._last: tuple = ()

    def rows(self) -> pl.DataFrame:
        with self._lock:
            if self._last != self._mark_of_last():  # the database was restored, or that location sealed
                self._rows = self._rows.clear()
            fresh = Location.objects.filter(id__gt=self._last_id()).values_list("id", "address")
            new = bulk.read(fresh, {"id": pl.Int32, "letters": pl.String})
            if new.height:
                self._rows = pl.concat([self._rows, new.with_columns(squashed(new["letters"]))])
                self._last = self._mark_of_last()
            return self._rows

    def _last_id(self) -> int:
        return int(self._rows["id"].to_numpy().max(initial=0))

    def _mark_of_last(self) -> tuple:
        last = Location.objects.filter(id=self._last_id())
        return connection.settings_dict["NAME"], *last.values_list("digest", flat=True)


_index = _Index()


def containing(text: str) -> QuerySet[Location]:
    rows = _index.rows()
    return with_ids(rows["id"].filter(rows["letters"].str.contains(squashed(pl.Series([text]))[0], literal=True)))


def beginning_with(*texts: str) -> QuerySet[Location]:
    """With any of them."""
    rows, starts = _index.rows(), squashed(pl.Series(texts, dtype=pl.String))
    begins = pl.any_horizontal(pl.lit(False), *(pl.col("letters").str.starts_with(start) for start in starts))
    return with_ids(rows.filter(begins)["id"])
