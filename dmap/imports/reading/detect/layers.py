"""Finding the columns of everything that is not a call, an incident or an arrest."""

import re
from pathlib import PurePath

import polars as pl

from dmap.imports.reading import cells
from dmap.imports.reading.detect.search import Search, quoted
from dmap.imports.reading.detect.when import is_dates
from dmap.imports.reading.detect.where import find_street_parts
from dmap.imports.reading.layout import squash

_NO = r"(?:id|no|nbr|num|number|key)"
PARCEL_NAMES = [
    rf"(tax)?parcel{_NO}?|taxkey|taxid|apn|pin\d*|parid|pid|bbl|sbl|folio|ml|maplot|(map)?(block|blk)lot|lotblock",
    rf"(parcel|parc|prop|property|account|acct|mappar){_NO}|handle|pams?pin",
]
ADDRESS_ID_NAMES = [rf"(addr|address|mar)(id|key)|addressp(oin)?t{_NO}"]
_BOOKKEEPING = (
    r"^o?[fg]id|objectid|globalid|^shape|perimeter|leng|acres|sq(mi|ft|km)|^a(land|water)|intpt|edit|creat|^(state|county)fp"
    r"|mtfcc|funcstat|url|web|symbol|angle|colou?r"
)
_AREA_WORDS = r"dist|beat|sector|zone|precinct|pct|ward|tract|hood|neighbo|nhd|nbhd|police|division|area|route|rte|psa"
_GEOID = r"geoid(fq)?\d*|fips|tractid"
_NOT_STREETS = (
    r"(?i)^(?:hydro|rail|water|river|stream|creek|shore|border|boundar|census|vacated|paper|proposed|pipeline)"
)
_SIDES = {"left": "(?:l|lt|lf|left)", "right": "(?:r|rt|right)"}
_ENDS = {"from": "(?:f|fr|frm|from|lo|low|min|start|beg)", "to": "(?:t|to|hi|high|max|end)"}


def _is_numeric(values: pl.Series) -> bool:
    return cells.number(values).count() >= 0.5 * values.count()


def _is_worded(values: pl.Series) -> bool:
    return cells.share(values, r"\pL{3}") >= 0.7 and not is_dates(values)


def _is_street(values: pl.Series) -> bool:
    return cells.share(values, r"\pL") >= 0.5


def find_streets(search: Search) -> None:
    for side, side_name in _SIDES.items():
        for end, end_name in _ENDS.items():
            filler = "(?:addr?(?:ess)?|hn|num|no|range|a)?"
            orders = [f"{filler}{a}{filler}{b}{filler}" for a, b in ((side_name, end_name), (end_name, side_name))]
            search.pick(f"{side}_{end}", orders, _is_numeric)
    if not search.has("street"):
        search.pick(
            "name", [r"(full|complete|whole)(street|st|road)?(name|nam|nm)|(street|st)(full|label)(name)?"], _is_worded
        )
    if not search.has("name"):
        names = search.named([r"(street|str|st|road|rd|fe)(name|nam|nm)?|name|label"], _is_street)
        # Where one column is the bare name and another has its type too, the longer is the whole name.
        search.take("street", sorted(names, key=lambda column: -search.sample[column].str.len_chars().sum())[:1])
        street = search.layout.columns.get("street")
        if street and cells.share(search.sample[street[0]], r"^[NSEW]\.? .* \w+$") < 0.1:
            find_street_parts(search)
    search.pick("alias", [r"(street|st)?(alias|alt|alternate|former|old)(street)?(name)?1?"], _is_worded)
    for column in search.named([r".*(type|class|kind|feature).*"]) if not search.layout.where else ():
        values = search.sample[column].drop_nulls().unique().sort()
        if len(values) <= 30 and (others := values.filter(values.str.contains(_NOT_STREETS)).to_list()):
            search.layout.left_out[column] = others
            search.layout.notes.append(f'Lines whose "{column}" is {quoted(others)} are not streets and are left out.')


def find_land(search: Search) -> None:
    """Only by the Census Bureau's names, under which the unit is known."""
    search.pick("land", [r"(aland|arealand)\d*"])


