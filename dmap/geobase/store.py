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
        if model is Area:
            rows = _update_areas(layer, rows)
        else:
            stored.delete()
        bulk.write(model, rows)
        bulk.execute(f"ANALYZE {model._meta.db_table}")
    if layer.kind not in ("attributes", "places", "context"):
        jurisdiction.refresh()
    revisions.raise_geobase()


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
