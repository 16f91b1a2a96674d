"""Writing a layer. Callers hold `revisions.writing`."""

import polars as pl
import shapely
from django.db.models import Model

from dmap import bulk
from dmap.agency import projection, revisions
from dmap.agency.models import Agency
from dmap.geobase import jurisdiction, shapes
from dmap.geobase.models import Address, Area, Attributes, Feature, Layer, Parcel, Place, Property, Street

MODELS: dict[str, type[Model]] = {
    "boundary": Feature,
    "addresses": Address,
    "parcels": Parcel,
    "properties": Property,
    "streets": Street,
    "areas": Area,
    "attributes": Attributes,
    "places": Place,
    "context": Feature,
}


def replace(layer: Layer, rows: pl.DataFrame | None) -> None:
    """Make the layer hold exactly these rows, whose columns are the model's, with `wkb` for its shape; or remove it."""
    model = MODELS[layer.kind]
    stored = model._default_manager.filter(layer=layer)
    if rows is None:
        stored.delete()
        layer.delete()
    else:
        if "wkb" in rows.columns:
            _centre_on(rows)
        rows = rows.rename({"wkb": "shape"}, strict=False).with_columns(layer_id=layer.id)
        if model is Place:
            rows = rows.with_columns(given_address="address")
        if model is Area:
            rows = _update_areas(layer, rows)
        else:
            stored.delete()
        bulk.write(model, rows)
        bulk.execute(f"ANALYZE {model._meta.db_table}")
    if layer.kind in ("addresses", "parcels", "properties", "places"):
        _address_places()
    if layer.kind not in ("attributes", "places", "context"):
        jurisdiction.refresh()
    revisions.raise_geobase()


def _address_places() -> None:
    """A place that its file ties to an address id or a parcel id takes the address that the geobase has for that."""
    place, address, parcel, assessed = (model._meta.db_table for model in (Place, Address, Parcel, Property))
    bulk.execute(f"""
        UPDATE {place} AS place SET address = coalesce(by_id.address, own.given_address, by_parcel.address)
        FROM {place} AS own
        LEFT JOIN (SELECT reference, min(address) AS address FROM {address} GROUP BY 1) AS by_id
            ON by_id.reference = own.address_id
        LEFT JOIN (
            SELECT parcel, min(address) AS address FROM (
                SELECT parcel, address FROM {address} UNION ALL SELECT parcel, address FROM {parcel}
                UNION ALL SELECT parcel, address FROM {assessed}) AS addressed
            WHERE parcel IN (SELECT parcel FROM {place}) GROUP BY 1) AS by_parcel ON by_parcel.parcel = own.parcel
        WHERE own.id = place.id AND coalesce(own.address_id, own.parcel) IS NOT NULL
    """)


def _update_areas(layer: Layer, rows: pl.DataFrame) -> pl.DataFrame:
    """An area that is still there keeps its id. Returns the rows that are new."""
    stored = Area.objects.filter(layer=layer)
    stored.exclude(name__in=rows["name"].to_list()).delete()
    ids = bulk.read(stored.values_list("id", "name"), {"id": pl.Int32, "name": pl.String})
    bulk.update(Area, rows.join(ids, on="name"))
    return rows.join(ids, on="name", how="anti").with_columns(square_metres=0, share_inside=1)


def _centre_on(rows: pl.DataFrame) -> None:
    some = rows.drop_nulls("wkb")
    if Agency.current().centre_lon is None and not some.is_empty():
        some = some.gather_every(some.height // 1000 + 1)
        centres = pl.DataFrame(shapely.get_coordinates(shapely.centroid(shapes.of(some))), orient="row")
        projection.settle_centre(*centres.median().row(0))
