"""What people call an area that its layer knows by a code."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from django.core.cache import cache

from dmap.agency.models import Agency
from dmap.geobase.models import Area

# The census's GEOID: state, county, tract with two decimals, and perhaps a block group or a block.
_GEOID = re.compile(r"(\d\d)(\d{3})(\d{4})(\d\d)(\d|\d{4})?")
_NAME_COLUMN = re.compile(r"(?i)name|label|title")
LONG_ID = re.compile(r"(?<![\w.])\w*\d{6}\w*")  # no count or year in a sentence looks so


def by_layer() -> dict[str, dict[str, str]]:
    """By each layer's name in lower case, the names of those of its areas that have one, by id."""
    return cache.get_or_set(f"area-names:{Agency.current().geobase_revision}", _read, 7 * 86400) or {}


def _read() -> dict[str, dict[str, str]]:
    kept: dict[str, dict[str, dict]] = {}
    for layer, id_, extra in Area.objects.values_list("layer__name", "name", "extra"):
        kept.setdefault(layer.casefold(), {})[id_] = extra or {}
    return {layer: _of_kept_column(areas) or _of_census(list(areas)) for layer, areas in kept.items()}


def _of_kept_column(areas: Mapping[str, Mapping[str, str | None]]) -> dict[str, str]:
    """From a column of names that was kept beside the ids. Sentences keep a short id, so it stays in brackets."""
    if any(re.search(r"[^\W\d]{3}", id_) for id_ in areas):
        return {}
    for column in filter(_NAME_COLUMN.search, sorted({column for kept in areas.values() for column in kept})):
        names = {id_: name for id_, kept in areas.items() if re.search(r"[^\W\d]", name := kept.get(column) or "")}
        if 2 * len(names) > len(areas):
            uses = Counter(names.values())
            return {
                id_: name if uses[name] == 1 and LONG_ID.fullmatch(id_) else f"{name} ({id_})"
                for id_, name in names.items()
            }
    return {}


def _of_census(ids: Sequence[str]) -> dict[str, str]:
    """As the census names them. A tract's number is unique only in its county."""
    codes = list(filter(None, map(_GEOID.fullmatch, ids)))
    if len(codes) < len(ids):
        return {}
    names = {}
    for code in codes:
        tract, decimals, part = code.group(3, 4, 5)
        within = f" {'group' if len(part) == 1 else 'block'} {part}" if part else ""
        names[code[0]] = f"Tract {int(tract)}{f'.{decimals}' * (decimals != '00')}{within}"
    uses = Counter(names.values())
    return {id_: name + f" of county {id_[:5]}" * (uses[name] > 1) for id_, name in names.items()}
