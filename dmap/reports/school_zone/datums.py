"""How each layer got to WGS 84, and how accurate PROJ says that step is."""

import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pyproj.exceptions import ProjError

from dmap.imports.reading import crs
from dmap.records.models import Batch


@dataclass(frozen=True)
class Datum:
    system: str
    operation: str  # empty if the datum was not changed
    accuracy_m: float  # infinite if none is stated


@dataclass(frozen=True)
class Provenance:
    """Of one layer, or one source of records."""

    name: str
    files: list[str]
    imported: datetime
    datums: frozenset[Datum]  # none if its files have no coordinates


def at(system: str, lon: float, lat: float) -> Datum:
    """Of the several operations that may link two datums, the one that an import uses at this point."""
    transformer = crs.transformer(system)
    transformer.transform(*transformer.transform(lon, lat, direction="INVERSE"))
    with suppress(ProjError):  # raised where there was never a choice
        transformer = transformer.get_last_used_operation()
    steps = [step for step in transformer.operations or [transformer] if _changes_datum(step)]
    names = [getattr(step, "description", step.name) for step in steps]
    return Datum(
        crs.title(system), ", then ".join(names), math.inf if transformer.accuracy < 0 else transformer.accuracy
    )


def _changes_datum(step: object) -> bool:
    return getattr(step, "type_name", None) != "Conversion" and getattr(step, "accuracy", 0) != 0


def provenance(lon: float, lat: float) -> dict[tuple[str, str], Provenance]:
    """By kind and name. A layer may have come in several files, each with a coordinate system of its own."""
    batches: dict[tuple[str, str], list[Any]] = defaultdict(list)
    live = Batch.objects.filter(status=Batch.Status.LIVE).order_by("id")
    for kind, name, *batch in live.values_list("kind", "source__name", "file_name", "uploaded", "layout__crs"):
        batches[kind, name].append(batch)
    datums = {
        system: at(system, lon, lat) for system in {row[2] for rows in batches.values() for row in rows} if system
    }
    return {
        layer: Provenance(
            layer[1],
            list(dict.fromkeys(file for file, _, _ in rows)),
            max(uploaded for _, uploaded, _ in rows),
            frozenset(datums[system] for _, _, system in rows if system),
        )
        for layer, rows in batches.items()
    }


def error_m(layers: Iterable[Provenance]) -> float:
    """Layers in one system were shifted alike, so each system counts once."""
    return sum(datum.accuracy_m for datum in {datum for layer in layers for datum in layer.datums})
