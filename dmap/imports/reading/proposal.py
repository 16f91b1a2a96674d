"""How a table should be read: the admin's hints, then what the file shows, then questions about the rest."""

from collections.abc import Sequence

from dmap.errors import Refusal
from dmap.imports.reading import crs
from dmap.imports.reading.detect import identity, layers, what, when, where
from dmap.imports.reading.detect.search import Search, quoted
from dmap.imports.reading.kinds import FIELDS, RECORD_KINDS, SHAPE_KINDS
from dmap.imports.reading.layout import Context, Hints, Layout, squash
from dmap.imports.reading.table import Table


def propose(kind: str, table: Table, context: Context, hints: Hints | None = None) -> Layout:
    layout = _from_hints(kind, table, hints or Hints())
    search = Search(table, layout, context)
    if "start" in search.labels:
        when.find_times(search)
    if "x" in search.labels or kind in SHAPE_KINDS:
        where.find_coordinates(search)
    if "address" in search.labels:
        where.find_address(search)
    search.pick("parcel", layers.PARCEL_NAMES[: 1 if kind in RECORD_KINDS else 2])
    search.pick("id" if kind == "addresses" else "address_id", layers.ADDRESS_ID_NAMES)
    for step in _STEPS[kind]:
        step(search)
    search.pick("zip", what.ZIP_NAMES)
    when.find_date_order(search)
    when.find_time_zone(search)
    if "x" in search.labels or kind in SHAPE_KINDS:
        where.find_crs(search)
    _ask_for_the_missing(search)
    return layout


_STEPS = {
    **dict.fromkeys(RECORD_KINDS, (what.find_details, what.find_category, identity.find_identity)),
    "persons": (layers.find_person,),
    "addresses": (),
    "properties": (layers.find_property,),
    "parcels": (),
    "streets": (layers.find_streets,),
    "areas": (layers.find_land, layers.find_area_name),
    "places": (layers.find_place,),
    "context": (layers.find_place,),
    "boundary": (),
    "attributes": (layers.find_area_name, layers.find_values),
    "table": (what.find_details,),
}


def _from_hints(kind: str, table: Table, hints: Hints) -> Layout:
    if kind not in FIELDS:
        raise Refusal(f'"{kind}" is not a kind of file. The kinds are {", ".join(FIELDS)}.')
    if hints.date_order not in (None, "mdy", "dmy", "ymd"):
        raise Refusal(f'"{hints.date_order}" is not a date order. Pass --date-order mdy, dmy or ymd.')
    if hints.times not in (None, "local", "utc"):
        raise Refusal(f'"{hints.times}" is not a way to read times. Pass --times local or --times utc.')
    layout = Layout(kind, list(table.columns), date_order=hints.date_order, times=hints.times, notes=list(table.notes))
    layout.crs = crs.code(hints.crs) if hints.crs else None
    layout.missing = list(hints.missing)
    layout.keep = _resolve(hints.keep, table, "--keep")
    layout.where = {_resolve([column], table, "--where")[0]: list(values) for column, values in hints.where.items()}
    fields = [field.name for field in FIELDS[kind]]
    for field, columns in hints.columns.items():
        if field not in fields:
            raise Refusal(f'A file of {kind} has no field "{field}". Its fields are {", ".join(fields)}.')
        try:
            layout.columns[field] = _resolve(columns, table, f"--column {field}")
        except Refusal as unknown:  # a question, so that a page can offer the columns when a saved one has gone
            layout.columns[field] = []
            layout.ask(field, str(unknown), table.columns)
    return layout


def _resolve(names: Sequence[str], table: Table, flag: str) -> list[str]:
    """Columns by name, by name in another case or spacing, or by position from 1."""
    known = {str(position): column for position, column in enumerate(table.columns, 1)}
    known |= {squash(column): column for column in table.columns} | {column: column for column in table.columns}
    found = []
    for name in filter(None, map(str, names)):
        if (column := known.get(name) or known.get(squash(name))) is None:
            choices = quoted(table.columns[:60]) if table.has_header else f"numbered 1 to {len(table.columns)}"
            raise Refusal(f'{table.name} has no column "{name}" for {flag}. Its columns are {choices}.')
        found.append(column)
    return list(dict.fromkeys(found))


def _ask_for_the_missing(search: Search) -> None:
    layout, name, kind = search.layout, search.table.name, search.layout.kind
    shapes = search.table.sample_shapes
    has_points = search.has("x", "point", "geometry") or (shapes is not None and shapes.count() > 0)
    has_address = search.has("address", "street")
    lacks = {f.name: f"No column of {name} gives the {f.label.lower()}." for f in FIELDS[kind] if f.required}
    lacks = {field: problem for field, problem in lacks.items() if not search.has(field)}
    otherwise = ""
    if kind in SHAPE_KINDS and not has_points:
        lacks["geometry"] = (
            f"{name} has no shapes. Import a shapefile, GeoJSON file, GeoPackage or geodatabase instead."
        )
    elif kind in ("addresses", "table") and not has_address:
        lacks["address"] = f"No column of {name} holds addresses."
    elif kind == "addresses" and not (has_points or search.has("parcel")):
        lacks["parcel"] = f"{name} has neither coordinates nor parcel ids to place its addresses by."
        otherwise = ", or --column x=COLUMN --column y=COLUMN"
    elif kind == "streets" and not search.has("name", "street") and search.wants("name"):
        lacks["name"] = f"No column of {name} holds street names."
    elif kind == "persons" and not search.has("id", "name", "role"):
        lacks["name"] = f"No column of {name} holds a person's name, id or role."
    elif (
        kind in (*RECORD_KINDS, "places", "properties")
        and not (has_points or has_address or search.has("parcel", "address_id"))
        and not (kind == "arrests" and search.has("case"))  # these take the place of their case
        and search.wants("address")
    ):
        also = " and no category" if kind in RECORD_KINDS and not search.has("category") else ""
        lacks["address"] = f"{name} has no location (no address, coordinates or parcel id){also}."
        otherwise = ", or --column address= to import it unlocated"
    asked = {question.option for question in layout.questions}
    for field, problem in lacks.items():
        if field not in asked:
            search.ask(field, problem, otherwise=otherwise if field != "start" else "")
