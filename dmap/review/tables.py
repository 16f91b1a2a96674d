"""Geocoding any table of addresses. Nothing of it is stored but the result."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Layer
from dmap.imports import layouts, reading
from dmap.imports.reading import Layout, Table
from dmap.imports.reading.files.source import FAULT
from dmap.locations import gazetteer
from dmap.locations.matching import INPUTS, Matcher, is_in_name
from dmap.locations.store import LONGEST_TEXT, TOWN_SAMPLE
from dmap.outputs import files
from geocoding import home_towns
from geocoding.towns import Towns

KIND = "table"
ADDED = {"lon": "lon", "lat": "lat", "match": "precision", "matched_address": "label", "match_reason": "reason"}


def has_geobase() -> bool:
    return Layer.objects.filter(kind__in=gazetteer.KINDS).exists()


def require_geobase() -> None:
    if not has_geobase():
        raise Refusal(
            "There is no geobase to match addresses against. Import address points, parcels or streets first, "
            "under Data or with: dmap import addresses FILE"
        )


def matcher_for(texts: Sequence[str], towns: Sequence[str] = ()) -> Matcher:
    """A matcher that knows what these texts call this town. The agency's own list of names is left as it is."""
    agency = Agency.current()
    known = gazetteer.current(agency).with_towns(towns)
    learnt = home_towns(texts, known)
    if Towns(known.towns).names:  # a file that is all of one neighbouring town must not pass for this one
        learnt = [town for town in learnt if is_in_name(town, agency)]
    return Matcher(known.with_towns(learnt))


def propose(table: Table, columns: Mapping[str, Sequence[str]]) -> Layout:
    return reading.propose(KIND, table, layouts.context(KIND), reading.Hints(columns))


def write(
    table: Table, layout: Layout, towns: Sequence[str], path: Path, progress: Callable[[float], None]
) -> Counter[str]:
    """Write the table with the columns of `ADDED`, and count its rows: all, located, doubtful, and by method."""
    files.check(path, table.height)
    context, counts = layouts.context(KIND), Counter[str]()
    sample = pl.concat(part.rows["address"] for part in reading.read(KIND, table.preview(), layout, context))
    matcher = matcher_for(sample.drop_nulls().head(TOWN_SAMPLE).to_list(), towns)
    names = [*_beside_added(table.columns), *ADDED]

    def parts() -> Iterator[pl.DataFrame]:
        for raw, part in zip(table.chunks(), reading.read(KIND, table, layout, context), strict=True):
            progress(counts["rows"] / table.height)
            found = _results(matcher, part.rows, raw[FAULT])
            counts.update(dict(found["method"].value_counts().iter_rows()))
            counts.update(rows=found.height, located=found["lon"].count(), doubtful=int(found["doubtful"].sum()))
            values = [*(raw[name] for name in table.columns), *(found[name] for name in ADDED.values())]
            yield pl.DataFrame(dict(zip(names, values, strict=True)))

    files.write_parts(parts(), path)
    return counts


def _results(matcher: Matcher, rows: pl.DataFrame, faults: pl.Series) -> pl.DataFrame:
    """A row that does not fit the header is left unlocated, since its address may be cut short or be another cell."""
    given = rows.select(pl.col("address", "zone", "zip").fill_null("").str.slice(0, LONGEST_TEXT))
    given = given.with_columns(pl.when(faults.is_null()).then("address").otherwise(pl.lit("")).alias("address"))
    distinct = given.unique(maintain_order=True)
    absent = {
        name: pl.lit("" if kind == pl.String else None, kind) for name, kind in INPUTS.items() if name not in given
    }
    found = distinct.hstack(matcher.results(distinct.with_columns(**absent)))
    found = given.join(found, on=given.columns, how="left", maintain_order="left").with_columns(fault=faults)
    reason = pl.when("doubtful").then("Doubtful. " + pl.col("reason")).otherwise("reason")
    return found.with_columns(
        reason=pl.coalesce("Not geocoded: " + pl.col("fault"), reason),
        method=pl.when(pl.col("fault").is_null()).then("method").otherwise(pl.lit("misfit")),
        label=pl.col("label").replace("", None),
    )


def _beside_added(columns: list[str]) -> list[str]:
    """The file's own `lon` becomes `input_lon`, so that scripts can rely on the names of the added columns."""
    taken, names = {*columns, *ADDED}, []
    for name in columns:
        if name in ADDED:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def summary(counts: Mapping[str, int]) -> str:
    sentences = {
        "doubtful": "Doubtful: {:,}.",
        "out_of_town": "Left unlocated for naming another town: {:,}.",
        "misfit": "Left unlocated for not fitting the header: {:,}; any cells beyond it are not in the result.",
    }
    rows, located = counts["rows"], counts["located"]
    notes = [sentence.format(counts[name]) for name, sentence in sentences.items() if counts.get(name)]
    return " ".join([f"Located {located:,} of {rows:,} rows ({located * 1000 // rows / 10}%).", *notes])
