"""Finding the columns that say what a record is and what became of it."""

import re

import polars as pl

from dmap.imports.reading import cells
from dmap.imports.reading.detect.search import SOMEBODY, Search
from dmap.imports.reading.detect.when import is_dates
from dmap.imports.reading.layout import squash

_TEXT = r"(?:desc|descr|descript|description|name|text|literal|type|category|legend)"
_OFFENCE = r"(?:offen[sc]es?|ofns|crimes?|crm|charges?|delito)"
_SCHEME = r"(?:ucr|uc2|nibrs|ibr|iucr|statute)"
_CALL_NAMES = [
    rf"(final|fin)(call|case|event|incident)?(type|nature|problem){_TEXT}",
    rf"(call)?(nature|problem)(of)?(call|code)?{_TEXT}?|(final|fin|cad)?(call|event|cfs)(type|code)(final)?{_TEXT}?|typeofcall",
]
_NAMES = [
    r"category|primarytype",
    rf"{_SCHEME}{_OFFENCE}?(name|literal)",
    rf"(primary|highest)?{_OFFENCE}1?(code|cd)?{_TEXT}?1?|typeof{_OFFENCE}",
    rf"{_SCHEME}{_OFFENCE}?(code)?{_TEXT}|.*{_OFFENCE}.*{_TEXT}",
    rf"(incident|inc|event|case|type){_TEXT}+|{_OFFENCE}typeid|typeofincident",
    r"type|kind|tipo|modalidad|delikt",
    *_CALL_NAMES,
    r"(description|descr?)|text.*code|.*(categ|classif|nature|problem|hierarchydesc|calltype).*",
    rf".*{_OFFENCE}.*|{_SCHEME}.*|code|signal|violation.*",
]
_NOT_CATEGORY = (
    rf"{SOMEBODY}|prem|loc|weapon|status|dispo|outcome|date|time"
    r"|(?<!type)(?<!category)id$|(no|num|number|count|flag)$|attempt|hate"
)
_OFFENCE_WORDS = r"arson|assault|burglar|homicide|murder|robber|theft|larcen|rape|vandal|damage|drug|fraud"
_ZONES = [
    r"(police|.{0,3}pd|incident|arrest|dc)?(district|dist|distno|zone|precinct|pct)(no|num|number|id)?|police|addrpctcd",
    r"(police|patrol)?(beat|division|sector|psa)",
    r"area(name)?",
]
ZIP_NAMES = [
    r"(incident|addr|site|situs)?(zip|zipcode|zip5|postcode|postalcode|postal)",
    r"zip(code)?(l|left)|(l|left)zip",
]


def _is_wording(values: pl.Series) -> bool:
    return cells.share(values, r"\pL{3}") >= 0.6 and not cells.is_flag(values)


def _is_codes(values: pl.Series) -> bool:
    return not cells.is_flag(values) and cells.share(values, r"^.$|\d[/:]\d\d") < 0.9


def find_category(search: Search) -> None:
    """Words are preferred to code numbers, since an admin can check them and a category can be suggested for them."""
    if not search.wants("category"):
        return
    names = [_NAMES[0], *_CALL_NAMES, *_NAMES] if search.layout.kind == "calls" else _NAMES
    worded = search.named(names, _is_wording, _NOT_CATEGORY)
    worded.sort(key=lambda column: cells.fill(search.sample[column]) < 0.7)
    flags = _flags(search)
    found = worded or ([] if flags else search.named(names, _is_codes, _NOT_CATEGORY)) or _unnamed(search)
    if found and (stem := re.fullmatch(r"(\D+)0?1(\D*)", squash(found[0]))):
        siblings = [c for c in search.table.columns if re.fullmatch(rf"{stem[1]}\d+{stem[2]}", squash(c))]
        search.take("category", sorted(siblings, key=lambda column: (len(squash(column)), squash(column))))
    elif found or flags:
        search.take("category", found[:1] or flags)
    else:
        search.layout.notes.append(
            "No column was found to hold a category. If one does, pass --column category=COLUMN."
        )


def _flags(search: Search) -> list[str]:
    flags = [c for c in search.table.columns if search.sample[c].count() and cells.is_flag(search.sample[c])]
    flags = [c for c in flags if not re.search(r"count|arrest|clear|restrict|flag|month|dist|ward|police", squash(c))]
    offences = [column for column in flags if re.search(_OFFENCE_WORDS, squash(column))]
    return sorted(flags) if len(offences) >= 2 else []


def _could_be_category(values: pl.Series) -> bool:
    return _is_wording(values) and values.n_unique() <= max(0.6 * len(values), 10)


def _unnamed(search: Search) -> list[str]:
    """A column under any name, or none, whose values are offences."""
    offences = f"(?i){_OFFENCE_WORDS}"
    return search.named([r".*"], lambda v: _could_be_category(v) and cells.share(v, offences) >= 0.15, _NOT_CATEGORY)


def find_details(search: Search) -> None:
    counts = [
        r"(offen[sc]e|crime|incident|record)?count|(numberof|total)(offen[sc]es|incidents|crimes)|offen[sc]es|cantidad"
    ]
    search.pick("count", counts, lambda values: cells.share(values, r"^[-+]?\d{1,3}(?:[.,]0+)?$") > 0.8)
    if search.has("count"):
        search.pick(
            "booked", [r"(coded|booked|posted|counted|entry|report(ed|ing)?|stat)(month|period)|period"], is_dates
        )
    search.pick("zone", _ZONES)
    search.pick("zip", ZIP_NAMES)
    outcomes = [r"(call|final|case|ucr)?dispo(sition)?(desc|description|text)?", r".*(disposition|outcome).*"]
    statuses = [
        r"(call|case|incident|offen[sc]e)?status(desc|description)",
        r"(call|case|incident|offen[sc]e)?status|resolution",
    ]
    search.pick("disposition", outcomes + statuses, unless="date|time")
    search.pick("report_type", [r"(report|rpt)(type|kind)(desc|description)?|typeofreport"])
    search.pick(
        "restricted", [r"(is)?(restricted|confidential|sensitive|sealed|juvenile)(flag|case|ind)?"], cells.is_flag
    )
