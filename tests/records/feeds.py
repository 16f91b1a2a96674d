"""Small files of records, loaded through the importer."""

import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from django.core.management import call_command

from dmap.agency.models import Agency
from dmap.records.models import Source


def load(folder, columns, kind="incidents", source=None, name="extract.csv"):
    """`columns` are named by their fields. Times are on the agency's clock."""
    Agency.objects.filter(id=Agency.current().id).update(timezone="America/Denver")
    frame = pl.DataFrame(columns)
    if "category" not in columns:
        frame = frame.with_columns(category=pl.lit("THEFT"))
    frame = frame.with_columns(id=pl.format(f"{name[:-4]}-{{}}", pl.int_range(pl.len())), address=pl.lit("1 OAK ST"))
    frame.write_csv(folder / name, datetime_format="%Y-%m-%d %H:%M")
    flags = [flag for column in frame.columns for flag in ("--column", f"{column}={column}")]
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    call_command("import", kind, str(folder / name), "--source", source or kind, *flags, **quiet)
    return Source.objects.get(kind=kind, name=source or kind)


def load_codes(folder, codes, **options):
    """One record for each code, an hour apart."""
    starts = [datetime(2024, 5, 1, 9, 15) + timedelta(hours=hour) for hour in range(len(codes))]
    return load(folder, {"start": starts, "category": codes}, **options)


def steady(first, until, per_day, seed=0):
    """The times of a Poisson feed, up to but not including `until`."""
    random = np.random.default_rng(seed)
    first = datetime.fromisoformat(first)
    minutes = (datetime.fromisoformat(until) - first) // timedelta(minutes=1)
    offsets = np.sort(random.integers(minutes, size=random.poisson(per_day * minutes / 1440)))
    return [first + timedelta(minutes=offset) for offset in offsets.tolist()]
