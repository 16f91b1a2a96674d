"""Finding the column that identifies a record. A wrong choice merges different records, so the values must agree."""

import polars as pl

from dmap.imports.reading import cells, report_types
from dmap.imports.reading.detect.search import Search

_NO = r"(?:id|no|nr|nbr|num|numb|number|key|ref|reference|uniqueid)"
_CASE = rf"(case|ccr|ccn|ocn|oca|dr|rd|complaint|cmplnt|report|rpt|file|go|dc){_NO}?|rms{_NO}"
_INCIDENT = rf"(offen[sc]e|crime|occurrence){_NO}|(incident|incidnt|inci|inc){_NO}?(wyear)?"
_CALL = rf"(cad)?(call|cfs|cad|event|dispatch|masterincident){_NO}|cadevent|cfs"
_PLAIN = rf"id|(record|unique|external|source){_NO}|u?uid"
_OWN = {
    "calls": [_CALL, _INCIDENT, _PLAIN, _CASE],
    "incidents": [_PLAIN, rf"service{_NO}+", _INCIDENT, _CASE, _CALL],
    "arrests": [rf"(arrest|booking|cb|citation){_NO}|arrest", _PLAIN],
}
_ANY_NUMBER = rf"(crash|accident|collision|stop|ticket|summons|citation|activity|log){_NO}"
_CHECKED_ROWS = 30_000


def _is_numbering(values: pl.Series) -> bool:
    return cells.share(values, r"\d") > 0.5 or (values.n_unique() == len(values) and not cells.share(values, " "))


def find_identity(search: Search) -> None:
    kind, notes = search.layout.kind, search.layout.notes
    linked = [_CASE] if kind == "calls" else [_CASE, r"incident(no|num|number)", r"incidentid", _INCIDENT]
    cases = search.layout.columns.get("case") or search.named(linked, _is_numbering)
    if search.wants("id"):
        options = search.named([*_OWN[kind], _ANY_NUMBER], _is_numbering)
        options = [column for column in options if not column.startswith(("_", ":"))]  # a data portal's row number
        if kind != "arrests" and search.has("case"):
            options += cases[:1]
        if search.has("report_type") and kind != "incidents":  # a case's reports share its number and are all records
            options = [column for column in options if column not in cases[:1]]
        counters = [column for column in options if _counts_rows(search, column)]
        for column in sorted(options, key=counters.__contains__):
            if _joins_strangers(search, column):
                notes.append(f'"{column}" is not used as the id: rows that share it differ in both date and place.')
                continue
            search.take("id", [column])
            if column in counters:
                notes.append(f'"{column}" runs 1, 2, 3 and on. If each file starts it afresh, pass --column id=.')
            break
        else:
            notes.append("There is no id, so a record is known by its values; identical rows are separate records.")
    search.take("case", cases[:1])


def _counts_rows(search: Search, column: str) -> bool:
    first = cells.number(next(search.table.whole([column]))[column].head(1000))
    return first[0] in (0, 1) and first.null_count() == 0 and bool((first.diff().drop_nulls() == 1).all())


def _joins_strangers(search: Search, column: str) -> bool:
    """Rows that share a true id are victims, charges or statuses of one event, so they share its day or its place."""
    columns = search.layout.columns
    dates = columns.get("start", [])[:1]
    where = [c for field in ("address", "street", "x", "point") for c in columns.get(field, [])][:1]
    step = search.table.height // _CHECKED_ROWS + 1
    kept = []
    types = columns.get("report_type", [])[:1]
    for chunk in search.table.whole([column, *dates, *where, *types]):
        rows = chunk.filter(chunk[column].hash() % step == 0)  # by id, so that each comes with all of its rows
        if types:  # a later report has a date and a place of its own
            rows = rows.filter(report_types.kind_of(pl.lit(rows[types[0]])) == "incidents")
        ids = cells.identifier(cells.text(rows[column]))
        facts = [rows[c].str.strip_chars().str.head(10 if c in dates else 40).hash() for c in dates + where]
        named = {"id": ids.hash(), **{f"fact{n}": fact for n, fact in enumerate(facts)}}
        kept.append(pl.DataFrame(named).filter(ids.is_not_null() & ~cells.is_rounded(ids)))
    checked = pl.concat(kept)
    repeated = checked.group_by("id").agg(pl.len(), pl.all().n_unique()).filter(pl.col("len") > 1)
    if not facts or not repeated.height:
        return False
    unrelated = repeated.filter(pl.all_horizontal(pl.col("^fact.$") > 1))["len"]
    return len(unrelated) > repeated.height / 2 and unrelated.sum() > max(3, 0.02 * checked.height)
