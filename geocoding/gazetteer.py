"""The geocoder as its callers see it."""

from __future__ import annotations

import io
import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from math import dist
from typing import ClassVar

from geocoding.choosing import ONE_PLACE_M
from geocoding.geobase import Geobase
from geocoding.house_numbers import written
from geocoding.index import Index
from geocoding.names import clean, place_name
from geocoding.parsing import LONGEST_TEXT, Reading, read
from geocoding.results import Candidate, Match, Precision, Spot, unlocated
from geocoding.short_cut import plain_street
from geocoding.steps import Knowledge, as_numbered, locate
from geocoding.suggestions import Suggester
from geocoding.towns import Towns


class Gazetteer:
    """An immutable index of one geobase, safe to share between threads."""

    FORMAT: ClassVar[int] = 8  # rises whenever a saved gazetteer would differ from one built afresh

    def __init__(self, known: Knowledge, suggester: Suggester) -> None:
        self._known = known
        self._suggester = suggester
        self._plain_street = lru_cache(maxsize=1 << 15)(partial(plain_street, known))

    @classmethod
    def build(cls, geobase: Geobase) -> Gazetteer:
        from geocoding.building.tables import build_tables

        return cls._over(Index(build_tables(geobase)), geobase.towns)

    @classmethod
    def _over(cls, index: Index, towns: Iterable[str]) -> Gazetteer:
        places = _places(index)
        return cls(Knowledge(index, places, Towns(towns)), Suggester(index, places))

    def to_bytes(self) -> bytes:
        """A zip of Arrow tables: data only, so that loading it runs no code."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(zipfile.ZipInfo("about"), json.dumps({"format": self.FORMAT, "towns": self.towns}))
            for name, table in self._known.index.tables.items():
                archive.writestr(zipfile.ZipInfo(name), table.write_ipc(None, compression="lz4").getvalue())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Gazetteer:
        """Raises ValueError if the bytes are damaged or of another format."""
        import polars as pl

        try:
            with zipfile.ZipFile(io.BytesIO(saved)) as archive:
                about = json.loads(archive.read("about"))
                if about["format"] != cls.FORMAT:
                    raise ValueError(
                        f"The saved gazetteer has format {about['format']}, not {cls.FORMAT}; build it again."
                    )
                tables = {name: pl.read_ipc(archive.read(name)) for name in archive.namelist() if name != "about"}
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError("The saved gazetteer is damaged; build it again.") from error
        return cls._over(Index(tables), about["towns"])

    @property
    def towns(self) -> tuple[str, ...]:
        return self._known.towns.given

    def with_towns(self, towns: Iterable[str]) -> Gazetteer:
        """The same index, with these names added to those that mean this town."""
        return Gazetteer(replace(self._known, towns=Towns((*self.towns, *towns))), self._suggester)

    def geocode(self, text: str | None, zip: str | None = "") -> Match:
        text, zip_code = text or "", zip.strip()[:5] if zip else ""
        digits, _, rest = text.partition(" ")
        is_house = len(digits) <= 6 and digits.isdecimal() and len(text) <= LONGEST_TEXT
        if is_house and (street := self._plain_street(rest)) and (match := street.match(int(digits), zip_code)):
            return match
        reading = read(text, self._known.towns.names)
        return locate(self._known, reading, zip_code or reading.suffix.zip)

    def geocode_many(self, texts: Iterable[str | None], zips: Iterable[str | None] | None = None) -> list[Match]:
        """One match for each text, in order. Repeats are worked out once."""
        if zips is None:
            texts = list(texts)
            by_text = {text: self.geocode(text) for text in dict.fromkeys(texts)}
            return [by_text[text] for text in texts]
        queries = list(zip(texts, zips, strict=True))
        matches = {query: self.geocode(*query) for query in dict.fromkeys(queries)}
        return [matches[query] for query in queries]

    def by_parcel(self, parcel_id: str) -> Match:
        index, parcel = self._known.index, parcel_id.strip()
        found = index.parcel(parcel)
        if not found:
            return unlocated("no_parcel", "No parcel has that id.", parcel and f"PARCEL {parcel}")
        street, number, x, y = found
        label = key = f"PARCEL {parcel}"
        if street is not None and number is not None:
            label, key = f"{written(number)} {index.labels[street]}", f"{written(number)} {index.keys[street]}"
        return Match(x, y, "parcel", Precision.address, "Located by its parcel id.", key, "", parcel, label)

    def suggest(self, text: str, limit: int = 8) -> list[Candidate]:
        """What a half-typed text may become, likeliest first."""
        found: list[Spot] = []
        for spot in self._suggester.spots(as_numbered(self._known.index, read(text, self._known.towns.names))):
            if len(found) >= limit:
                break
            if all(spot.label != other.label or dist(spot.point, other.point) > ONE_PLACE_M for other in found):
                found.append(spot)
        return [spot.candidate() for spot in found]


def _places(index: Index) -> dict[str, list[Spot]]:
    """A place with an address shares that address's key, so that the two share a history."""
    places: dict[str, list[Spot]] = {}
    streets_only = Knowledge(index, {}, Towns(()))
    for name, x, y, address in index.tables["places"].iter_rows():
        at = locate(streets_only, read(address or ""), "")
        if x is None or y is None:
            x, y = at.x, at.y
        label = clean(name)
        if x is not None and y is not None and (compared := place_name(label)):
            key = at.key if at.key and at.method != "street_only" else f"PLACE {compared}"
            reason = f"A named place, at {at.label}." if at.label else "A named place."
            places.setdefault(compared, []).append(
                Spot(label, key, x, y, Precision.place, at.parcel, "", "place", reason)
            )
    return places


