"""Finding the address columns, the coordinates and their coordinate system."""

import re

import numpy as np
import polars as pl

from dmap.imports.reading import cells, crs, places
from dmap.imports.reading.detect.search import SOMEBODY, Search, quoted
from dmap.imports.reading.kinds import SHAPE_KINDS
from dmap.imports.reading.layout import squash

_NUMBERED = r"^\d[\dXx/-]*[A-Za-z]?,? +(?:1/2 |- )?\w"
_ADDRESS_LIKE = rf"{_NUMBERED}|\w ?[&/@] ?\w|(?i)\b(?:st|ave?|rd|dr|blvd|street|road|avenue|lane|way|block|near)\b"
_SURE_ADDRESS = r"(?i)^\d[\dX-]*\w? .*\b(?:st|ave?|rd|dr|bl|blvd|street|road|avenue|ln|way|ct|pl|cir|ter|pkwy|hwy)\b"
_COMPASS = r"(?i)^(?:[NSEW]|[NS][EW]|north|south|east|west|(?:north|south)(?:east|west))\.?$"
_STREET = r"(?:street|steet|stret|str|st|road|rd)"
_NOT_A_PLACE = r"type|desc|categ|code$|id$|email|^ip|premis.*(cd|typ)|cross|city|state$|zip"
_COUNT = r"(?:n(?:o|br|um|umb|umber|r))"
_HOUSE_NUMBERS = [
    rf"(addr|property|site|situs)?(house|hse|{_STREET}|addr?|address|civic|bldg){_COUNT}(lo|low|primary)?|{_COUNT}|house"
]
_AXES = (  # the x name, and what becomes of it in the y name
    (r"longitude|longitud|long|lng|lon", r"latitude|latitud|lat"),
    (r"easting|east", r"northing|north"),
    (r"x", r"y"),
)


def _is_addresses(values: pl.Series) -> bool:
    return cells.share(values, _ADDRESS_LIKE) >= 0.3 and cells.share(values, r"\pL{2}.*\W\w|\w\W+\pL{2}") >= 0.5


def _is_numbers(values: pl.Series) -> bool:
    return cells.share(values, r"^\d[\dXx.]*(?: ?- ?\d+| ?[A-Za-z]| 1/2)?$") >= 0.7


def _is_words(values: pl.Series) -> bool:
    return cells.share(values, r"\pL{2}") >= 0.7


def _is_compass(values: pl.Series) -> bool:
    return cells.share(values, _COMPASS) >= 0.8


def find_address(search: Search) -> None:
    """A whole address if a column is called one; else its parts; else a location that reads like an address."""
    unless = _NOT_A_PLACE + ("|mail" if search.layout.kind == "persons" else f"|{SOMEBODY}|notice|billing")
    if search.layout.columns.get("address") == [] or search.has("address"):
        return
    if not search.has("street", "number"):
        first = [r".*(home|resid).*"] if search.layout.kind == "persons" else []
        whole = [
            *first,
            r"(full|street|site|situs|incident|block|blk)?addr(ess)?(string|line)?1?",
            r".*addr.*|adresse|direcci[oó]n",
        ]
        split = search.named([r".*(street|steet|road)(name|nm|primary)?"], _is_words, unless) or search.named(
            _HOUSE_NUMBERS, _is_numbers, unless
        )
        numbered = [c for c in search.named(whole, _is_addresses, unless) if not split or _mostly_numbered(search, c)]
        search.take("address", numbered[:1])
    if not search.has("address"):
        _find_parts(search, unless)
    if not search.has("address", "street"):
        loose = [r"(incident|offen[sc]e|call|block)?loc(ation)?", r".*(block|blk).*", r".*(loc|situs|intersec|place).*"]
        search.pick("address", loose, _is_addresses, unless)
        search.pick("address", [r"(full|street)?address|location|adresse"], _is_words)
        search.pick("address", [r".*"], lambda v: cells.share(v, _SURE_ADDRESS) * cells.fill(v) >= 0.4, unless)
        point = search.layout.columns.get("point", [])  # a portal's "Location" may hold both
        search.take("address", [c for c in point if cells.share(search.sample[c], r"\pL{2}.*\(-?\d+\.\d+,") > 0.3])
    if search.has("address", "street"):
        search.pick(
            "cross_street",
            [rf".*(cross|intersecting){_STREET}?(name)?1?|.*{_STREET}intersecting|x{_STREET}|{_STREET}(name)?2"],
            _is_words,
            "sfx|type|dir",
        )
        if search.layout.kind in ("addresses", "properties"):
            search.pick("unit", [r"(unit|apt|apartment|suite)(n(o|br|um|umber)|id)?"])


