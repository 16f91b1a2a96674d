"""The gazetteer of the current geobase revision: built once, saved, and shared by the site, workers and commands."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.geobase import shapes
from dmap.geobase.models import Address, Parcel, Place, Property, Street
from dmap.locations import corrections
from dmap.locations.models import Correction
from geocoding import Gazetteer, Geobase

KINDS = ("addresses", "parcels", "properties", "streets", "places")  # the layers that it is built from
FOLDER = "gazetteers"
_loaded: dict[tuple, Gazetteer] = {}
_loading = threading.Lock()


def current(agency: Agency | None = None) -> Gazetteer:
    agency = agency or Agency.current()
    identity = (agency.geobase_revision, *agency.towns)
    if (loaded := _loaded.get(identity)) is None:
        with _loading:
            loaded = _loaded.get(identity) or _saved_or_built(agency).with_towns(agency.towns)
            _loaded.clear()
            _loaded[identity] = loaded
    return loaded


@contextmanager
def not_collecting() -> Iterator[None]:
    """Loading and geocoding make many objects and no cycles, and each collection would walk the whole gazetteer."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def carry_over(revision: int) -> None:
    """Keep that revision's gazetteer for the current one, which differs only in layers that it is not built from."""
    now = Agency.current().geobase_revision
    with suppress(FileNotFoundError), default_storage.open(_name(revision)) as saved:
        default_storage.save(_name(now), saved)
        transaction.on_commit(lambda: _remove_older(now), robust=True)


def _name(revision: int) -> str:
    return f"{FOLDER}/{revision}-{Gazetteer.FORMAT}"


def _saved_or_built(agency: Agency) -> Gazetteer:
    name = _name(agency.geobase_revision)
    try:
        with default_storage.open(name) as saved, not_collecting():
            return Gazetteer.from_bytes(saved.read())
    except (FileNotFoundError, ValueError):
        default_storage.delete(name)
    built = Gazetteer.build(_geobase(agency))
    # A change that committed while the layers were being read may have got into some of them and not others.
    if Agency.current().geobase_revision == agency.geobase_revision:
        default_storage.save(name, ContentFile(built.to_bytes()))
        transaction.on_commit(lambda: _remove_older(agency.geobase_revision), robust=True)
    return built


def _remove_older(revision: int) -> None:
    for name in default_storage.listdir(FOLDER)[1]:
        if int(name.partition("-")[0]) < revision:
            default_storage.delete(f"{FOLDER}/{name}")


def _geobase(agency: Agency) -> Geobase:
    local, text, number = projection.local(agency), pl.String, pl.Int32

    def as_points(frame: pl.DataFrame) -> pl.DataFrame:
        return with_metres(frame.drop("wkb"), *shapes.points_of(shapes.of(frame)))

    def with_metres(frame: pl.DataFrame, lon: object, lat: object) -> pl.DataFrame:
        x, y = local.to_metres(lon, lat)  # type: ignore[arg-type]
        return frame.with_columns(x=pl.Series(x, nan_to_null=True), y=pl.Series(y, nan_to_null=True))

    def as_shapes(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(shapes.as_wkb(local.shapes_to_metres(shapes.of(frame))))

    parcels = shapes.read(Parcel.objects.all(), parcel=text, address=text)
    addresses = [
        as_points(shapes.read(Address.objects.all(), address=text, parcel=text, zip=text)),
        as_points(shapes.read(Property.objects.all(), address=text, parcel=text)),
        parcels.select("address", "parcel").drop_nulls(),
    ]
    ranges = dict.fromkeys(("left_from", "left_to", "right_from", "right_to"), number)
    ruled = (one for one in corrections.holding().values() if one.kind == Correction.Kind.PLACE)
    named = {one.target: (one.target, one.lon, one.lat) for one in ruled}
    pinned = pl.DataFrame(list(named.values()), {"name": text, "lon": pl.Float64, "lat": pl.Float64}, orient="row")
    places = [
        as_points(shapes.read(Place.objects.filter(name__isnull=False), name=text, address=text)),
        with_metres(pinned.select("name"), pinned["lon"], pinned["lat"]),
    ]
    aliases = {text: one.target for text, one in corrections.holding(Correction.Kind.ALIAS).items()}
    return Geobase(
        addresses=pl.concat(addresses, how="diagonal"),
        parcels=as_shapes(parcels.select("parcel", "wkb").drop_nulls()),
        streets=as_shapes(shapes.read(Street.objects.all(), name=text, alias=text, zip=text, **ranges)),
        places=pl.concat(places, how="diagonal"),
        aliases=pl.DataFrame(list(aliases.items()), {"alias": text, "street": text}, orient="row"),
        towns=tuple(corrections.holding(Correction.Kind.TOWN)),
    )
