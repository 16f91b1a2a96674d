"""What the page's form offers, and the filters as they were understood."""

from typing import Any

import polars as pl
from django.db.models import Count
from django.http import QueryDict

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.geobase.models import Area
from dmap.geobase.names import by_layer
from dmap.locations.models import PRECISIONS
from dmap.maps import choices
from dmap.maps.choices import Choice
from dmap.records import categories, counting, drawn, fields, frames, seen, weighing
from dmap.records.models import Category
from dmap.records.selection import Selection

MOST_AREAS, MOST_DISPOSITIONS = 3000, 60  # that are offered; a link may name any
INITIATORS = {"citizen": "The public", "officer": "An officer", "administrative": "Administrative"}


def understood(query: QueryDict, choice: Choice) -> dict[str, Any]:
    selection = choice.whole or choice.selection
    groups, names = categories_in_use(selection.records, choice.clearance)
    days = fields.runs(selection.weekdays, range(1, 8))
    compare = query.get("compare") or ("before" if choice.other else "")
    is_dated = compare not in ("", *choices.COMPARISONS)
    return {
        "values": {
            "records": selection.records,
            "last": choices.with_period(query).get("last", "").lower(),
            "from": selection.first or "",
            "to": selection.last or "",
            "show": f"areas:{choice.layer.name}" if choice.layer else choice.show,
            "measure": choice.measure,
            "compare": "date" if is_dated else compare,
            "compare-from": (compare if is_dated else choice.other and choice.other.first) or "",
            "classes": choice.method,
            "hours": ", ".join(f"{first}-{last + 1}" for first, last in fields.runs(selection.hours, range(24))),
            "weekdays": ", ".join("-".join(fields.WEEKDAYS[day - 1] for day in dict.fromkeys(run)) for run in days),
            "where": "\n".join(selection.where),
            **{key: query.get(key, "") for key in ("breaks", "cell", "bandwidth")},
        },
        "ticked": {
            key: getattr(selection, key) for key in ("category", "area", "source", "disposition", "initiator", "match")
        },
        "weighed": isinstance(selection, weighing.Aoristic),
        "categories": {"Groups": groups, "Categories": names},
        "within": selection.within and drawn.said(selection.within),
    }


def further_options(kind: str, clearance: Clearance) -> dict[str, Any]:
    """Read when the fold that holds them is opened."""

    def dispositions() -> pl.DataFrame:
        rows = Selection(kind).visible_to(clearance).exclude(disposition=None).values_list("disposition")
        commonest = rows.annotate(records=Count("*")).order_by("-records", "disposition")[:MOST_DISPOSITIONS]
        return bulk.read(commonest, {"disposition": pl.String, "records": pl.Int64})

    areas: dict[str, list[tuple[str, str]]] = {}
    stored, said = Area.objects.filter(share_inside__gt=0), by_layer()
    small = stored.values("layer").annotate(areas=Count("*")).filter(areas__lte=MOST_AREAS // 3).order_by("areas")
    for layer, name in stored.filter(layer__in=[one["layer"] for one in small]).values_list("layer__name", "name")[
        :MOST_AREAS
    ]:
        areas.setdefault(layer, []).append((f"{layer}:{name}", said.get(layer.casefold(), {}).get(name, name)))
    sources = Selection(kind).sources_seen(clearance)
    return {
        "area": {layer: sorted(areas[layer], key=_natural) for layer in sorted(areas, key=lambda one: len(areas[one]))},
        "initiator": {"": list(INITIATORS.items())},
        "match": {"": list(PRECISIONS.items())},
        "source": {"": [source.name for source in sources]},
        "disposition": {
            "": counting.cached(("dispositions", kind, clearance.restricted), dispositions)["disposition"].to_list()
        },
        "kept": sorted({column for source in sources for column in source.kept}),
    }


def _natural(option: tuple[str, str]) -> tuple[int, str]:
    id_ = option[0].partition(":")[2]
    return len(id_) if id_.isdecimal() else 99, id_


def categories_in_use(kind: str, clearance: Clearance) -> tuple[list[str], list[str]]:
    """The groups and categories of the records that this user may see: any other would betray a hidden record."""

    def in_use() -> pl.DataFrame:
        described = categories.describe(seen.codesets(kind, clearance)).values()
        groups = [group for group in Category.GROUPS if any(group in each.groups for each in described)]
        names = sorted({name for each in described for name in each.categories})
        groups = [group for group in groups if group not in map(str.lower, names)]  # one name selects both
        return pl.DataFrame({"groups": [groups], "names": [names]}, dict.fromkeys(("groups", "names"), pl.List(str)))

    identity = ("category options", kind, clearance.restricted)
    groups, names = frames.kept_here(identity, lambda: frames.cached(identity, in_use).row(0))
    return groups, names
