"""From inputs to results: people's corrections, the geocoder, the source's zone, and the file's own coordinates."""

import math
from functools import cached_property
from operator import attrgetter

import numpy as np
import polars as pl

from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.geobase import shapes
from dmap.geobase.models import Address
from dmap.locations import gazetteer
from dmap.locations.areas import Areas
from dmap.locations.corrections import CORRECTED, NOT_A_PLACE, Rulings
from geocoding import Candidate, Gazetteer, Match, Precision
from geocoding.names import clean

TEXT_INPUTS = ("address", "zone", "zip", "given_parcel", "given_address_id")
INPUTS = dict.fromkeys(TEXT_INPUTS, pl.String) | dict.fromkeys(("given_lon", "given_lat"), pl.Float64)
_TEXT_RESULTS = ("method", "precision", "reason", "key", "unit", "parcel", "label")
RESULTS = {"lon": pl.Float64, "lat": pl.Float64} | dict.fromkeys(_TEXT_RESULTS, pl.String) | {"doubtful": pl.Boolean}
DISAGREEMENT_M = 400


class Matcher:
    def __init__(self, known: Gazetteer | None = None) -> None:
        self.agency = Agency.current()
        self.gazetteer = known or gazetteer.current(self.agency)
        self.local = projection.local(self.agency)
        self.rulings = Rulings(self.gazetteer, self.local)

    @cached_property
    def areas(self) -> Areas:
        return Areas()

    def match(self, address: str, zip_code: str = "") -> Match:
        """What an address text alone comes to."""
        found = self.gazetteer.geocode(address, zip_code)
        if not self.rulings.towns.names and found.x is not None and "," in address:
            town = self.rulings.reading(address).suffix.town
            if town and not is_in_name(town, self.agency):
                found = found._replace(reason=f"{found.reason} {town} may be another town.", doubtful=True)
        return self.rulings.applied(address, found)

    def results(self, inputs: pl.DataFrame) -> pl.DataFrame:
        """A row of `RESULTS` for each row of `INPUTS`."""
        queries = list(zip(inputs["address"].to_list(), inputs["zip"].to_list(), strict=True))
        distinct = {query: self.match(*query) for query in dict.fromkeys(queries)}
        matches = [distinct[query] for query in queries]
        self._use_ids(inputs, matches)
        self._settle_ambiguous(inputs, matches)
        return self._with_supplied(inputs, self._frame(matches)).select(*RESULTS)

    def _use_ids(self, inputs: pl.DataFrame, matches: list[Match]) -> None:
        """A parcel or address id stands in for an address that was not matched to a building."""
        with_id = inputs.with_row_index().filter((pl.col("given_parcel") != "") | (pl.col("given_address_id") != ""))
        by_reference = self._addresses(with_id["given_address_id"])
        for index, parcel, reference in with_id.select("index", "given_parcel", "given_address_id").iter_rows():
            found = matches[index]
            if found.method != CORRECTED and (found.precision != Precision.address or found.doubtful):
                by_id = by_reference.get(reference) or self.gazetteer.by_parcel(parcel)
                if by_id.x is not None or not (found.key or found.method == NOT_A_PLACE):
                    matches[index] = by_id._replace(unit=found.unit)

    def _addresses(self, references: pl.Series) -> dict[str, Match]:
        wanted = references.filter(references != "").unique().to_list()
        if not wanted:
            return {}
        rows = Address.objects.filter(reference__in=wanted, shape__isnull=False)
        found = shapes.read(rows, reference=pl.String, address=pl.String, parcel=pl.String)
        points = zip(*self.local.to_metres(*shapes.points_of(shapes.of(found))), strict=True)
        matches = {}
        for (reference, address, parcel, _), (x, y) in zip(found.iter_rows(), points, strict=True):
            key, reason = self.gazetteer.geocode(address).key, "Located by its address id."
            matches[reference] = Match(x, y, "address_id", Precision.address, reason, key, "", parcel or "", address)
        return matches

    def _settle_ambiguous(self, inputs: pl.DataFrame, matches: list[Match]) -> None:
        """The file's coordinates, or else the source's own district, may pick one of several equal candidates."""
        ambiguous = [index for index, found in enumerate(matches) if found.method == "ambiguous"]
        if not ambiguous:
            return
        rows = inputs[ambiguous]
        for index, x, y in zip(ambiguous, *self.local.to_metres(rows["given_lon"], rows["given_lat"]), strict=True):
            if near := _nearest(matches[index].candidates, x, y):
                matches[index] = _chosen(matches[index], near, "coordinates", "The coordinates settle which is meant.")
        options = [(index, one) for index in ambiguous if matches[index].x is None for one in matches[index].candidates]
        zones = inputs[[index for index, _ in options]].select("zone")
        if not self.areas.layers or not (zones["zone"] != "").any():
            return
        inside = np.zeros(len(options), bool)
        points = np.array([(one.x, one.y) for _, one in options])
        for layer in self.areas.named_by_zones(lambda: self._frame(matches).with_columns(inputs["zone"])):
            inside |= (layer.holding(*points.T) == layer.named(zones)).fill_null(False).to_numpy()
        fitting: dict[int, list[Candidate]] = {}
        for position in np.flatnonzero(inside):
            fitting.setdefault(options[position][0], []).append(options[position][1])
        for index, (first, *others) in fitting.items():
            if not others:
                reason = f"Of several candidates, only {first.label} lies in district {inputs['zone'][index]}."
                matches[index] = _chosen(matches[index], first, "zone", reason)

    def _frame(self, matches: list[Match]) -> pl.DataFrame:
        kinds = {"x": pl.Float64, "y": pl.Float64} | {name: RESULTS[name] for name in (*_TEXT_RESULTS, "doubtful")}
        frame = pl.DataFrame({name: list(map(attrgetter(name), matches)) for name in kinds}, kinds)
        lon, lat = self.local.to_degrees(frame["x"], frame["y"])
        frame = frame.with_columns(pl.col(_TEXT_RESULTS).fill_null(""), lon=lon, lat=lat)
        return frame.with_columns(pl.col("lon", "lat").fill_nan(None).round(7))

    def _with_supplied(self, inputs: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
        """The file's point is used and the address's key kept, unless a person has placed the address elsewhere."""
        if inputs["given_lon"].is_null().all():
            return found
        x, y = self.local.to_metres(inputs["given_lon"], inputs["given_lat"])
        found = found.with_columns(
            inputs["given_lon"], inputs["given_lat"], gap=np.hypot(x - found["x"].to_numpy(), y - found["y"].to_numpy())
        )
        disagrees = pl.col("gap").fill_nan(0) > DISAGREEMENT_M
        used = pl.col("given_lon").is_not_null() & ~(disagrees & (pl.col("method") == CORRECTED))
        is_rough = pl.col("precision").is_in([Precision.block, Precision.intersection])
        reason = (
            pl.when(disagrees)
            .then(pl.format("The file's coordinates, though they are far from {}.", "label"))
            .when(pl.col("x").is_not_null())
            .then(pl.format("The file's coordinates; its address is {}.", "label"))
            .otherwise(pl.lit("The file's coordinates."))
        )
        supplied = {
            "lon": pl.col("given_lon"),
            "lat": pl.col("given_lat"),
            "method": pl.lit("supplied"),
            "precision": pl.when(is_rough).then("precision").otherwise(pl.lit("supplied")),
            "reason": reason,
            "doubtful": disagrees,
        }
        return found.with_columns(
            pl.when(used).then(value).otherwise(name).alias(name) for name, value in supplied.items()
        )


def is_in_name(town: str, agency: Agency) -> bool:
    """RIVERTON, for the Riverton Police. A county's name may also be that of a town that polices itself."""
    name = f" {clean(agency.name)} "
    return len(town) > 2 and f" {town} " in name and f" {town} COUNTY " not in name


def _nearest(candidates: tuple[Candidate, ...], x: float, y: float) -> Candidate | None:
    near = [one for one in candidates if math.hypot(one.x - x, one.y - y) <= DISAGREEMENT_M]
    return min(near, key=lambda one: math.hypot(one.x - x, one.y - y), default=None)


def _chosen(found: Match, one: Candidate, method: str, reason: str) -> Match:
    return Match(one.x, one.y, method, one.precision, reason, one.key, found.unit, one.parcel, one.label)
