"""Where each place, parcel or property is. The database gives coordinates, since a city's shapes take much memory."""

from typing import Any

import polars as pl
from django.db.models import FloatField, Func, QuerySet

from dmap import bulk
from dmap.geobase.models import Address, Parcel

_POINT = ("lon", "lat")


def of(rows: QuerySet[Any], *texts: str) -> pl.DataFrame:
    """These columns, with `lon` and `lat`: a point on the row's own shape, else on its parcel's or its address's."""
    found = _read(rows, "parcel", "address", *texts)
    for model, key in ((Parcel, "parcel"), (Address, "parcel"), (Address, "address"), (Parcel, "address")):
        if found.filter(pl.col("lon").is_null())[key].count():
            upper = pl.col(key).str.to_uppercase().alias("upper")
            known = _read(model.objects.exclude(shape=None), key).select(upper, *_POINT).drop_nulls()
            joined = found.with_columns(upper).join(known.unique("upper", keep="first"), on="upper", how="left")
            found = joined.with_columns(pl.coalesce(axis, f"{axis}_right") for axis in _POINT).select(found.columns)
    return found.select(*texts, *_POINT)


def _read(rows: QuerySet[Any], *texts: str) -> pl.DataFrame:
    on_it = Func("shape", function="ST_PointOnSurface")
    axes = (Func(on_it, function=name, output_field=FloatField()) for name in ("ST_X", "ST_Y"))
    schema = dict.fromkeys(texts, pl.String) | dict.fromkeys(_POINT, pl.Float64)
    return bulk.read(rows.order_by("id").values_list(*texts, *axes), schema)
