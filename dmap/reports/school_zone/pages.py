"""A survey in words, a map and tables."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import shapely
from shapely.geometry.base import BaseGeometry

from dmap import phrases
from dmap.agency.models import Agency
from dmap.agency.projection import METRES_IN, show_length, unit_of
from dmap.outputs import maps, pdf
from dmap.phrases import counted, listed
from dmap.reports.school_zone import measuring
from dmap.reports.school_zone.datums import Provenance
from dmap.reports.school_zone.measuring import ORIGIN, Measure, Verdict
from dmap.reports.school_zone.survey import Survey
from dmap.reports.subject import Content

Length = Callable[[float], str]
MOST_NAMED = 3
BLUE = maps.POINT_COLOURS[0]
BOUNDED = maps.Key("Nearest point of a boundary", "circle", *BLUE)
POINT_ONLY = maps.Key("Only a point is known", "ring", *BLUE)
LAND = {
    "school": maps.Key("School property", "area", "#a0c6e4"),
    "playground": maps.Key("Playground", "area", "#7cc4a8"),
}
BESIDE = maps.Key("Land that may belong to it", "hatched", "#3574b3")
LINE = maps.Key("Distance measured", "line", *BLUE)
PARCEL = maps.Key("The address's parcel", "area", "#f9bd6b")


def content(survey: Survey, limit: str, agency: Agency) -> Content:
    length = partial(show_length, agency=agency)
    summary, cautions = list(_findings(survey, limit, length)), list(_cautions(survey, limit))
    blocks: list[pdf.Block] = [
        pdf.Paragraph(" ".join(summary), "finding"),
        *([pdf.Paragraph(" ".join(cautions), "warning")] if cautions else []),
        pdf.Picture(_map(survey, limit), 0.58 if cautions else 0.67),
        pdf.Heading("Distances"),
        _distances(survey, limit, agency)
        if survey.measures
        else "No school or playground in the data is near enough to list.",
        pdf.Heading("How precise the location is"),
        _location(survey, length),
        pdf.Heading("Layers and datum transformations"),
        _layers(survey.layers, agency),
        pdf.Heading("Method"),
        pdf.Bullets(_method(survey, length)),
    ]
    days = sorted({layer.imported.astimezone(agency.zone).date() for layer in survey.layers})
    when = " to ".join(map(phrases.day, dict.fromkeys(days[:1] + days[-1:])))
    return Content([*summary, *cautions], f"Schools, addresses and boundaries as imported {when}", blocks)


def _findings(survey: Survey, limit: str, length: Length) -> Iterator[str]:
    label = survey.subject.label
    if not survey.position.is_usable:
        why = "the match to this address is doubtful" if survey.subject.is_doubtful else "only the block is known"
        yield f"No conclusion is drawn, because {why}. The distances are from a rough point, for guidance only."
        return

    def named(measures: list[Measure]) -> str:
        said = [
            f"{' / '.join(one.grounds.names)} ({length(one.metres)}{' to its point' * one.grounds.is_point})"
            for one in measures
        ]
        return listed(said, most=MOST_NAMED)

    within = [one for one in survey.measures if one.verdict == Verdict.WITHIN]
    undecided = [one for one in survey.measures if one.verdict == Verdict.UNDECIDED]
    if sure := [one for one in within if one.grounds.is_listed]:
        yield f"{label} is within {limit} of {named(sure)}."
    if by_name := [one for one in within if not one.grounds.is_listed]:
        opening = "It is also" if sure else f"{label} is"
        yield f"{opening} within {limit} of {named(by_name)}, taken for a school or playground by name alone."
    if undecided and within:
        yield f"No conclusion is drawn for {counted(len(undecided), 'other')}, where the uncertainty spans the limit."
    elif undecided:
        yield f"No conclusion is drawn. The uncertainty spans the limit of {limit} for {named(undecided)}."
    elif not within:
        yield f"No school or playground in the data is within {limit} of {label}."
        yield from [f"The nearest listed is {named(survey.measures)}."] if survey.measures else []


def _cautions(survey: Survey, limit: str) -> Iterator[str]:
    yield from survey.subject.doubts
    if any(math.isinf(datum.accuracy_m) for layer in survey.layers for datum in layer.datums):
        yield "A layer's datum transformation has no stated accuracy, so nothing is concluded from that layer."
    for kind, total in survey.found.totals.items():
        if not total:
            yield f"The data holds no {kind}s, so none could be measured."
    if survey.found.unlocated:
        yield f"Not measured, for want of a location: {listed(survey.found.unlocated, most=10)}."
    if survey.leaves_jurisdiction:
        yield f"Some land within {limit} lies outside the jurisdiction, where schools may be missing from the data."


def _distances(survey: Survey, limit: str, agency: Agency) -> pdf.Rows:
    unit = unit_of(agency)
    rows = []
    for number, one in enumerate(survey.measures, 1):
        grounds = one.grounds
        kind = grounds.kind.capitalize() + ("" if grounds.is_listed else " by its name alone")
        basis = [f"{grounds.basis}."]
        basis += [f"Its address is on another, {grounds.rival.said}."] if grounds.rival else []
        if one.nearer:
            plot, metres = one.nearer
            basis.append(f"It may extend to {plot.said}, at {show_length(metres, agency)}.")
        least, most = math.floor(one.least_m / METRES_IN[unit]), math.ceil(one.most_m / METRES_IN[unit])
        rows.append([
            str(number),
            "\n".join([" / ".join(grounds.names), f"{kind}, {grounds.address}" if grounds.address else kind]),
            " ".join(basis),
            show_length(one.metres, agency) + "\nto its point" * grounds.is_point,
            f"{least:,} to {most:,} {unit}" if survey.position.is_usable else "unknown",
            one.verdict.value,
        ])  # fmt: skip
    return pdf.Rows(
        ["No.", "School or playground", "Boundary used", "Distance", "Could be", f"Limit of {limit}"],
        rows,
        right=(3, 4),
    )


def _location(survey: Survey, length: Length) -> pdf.Pairs:
    subject, position = survey.subject, survey.position
    if not position.is_usable:
        allowance = "None can be given. The location is too rough to support a conclusion."
    elif subject.parcel:
        allowance = "The whole of the address's parcel. A conclusion holds for every spot on it."
    else:
        allowance = f"{length(position.error_m)} around the point. A conclusion holds for every spot within that."
    items = [
        ("Located as", subject.how_located),
        ("Point", f"Latitude {subject.site.lat:.6f}, longitude {subject.site.lon:.6f} (WGS 84)"),
        *([("Parcel", ", ".join(subject.site.parcels[:10]))] if subject.parcel else []),
        ("Allowance", allowance),
    ]
    return pdf.Pairs(items)


def _layers(layers: list[Provenance], agency: Agency) -> pdf.Rows:
    rows = []
    for layer in layers:
        files = ", ".join(layer.files[-2:]) + f" and {len(layer.files) - 2} earlier" * (len(layer.files) > 2)
        first = [f"{layer.name}\n{files}", phrases.day(layer.imported.astimezone(agency.zone))]
        for datum in sorted(layer.datums, key=lambda datum: datum.system):
            feet = f" ({show_length(datum.accuracy_m, agency)})" * (agency.units == Agency.Units.FEET)
            stated = "not stated" if math.isinf(datum.accuracy_m) else f"{datum.accuracy_m:g} m{feet}"
            rows.append([*first, datum.system, datum.operation or "None needed", stated if datum.accuracy_m else "0 m"])
        rows += [] if layer.datums else [[*first, "None: placed by address", "", ""]]
    note = (
        "The accuracy is the one that PROJ, through pyproj, states for the transformation at this address. It does not "
        "cover how well the publisher drew the layer, or any change of datum made before the file was imported."
    )
    return pdf.Rows(
        ["Layer and file", "Imported", "Coordinate system", "Transformation to WGS 84", "Stated accuracy"],
        rows,
        notes=[note],
    )


def _method(survey: Survey, length: Length) -> list[str]:
    totals = " and ".join(counted(survey.found.totals[kind], kind) for kind in ("school", "playground"))
    return [
        "A distance is the shortest level line on the WGS 84 ellipsoid from the address's point to the property "
        "boundary. It is 0 inside the property. It is not a walking route.",
        "The boundary is the place's own outline; failing that, the parcel under its point; failing that, as when the "
        "point lies in a street, the parcel of its address. Adjoining parcels with the same owner or a school's land "
        "use may belong to it: they can prevent a finding of Outside, and never support one of Within.",
        f'"Could be" adds up the allowance for the location, {length(measuring.DRAWING_M)} for the drawing of the map, '
        "and the stated accuracy of each datum transformation. Within means that the whole range is at or under the "
        "limit, and Outside that it is over. Otherwise no conclusion is drawn. The allowances are rules of this "
        "report, not measurements.",
        f"Where only a point is known, the property is taken to reach up to {length(measuring.GROUNDS_M)} towards the "
        f"address, and to begin no more than {length(measuring.OFF_PROPERTY_M)} beyond the point "
        f"({length(measuring.ESTIMATED_M)} if that was estimated along a street).",
        f"The layers hold {totals}, counting one that is listed twice as two. The table has all that may be within "
        "the limit, and the nearest beyond it.",
        "This is a measurement on a map, not a survey. It does not show that a place was in use on a given day, that "
        "a statute covers it, or where on the property an offence took place.",
    ]


def _map(survey: Survey, limit: str) -> maps.Map:
    degrees = survey.local.shape_to_degrees
    drawn: list[tuple[maps.Key, BaseGeometry]] = []
    ends, reach = [], survey.limit_m
    for number, one in enumerate(survey.measures, 1):
        line = shapely.shortest_line(ORIGIN, one.grounds.shape)
        # One that lies on the address's own spot is numbered inside its land, where the address does not hide it.
        end = degrees(shapely.get_point(line, 1) if one.metres else one.grounds.shape.point_on_surface())
        ends.append(maps.Point(end.x, end.y, kind=POINT_ONLY if one.grounds.is_point else BOUNDED, text=str(number)))  # type: ignore[attr-defined]
        drawn += [(BESIDE, plot.shape) for plot in one.grounds.beside]
        drawn += [] if one.grounds.is_point else [(LAND[one.grounds.kind], one.grounds.shape)]
        drawn += [(LINE, line)] if one.metres and (one.metres <= survey.limit_m or not one.grounds.is_point) else []
        reach = max(reach, min(one.metres, 1.6 * survey.limit_m) if one.verdict == Verdict.OUTSIDE else one.metres)
    drawn += [(PARCEL, survey.position.shape.buffer(0))] if survey.position.shape.area else []
    base = maps.points(
        "school-zone", f"Schools and playgrounds around {survey.subject.label}", [*ends[::-1], survey.subject.mark()]
    )
    order = [BESIDE, *LAND.values(), PARCEL, LINE]
    keys = (*base.legend.keys, *(key for key in order if any(key == used for used, _ in drawn)))
    drawn.sort(key=lambda pair: order.index(pair[0]))
    marks = tuple(maps.Mark(json.loads(shapely.to_geojson(degrees(shape))), keys.index(key)) for key, shape in drawn)
    whole = replace(base, layers=(maps.MapLayer("Land", marks), *base.layers), legend=maps.Legend("", keys))
    whole = whole.with_outline(f"{limit} from the address", degrees(ORIGIN.buffer(survey.limit_m, 64)))
    shown = [
        ORIGIN.buffer(1.05 * survey.limit_m),
        *(
            shapely.shortest_line(ORIGIN, one.grounds.shape).buffer(25)
            for one in survey.measures
            if one.metres <= reach
        ),
    ]
    return replace(whole, bounds=maps.around(shapely.get_coordinates(degrees(shapely.union_all(shown)))))
