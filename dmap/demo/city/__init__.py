"""An invented city, generated from a seed: its map, four years of police records, and the truth behind them."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from dmap.demo.city.events import DAYS, TIMEZONE, Events
from dmap.demo.city.files import Extract, write_geobase, write_records
from dmap.demo.city.grounds import weigh_grounds
from dmap.demo.city.paperwork import Paperwork
from dmap.demo.city.town import Town, build_town
from dmap.demo.city.truth import Truth, reveal
from dmap.demo.city.wording import address_book, write_down
from dmap.errors import Refusal

__all__ = ["TIMEZONE", "City", "Extract", "Truth", "generate"]


class City:
    name = "Wrenford"
    timezone = TIMEZONE

    def __init__(self, seed: int, town: Town, events: Events) -> None:
        self._seed, self._town, self._events = seed, town, events
        self.truth: Truth = reveal(town, events, self._written_events)

    def write(self, folder: Path | str) -> list[Extract]:
        """Write the city's files, and list them in the order in which they load."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        office = Paperwork(self._seed, self._town.lots, self._events.grounds.weights["homes"], self._events.end_s)
        geobase = list(write_geobase(folder, self.name, self._town, self._events.today))
        return geobase + write_records(folder, map(office.tables, self._written_events()))

    def _written_events(self) -> Iterator[pl.DataFrame]:
        book = address_book(self._seed, self._town)
        return (write_down(self._seed, book, events) for events in self._events.batches())


def generate(seed: int = 1, today: date | None = None, records: int = 120_000, size: float = 1.0) -> City:
    """About 20,000 x `size` addresses, and about `records` calls and incidents that end as `today` begins."""
    limits = {"seed": (seed, 0, 2**32 - 1), "records": (records, 100, 30_000_000), "size": (size, 0.1, 20)}
    for name, (value, low, high) in limits.items():
        if not low <= value <= high:
            raise Refusal(f"The demo city cannot have {name} {value:,}. Choose a value from {low:,} to {high:,}.")
    today = today or datetime.now(ZoneInfo(TIMEZONE)).date()
    town = build_town(seed, size)
    return City(seed, town, Events(weigh_grounds(seed, town), today - timedelta(days=DAYS), today, records))