def find_area_name(search: Search) -> None:
    """Areas and their attribute tables choose alike, so that they join."""
    if not search.wants("name"):
        return
    sample = search.sample

    def is_label(values: pl.Series) -> bool:
        return cells.share(values, r"^-?\d*[.,]\d{3,}$") < 0.3 and cells.fill(values) > 0.5 and not is_dates(values)

    def distinct(columns: list[str]) -> list[str]:
        return [column for column in columns if sample[column].n_unique() >= 0.8 * sample.height]

    topic = re.sub(r"[\W\d_]", "", PurePath(search.table.name).name.lower().split(".")[0])
    labels = search.named([r".*"], is_label, _BOOKKEEPING)
    on_topic = [c for c in labels if len(squash(c)) >= 4 and squash(c)[:7] in topic and _is_worded(sample[c])]
    names = search.named(
        [r"name|(area|district|beat|zone)?(name|label)", r".*name\d*|.*nm"], is_label, _BOOKKEEPING + "|lsad"
    )
    proper = [c for c in names if _is_worded(sample[c]) and not cells.share(sample[c], r"(?i)tract|block group")]
    geoids = search.named([_GEOID], is_label)
    kinds = search.named([rf"({_AREA_WORDS})\w{{0,6}}", rf".*({_AREA_WORDS}).*"], is_label, _BOOKKEEPING)
    kinds.sort(key=lambda column: not _is_worded(sample[column]))
    ids = search.named([r"id|code|key"], is_label)
    is_table = search.layout.kind == "attributes"
    likely = distinct(geoids + ids + kinds + names if is_table else on_topic + proper + geoids + names + kinds + ids)
    others = [c for c in distinct(labels) if not is_table or _is_worded(sample[c])]
    found = likely or (others if len(others) == 1 else []) or ([] if is_table else names + kinds)
    if found or (len(labels) == 1 and not is_table):
        search.take("name", (found or labels)[:1])
    elif search.table.sample_shapes is None or any(not _is_numeric(sample[column]) for column in labels):
        search.ask("name", "No column is plainly the name or id of each area.", labels)
    else:
        search.layout.notes.append("No column names the areas, so they are numbered in the order of the file.")


def find_values(search: Search) -> None:
    codes = r"^o?fid$|objectid|^shape|^intpt|^(state|county|tract|blkgrp|block)(fp|ce)?\d*$|^geoid|^name\d*$"
    search.take("values", [column for column in search.free(codes) if _is_numeric(search.sample[column])])


def find_place(search: Search) -> None:
    kinds = (
        r"(site|place|school|facility|business|trade|park|poi|pointofinterest|landmark|full|premises?|establishment)"
    )
    names = [rf"name|dba(name)?|{kinds}(name|nam|nm)", rf".*name|{kinds}|label|title|text|intersection"]
    search.pick("name", names, _is_worded, "district|owner|city|county|street|user")
    search.pick(
        "category", [rf"category|amenity|{kinds}?(type|category|class|kind)(desc|description)?", r".*type"], _is_worded
    )
    search.pick("licence", [rf"(liquor)?(licen[sc]e|lic|permit){_NO}?", r".*licen[sc]e.*"], unless="date|name|licensee")
    search.pick("nuisance", [r".*nuisance.*"], cells.is_flag)


def find_property(search: Search) -> None:
    search.pick("owner", [r"(property)?owner(name)?1?|own(er)?nm?e?1?", r".*owner.*name.*|taxpayer.*"], _is_worded)
    uses = r"(land|property|prop)?use"
    search.pick("land_use", [rf"{uses}(desc|description)", rf"{uses}(code|cd)?|luc?|lucode", r".*landuse.*|.*class"])
    search.pick("zoning", [r"zoning(code|district|class)?", r"zone(code|type)?"])
    values = [
        r"(total)?(assessed|appraised|market)?(parcel|total)?(value|val)|(total)?assessment",
        r".*(total|tot).*val.*|(ca|fairmarket|assessed)total",
    ]
    search.pick("value", values, _is_numeric, "land|impr|bldg|building|exempt|prev|prior")
    search.pick("sale_date", [r"(last)?(sale|sold|convey|deed)(date|dt)|date(of)?(last)?(sale|sold)"])
    search.pick("sale_price", [r"(last)?sales?(price|amount|amt)|price"], _is_numeric)
    search.pick("tax_status", [r"taxstatus|.*del(in)?q.*"])


def find_person(search: Search) -> None:
    search.pick("id", [rf"(person|party|subject|individual|name|mni){_NO}|mni"])
    search.pick("case", [rf"(case|ccr|ccn|complaint|report){_NO}?", rf"(incident|offen[sc]e|event|dr){_NO}?"])
    search.pick("name", [r"(full|person|subject|party)?name"])
    parts = [
        search.named([rf"({part})(name|nm)|{part}"])[:1] for part in ("first|given|f", "middle|m", "last|sur|family|l")
    ]
    search.take("name", [column for part in parts for column in part])
    search.pick("birth_date", [r".*(dob|birthdate|dateofbirth|birthdt)|born"])
    search.pick("age", [r"(person|victim|suspect)?age(years|atoffen[sc]e)?"], _is_numeric)
    search.pick("role", [r"(person)?(role|involvement)(type)?|(person|party|name)?type"])