def home_towns(texts: Iterable[str | None], gazetteer: Gazetteer) -> list[str]:
    """The suffixes in a file that mean this town, commonest first, and then the state if the file names it.

    The file's usual suffix does, if the geobase has most of its addresses. So does any other that is common and whose
    addresses the geobase has nearly all of: a postal name for part of the town. A rare one needs the very doors.
    """
    known = gazetteer._known
    anywhere = replace(known, towns=Towns(()))
    readings = [read(text or "", known.towns.names) for text in dict.fromkeys(texts)]
    by_suffix: dict[str, list[Reading]] = defaultdict(list)
    for reading in readings:
        if reading.number or reading.where.crosses:
            by_suffix[reading.suffix.town or reading.suffix.state].append(reading)
    ranked = sorted(by_suffix, key=lambda suffix: -len(by_suffix[suffix]))
    home = []
    for suffix in filter(None, ranked):
        tried = by_suffix[suffix][:: len(by_suffix[suffix]) // 500 + 1]
        if suffix == ranked[0]:
            is_home = _share_found(anywhere, tried) >= 0.5 or not known.index.labels
        else:
            # A neighbour's suffix is rare, though its strings are often found: they lie on boundary streets.
            common = len(by_suffix[suffix]) >= max(10, 0.02 * len(readings))
            is_home = (common and _share_found(anywhere, tried) >= 0.9) or _has_doors_of(anywhere, tried)
        home += [suffix] * is_home
    states = Counter(reading.suffix.state for reading in readings if reading.suffix.town and reading.suffix.state)
    ours = (reading.suffix for reading in readings if reading.suffix.town in (*home, *known.towns.names))
    usual = Counter(suffix.state for suffix in ours if suffix.state).most_common(1)
    usual = usual or [(state, n) for state, n in states.most_common(1) if n >= 10]
    return list(dict.fromkeys(home + [state for state, _ in usual]))


def _share_found(known: Knowledge, readings: list[Reading]) -> float:
    matches = [locate(known, reading, "") for reading in readings]
    return sum(m.x is not None and not m.doubtful and m.method != "nearest" for m in matches) / len(matches)


def _has_doors_of(known: Knowledge, readings: list[Reading]) -> bool:
    """Nearly all of them, on several streets: the suffix is a neighbourhood, or a village of this county."""
    houses = [locate(known, reading, "") for reading in readings if reading.number and not reading.number.is_block]
    doors = {match.key for match in houses if match.method == "exact"}
    streets = {key.partition(" ")[2] for key in doors}
    return len(doors) >= max(10, 0.9 * len({match.key for match in houses})) and len(streets) >= 5