def _mostly_numbered(search: Search, column: str) -> bool:
    return cells.share(search.sample[column], _NUMBERED) >= 0.3


def _find_parts(search: Search, unless: str) -> None:
    names = [rf"(addr|full)?{_STREET}(name|nm|nam)", rf"(addr|address|on)?{_STREET}(1|primary)?", r".*street(name)?1?"]
    streets = search.layout.columns.get("street") or search.named(names, _is_words, unless)
    if not streets and (search.has("number") or search.named(_HOUSE_NUMBERS, _is_numbers, unless)):
        streets = search.named([r".*addr(ess)?"], _is_words, unless)
    if not streets or search.layout.columns.get("street") == []:
        return
    numbers = [*_HOUSE_NUMBERS, r".*(block|blk)(range|no)?"]
    # Of two spellings of the address, such as dispatch's and the report's, take the fuller.
    street = max(streets[:2], key=lambda column: search.sample[column].str.len_chars().sum())
    prefix = re.escape(re.sub(rf"{_STREET}(name)?$", "", squash(street)))
    number = search.named(
        [*numbers, rf"{prefix}(addr(ess)?|{_COUNT})"], _is_numbers, SOMEBODY if "home" in unless else None
    )
    located = search.named([r".*loc(ation)?"], lambda v: cells.share(v, _NUMBERED) >= 0.3, unless)
    if not number and located and not search.has("street", "number"):
        return
    search.take("street", [street])
    search.take("number", number[:1])
    find_street_parts(search)
    suffixes = [r"(addr?|house|hse)?(n(o|br|um|umber))?(sfx|suf|suffix|frac|fraction)"]
    search.pick("number_suffix", suffixes, lambda values: cells.share(values, r"^(?:[A-Za-z]|1/2)$") >= 0.7)


def find_street_parts(search: Search) -> None:
    lead = rf"(addr|address)?{_STREET}?"
    search.pick(
        "post_direction", [rf"{lead}((post|pos|suf|suffix)dir(ection|ectional)?|suffix|quad(rant)?)"], _is_compass
    )
    search.pick("direction", [rf"{lead}((pre|prefix)?dir(ection|ectional)?|prefix|pdir|sdir)(primary)?"], _is_compass)
    types = [rf"{_STREET}(pos|post|suf)?(type?|suffix|sfx)|address(sfx|suffix)(primary)?|(suf|post)type|suffix|type"]
    endings = r"(?i)^(?:st|ave?|rd|dr|bl|blvd|ln|pl|ct|way|street|avenue|road|drive|lane)\.?$"
    street = search.layout.columns.get("street")
    if street and cells.share(search.sample[street[0]], r"(?i) (?:st|ave?|rd|dr|street|avenue|road)\.?$") < 0.3:
        search.pick("street_type", types, lambda values: cells.share(values, endings) >= 0.4)


