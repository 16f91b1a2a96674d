"""Calls, incidents and arrests."""

import re
from datetime import date
from hashlib import blake2s

import polars as pl

from dmap.imports.reading import cells, crs, places
from dmap.imports.reading.chunk import Chunk
from dmap.imports.reading.clock import DAY_S
from dmap.imports.reading.layout import Context, Layout
from dmap.imports.reading.table import Table
from dmap.imports.reading.times import Calendar, Moment, instants, to_utc

RETRACTION = "r"
_EARLIEST_S = (date(1900, 1, 1) - date(1970, 1, 1)).days * DAY_S


class RecordReader:
    def __init__(self, table: Table, layout: Layout, context: Context) -> None:
        self.layout, self.calendar = layout, Calendar.of(layout, context)
        self.position = places.Position(table, layout, context)
        self.moments = {
            field: Moment(columns, table.sample, self.calendar, is_end=field == "end")
            for field in ("start", "end", "reported", "booked")
            if (columns := layout.columns.get(field))
        }
        categories = layout.columns.get("category", [])
        self.by_flags = len(categories) > 1 and all(cells.is_flag(table.sample[column]) for column in categories)

    def __call__(self, chunk: Chunk) -> dict[str, pl.Series]:
        fields = {
            **self._times(chunk),
            **chunk.points(self.position),
            "id": chunk.identifier("id", drop_rounded=True),
            "case": chunk.identifier("case", drop_rounded=True),
            "parcel": chunk.identifier("parcel", drop_rounded=False),
            "address_id": chunk.identifier("address_id", drop_rounded=False),
            "codes": self._codes(chunk),
            "count": _count(chunk),
            "booked": self._booked(chunk),
            "address": chunk.address(),
            "zone": cells.label(chunk.field("zone")),
            "zip": places.zip_code(chunk.field("zip")),
            "disposition": cells.label(chunk.field("disposition")),
            "report_type": chunk.field("report_type"),
            "restricted": chunk.flag("restricted"),
        }
        in_degrees = self.layout.crs is None or crs.in_degrees(self.layout.crs)
        return {**fields, "fingerprint": _fingerprint(fields, 1e-4 if in_degrees else 10)}

    def _times(self, chunk: Chunk) -> dict[str, pl.Series]:
        moment = self.moments["start"]
        start = moment.read(chunk.text)
        chunk.reject(start["bad_date"], None, "is not a date. Correct it and import the file again.", moment.dates)
        chunk.reject(start["bad_time"], None, "is not a time of day. Correct it, or leave it blank.", moment.clocks)
        reported = start["at"].clear(start.height)
        if "reported" in self.moments:
            report = self.moments["reported"].read(chunk.text)
            known = report["at"].set(self.moments["reported"].says_none(chunk.text), None)
            reported = chunk.unless_unread("reported", known)
            undated = start["at"].is_null() & reported.is_not_null()
            chunk.tally("Rows with no date of occurrence were dated by their report", undated)
            start = pl.DataFrame([report[name].zip_with(undated, start[name]) for name in start.columns])
        tomorrow_s = ((self.calendar.today - date(1970, 1, 1)).days + 1) * DAY_S
        wall, precision = start["wall"], start["precision"]
        chunk.reject(wall.is_null(), "start", "gives no date. Fill it in and import the file again.")
        chunk.reject(wall < _EARLIEST_S, "start", "is before 1900. Correct the year.")
        chunk.reject(wall > tomorrow_s + 366 * DAY_S, "start", "is over a year in the future. Correct the year.")
        chunk.tally("Rows are dated 1 January 1900, which often stands for an unknown date", wall < _EARLIEST_S + DAY_S)
        chunk.tally("Rows are dated in the future", wall >= tomorrow_s)
        chunk.tally("Rows have a date but no time of day", precision == "day")
        chunk.tally("Times that the clocks passed twice in autumn were read as the first", start["later"].is_not_null())
        chunk.tally("Times that the clocks skipped in spring were moved forward with them", start["skipped"])
        for name, second in (("midnight", 0), ("noon", DAY_S // 2)):
            heap = (precision == "minute") & (wall % DAY_S == second)
            if heap.sum() >= max(5, 0.03 * len(heap)) and (wall % 3600 != 0).any():
                chunk.tally(f"Rows are timed at exactly {name}, which often stands for an unknown time", heap)
        end = self._end(chunk, start) if "end" in self.moments else reported.clear(start.height)
        return {
            "start": instants(start["at"]),
            "end": instants(end),
            "reported": instants(reported),
            "precision": precision,
        }

    def _end(self, chunk: Chunk, start: pl.DataFrame) -> pl.Series:
        """Windows are half-open, so one that ends on a day with no time runs to the midnight after it."""
        moment = self.moments["end"]
        end = moment.read(chunk.text, on_day=start["wall"] // DAY_S)
        overnight = end["borrowed_day"] & (end["wall"] < start["wall"])
        chunk.tally("Windows with an end time before the start time and no end date were run overnight", overnight)
        next_day = to_utc(end["wall"] + DAY_S, self.calendar.timezone).fill_null(end["at"] + DAY_S)
        at = next_day.zip_with((overnight | (end["precision"] == "day")).fill_null(False), end["at"])
        at = end["later"].zip_with(((at < start["at"]) & end["later"].is_not_null()).fill_null(False), at)
        none = moment.says_none(chunk.text)
        unread = (end["bad_date"] | (end["wall"] < _EARLIEST_S)).fill_null(False) & ~none
        at = at.set(none | unread, None)
        chunk.tally("Rows whose end date stands for none, such as 9999-12-31 or 1900-01-01, were kept without it", none)
        chunk.tally("Windows that end before they start were kept as written", at < start["at"])
        chunk.tally("Windows whose end time could not be read run to the end of that day", end["bad_time"] & ~none)
        chunk.tally("Rows whose end date could not be read were kept without it", unread)
        return at

    def _booked(self, chunk: Chunk) -> pl.Series:
        if "booked" not in self.moments:
            return chunk.nothing
        day = (self.moments["booked"].read(chunk.text)["wall"] // DAY_S).cast(pl.Int32).cast(pl.Date)
        chunk.reject(day.is_null() & chunk.field("booked").is_not_null(), "booked", "is not a month. Correct it.")
        return (day.dt.year() - 1970) * 12 + day.dt.month() - 1

    def _codes(self, chunk: Chunk) -> pl.Series:
        columns = self.layout.columns.get("category")
        if not columns:
            return pl.Series([[]], dtype=pl.List(pl.String)).new_from_index(0, chunk.raw.height)
        if self.by_flags:
            each = [
                chunk.text[c].str.to_lowercase().replace_strict(dict.fromkeys(cells.YES, c), default=None)
                for c in sorted(columns)
            ]
        else:
            each = [cells.label(chunk.text[column]) for column in columns]
        listed = places.joined(each, "\n").fill_null("")
        chunk.tally("Rows have no category", listed == "")
        distinct = listed.unique()
        codes = pl.Series([_codes_in(text) for text in distinct.to_list()], dtype=pl.List(pl.String))
        return codes.gather(listed.replace_strict(distinct, pl.int_range(len(distinct), eager=True)))


def _codes_in(lines: str) -> list[str]:
    """A code a line, except that a line may list numbered statutes: "2701 Simple Assault / 2706 Threats"."""
    split = (re.split(r"(?: /|;) (?=\d{3})", line) if line[:3].isdigit() else [line] for line in lines.splitlines())
    return list(dict.fromkeys(code for codes in split for code in codes))


def _count(chunk: Chunk) -> pl.Series:
    count = cells.integer(chunk.number("count"))
    chunk.reject(count.is_null() & chunk.field("count").is_not_null(), "count", "is not a whole number. Correct it.")
    chunk.tally("Rows have a negative count, which retracts a record", count < 0)
    return count.fill_null(1)


def _fingerprint(fields: dict[str, pl.Series], step: float) -> pl.Series:
    """What happened, when and where, as coarsely as a spreadsheet would save it. Stored keys depend on this recipe.

    Disposition and count stay out of it, so that a later extract meets its record; a retraction is its record's
    fingerprint followed by RETRACTION. The grid for coordinates is set off from the round numbers that rounding gives.
    """
    parts = [
        *(fields[name].dt.epoch("s") // 60 for name in ("start", "end")),
        *((fields[axis] / step + 0.4321).floor().cast(pl.Int64, strict=False) for axis in "xy"),
        fields["codes"].list.join("\n"),
        fields["zone"].set(fields["address"].is_not_null() | fields["x"].is_not_null(), None),
        *(fields[name] for name in ("case", "address", "parcel", "address_id", "report_type")),
    ]
    line = places.joined([part.cast(pl.String).fill_null("") for part in parts], "\t")
    digests = [blake2s(text).digest() for text in line.str.to_uppercase().cast(pl.Binary).to_list()]
    hashed = pl.Series(digests, dtype=pl.Binary).bin.head(12).bin.encode("hex")
    return cells.mend(hashed, fields["count"] < 0, lambda values: values + RETRACTION)