def find_coordinates(search: Search) -> None:
    columns, kind = search.layout.columns, search.layout.kind
    if {"x", "y", "point"} & columns.keys() or search.has("geometry"):
        if search.has("x") != search.has("y"):
            search.ask("y" if search.has("x") else "x", "Coordinates need both an x and a y column.")
        return
    shapes = search.table.sample_shapes
    if shapes is not None and shapes.count():
        return
    if kind in SHAPE_KINDS:
        text = r"(?i)^(?:SRID=\d+;)?(?:MULTI)?(?:POINT|LINESTRING|POLYGON)|^0[01]0[0-7][0-9A-F]{30}|^\{.*coordinates"
        search.pick("geometry", [r"(the)?geom(etry)?|wkt|shape", r".*"], lambda values: cells.share(values, text) > 0.5)
    if search.has("geometry") or not search.wants("x"):
        return
    given = search.layout.crs
    pairs = sorted(_pairs(search), key=lambda pair: _merit(search, pair, given is None or crs.in_degrees(given)))
    points = search.named([r".*"], lambda values: cells.share(values, places.POINT) > 0.5, SOMEBODY)
    if pairs and (given or not points or not _merit(search, pairs[0], True)[0] or not search.wants("point")):
        search.take("x", pairs[0][:1])
        search.take("y", pairs[0][1:])
    else:
        search.take("point", points[:1])
    if not search.has("x", "point"):
        search.layout.notes.append("No pair of coordinate columns was found.")


def _pairs(search: Search) -> list[tuple[str, str]]:
    def is_numeric(values: pl.Series) -> bool:
        return places.coordinate(values, ".").count() >= 0.5 * values.count()

    numeric = {squash(column): column for column in search.named([r".*"], is_numeric, SOMEBODY)}
    pairs = []
    for name, column in numeric.items():
        for x_name, y_name in _AXES:
            for match in re.finditer(x_name, name):
                pattern = f"{re.escape(name[: match.start()])}({y_name}){re.escape(name[match.end() :])}"
                pairs += [(column, other) for key, other in numeric.items() if re.fullmatch(pattern, key)]
    if not pairs:  # under any name, or none: the only two columns of degrees that keep to one region
        fine = [column for column in numeric.values() if _is_one_region(search.sample[column])]
        pairs = [(fine[1], fine[0])] if len(fine) == 2 else []
        if pairs and not any(cells.share(search.sample[column], r"[1-9]\d?[.,]") > 0.7 for column in fine):
            return []  # two proportions
    return pairs


def _is_one_region(values: pl.Series) -> bool:
    degrees = places.coordinate(values, ".").abs().drop_nulls().to_numpy()
    low, high = np.quantile(degrees[degrees > 0], [0.1, 0.9]) if degrees.any() else (0, 0)
    return cells.share(values, r"\d[.,]\d{4}") > 0.7 and bool(high <= 180 and high - low < min(2, low / 10 + 0.3))


def _merit(search: Search, pair: tuple[str, str], want_degrees: bool) -> tuple[bool, bool, str]:
    """Lowest is best: the wanted sort of numbers on at least half of the rows that have any, then a telling name."""
    mark = places.coordinate_mark(search.sample[pair[0]], search.sample[pair[1]])
    x, y = (places.coordinate(search.sample[column], mark).to_numpy() for column in pair)
    real = ~np.isnan(x + y) & (y != 0)
    suits = real.sum() > 0.05 * len(x) and places.are_degrees(x[real], y[real]) == want_degrees
    return not suits, not re.search("lon|lng", squash(pair[0])), squash(pair[0])


def find_crs(search: Search) -> None:
    layout, table = search.layout, search.table
    given, layout.crs = layout.crs, None
    position = places.Position(table, layout, search.context)
    x, y = (values[~np.isnan(position.sample[0])] for values in position.sample)
    if not len(x):
        layout.crs = given or (crs.code(table.crs) if table.crs else crs.WGS84 if search.has("x", "point") else None)
        layout.crs_from_file = not given
        return
    named = [column for field in ("x", "y", "point", "geometry") for column in layout.columns.get(field, [])]
    what = f"The coordinates in {quoted(named) or table.name}"
    degrees = places.are_degrees(x, y)
    if position.lat_first:
        swapped = "are swapped: latitude stands where longitude should. They are read the other way round"
        layout.notes.append(f"{what} {'are latitude, then longitude' if search.has('point') else swapped}.")
    # GDAL reports WGS84 for any GeoJSON file that names no system, even one in feet.
    declared = table.crs if table.crs and not named and crs.is_usable(table.crs) else None
    if given and crs.in_degrees(given) != degrees:
        found = "degrees" if degrees else "feet or metres"
        layout.ask(
            "crs", f"{what} are {found}, unlike {crs.title(given)}. Pass the right --crs.", [crs.WGS84] * degrees
        )
    elif given:
        layout.crs = given
    elif declared and crs.in_degrees(declared) == degrees:
        layout.crs, layout.crs_from_file = crs.code(declared), True
        layout.notes.append(f"{what} are in {crs.title(layout.crs)}, as the file says.")
    elif degrees:
        layout.crs = crs.WGS84
        layout.notes.append(f"{what} are read as WGS84 degrees.")
    else:
        _choose_projection(search, x, y, what)
    if layout.crs and not (layout.kind in SHAPE_KINDS and layout.crs_from_file):
        _check_fit(search, layout.crs, x, y, what)


def _choose_projection(search: Search, x: crs.Floats, y: crs.Floats, what: str) -> None:
    layout, bounds = search.layout, search.context.bounds
    problem = f"{what}, such as {x[0]:.0f}, {y[0]:.0f}, are not degrees, and the file does not say what they are."
    if bounds is None:
        advice = "Pass --crs with the system's code, such as EPSG:2263. With a boundary imported, DMAP offers some."
        layout.ask("crs", f"{problem} {advice}")
        return
    near = crs.widen(bounds, 0.02, 0.1)
    fitting: dict[tuple[float, ...], str] = {}
    for known in search.context.known_crs:
        if crs.share_inside(known, x, y, near) >= 0.6:  # one system under two names gives one result
            fitting.setdefault(tuple(round(float(np.median(v)), 5) for v in crs.to_wgs84(known, x, y)), known)
    if len(fitting) == 1:
        (layout.crs,) = fitting.values()
        reason = "a layer already loaded uses it, and it puts them in the jurisdiction"
        layout.notes.append(f"{what} are read as {crs.title(layout.crs)}: {reason}.")
    elif choices := list(fitting.values()) or crs.candidates(x, y, bounds):
        offered = "; ".join(map(crs.title, choices))
        layout.ask("crs", f"{problem} These put them in the jurisdiction: {offered}. Pass one with --crs.", choices)
    elif choices := crs.candidates(y, x, bounds):
        advice = f"Exchange them with --column x=COLUMN --column y=COLUMN, and pass --crs, perhaps {choices[0]}."
        layout.ask("crs", f"{problem} They fit the jurisdiction only with x and y swapped. {advice}")
    else:
        layout.ask("crs", f"{problem} Pass --crs with the system's code, or --column x= to go by addresses alone.")


def _check_fit(search: Search, system: str, x: crs.Floats, y: crs.Floats, what: str) -> None:
    """A few stray points lose their dots. When all stray, the fault is in the reading or in the choice of file."""
    bounds = search.context.bounds
    if bounds and len(x) >= 10 and crs.share_inside(system, x, y, crs.widen(bounds, 0.5, 1)) < 0.02:
        lon, lat = (np.median(values) for values in crs.to_wgs84(system, x, y))
        choices = [] if crs.in_degrees(system) else crs.candidates(x, y, bounds)
        search.layout.ask(
            "crs",
            f"{what}, read as {crs.title(system)}, lie around latitude {lat:.2f}, longitude {lon:.2f}, far from the "
            f"jurisdiction. Pass another --crs{f', such as {choices[0]}' if choices else ''}, or --column x= to go "
            "by addresses alone.",
            choices,
        )
