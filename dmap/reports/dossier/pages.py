"""A dossier in words, pictures and tables."""

import calendar
import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
from django.db.models import Sum

from dmap import phrases
from dmap.geobase.models import Place, Property
from dmap.locations.models import Pile
from dmap.lookup import history, patterns, premises, sites
from dmap.lookup.scopes import Scope
from dmap.outputs import maps, pdf
from dmap.outputs.kinds import Chart, Series
from dmap.phrases import counted, listed
from dmap.reports.dossier import cases, similar
from dmap.reports.dossier.gathering import APART, NOUNS, Dossier
from dmap.reports.subject import Content, Subject
from dmap.studies.periods import days_in

COMPARED = ("citizen", "incidents")
DATA = {"citizen": "calls", "incidents": "offence reports", "arrests": "arrests"}
TITLES = {sort: f"{noun.capitalize()}s" for sort, noun in NOUNS.items()}
NEARLY_ALL = 0.95  # of the period's days: the last day or two are usually still incomplete
MAP_HALF_HEIGHT = 0.0008  # degrees, about 90 m


def content(dossier: Dossier) -> Content:
    subject, listing = dossier.subject, list(cases.sections(dossier))
    places = premises.places_at(subject.site, dossier.agency)
    properties, property_count = premises.properties_at(subject.site, dossier.agency)
    compared, comparison = _comparison(dossier, places, properties)
    summary, cautions = [*_findings(dossier), *compared], list(_cautions(dossier, properties))
    blocks: list[pdf.Block] = [
        pdf.Paragraph(" ".join(summary), "finding"),
        *([pdf.Paragraph(" ".join(cautions), "warning")] if cautions else []),
        _totals(dossier),
        pdf.Heading("The place"),
        pdf.Pairs(list(_facts(subject, places, properties, property_count))),
        _map(subject),
        pdf.Heading("Compared with similar places"),
        *comparison,
        *_patterns(dossier),
        pdf.Heading("Method"),
        pdf.Bullets(list(_method(dossier))),
        *listing,
    ]
    through = [
        f"{DATA[sort]} through {phrases.day(one.through)}" for sort, one in dossier.covered.items() if one.through
    ]
    data_date = f"Complete for {listed(through)}" if through else "No records have been imported"
    return Content([*summary, *cautions], data_date, blocks)


def _findings(dossier: Dossier) -> Iterator[str]:
    span, label = f"{phrases.day(dossier.first)} to {phrases.day(dossier.last)}", dossier.subject.label
    sorts = list(filter(dossier.has_data, NOUNS))
    if not sorts:
        yield f"There is no data for {label} from {span}, so nothing can be said of it in that period."
    elif not any(map(dossier.count, sorts)):
        yield f"From {span}, no {listed([NOUNS[sort] for sort in sorts], 'or')} is recorded at {label}."
        yield "That does not show that nothing happened there."
    else:
        counts = listed([counted(dossier.count(sort), NOUNS[sort]) for sort in sorts])
        yield f"From {span}, the records hold {counts} at {label}."
    if apart := sum(map(dossier.count, APART)):
        yield f"Officers' own and administrative calls ({apart:,}) are shown apart and not counted."


def _cautions(dossier: Dossier, properties: list[Property]) -> Iterator[str]:
    site, days = dossier.subject.site, days_in([(dossier.first, dossier.last)])
    yield from dossier.subject.doubts
    if Pile.objects.filter(key=site.key).exists():
        yield "This address is marked as a police station or a default point. Many of its records concern other places."
    if site.precision in ("block", "intersection"):
        yield f"These records name only the {site.precision}. They cannot be tied to one property or owner."
    if len(properties) == 1 and (sold := properties[0].sale_date) and sold > dossier.first:
        yield f"The property was sold on {phrases.day(sold)}. Earlier records may date from another owner."
    if site.precision == "interpolated":
        yield "The agency's address list does not have this number. Check it."
    if site.key.startswith(("PLACE ", "PIN ", "PARCEL ")):
        yield "No address is known for this place, so records that give its address are missing."
    if sites.is_outside(site, dossier.agency):
        yield "This lies outside the jurisdiction. Another agency holds its history."
        return
    for sort in dossier.covered:
        if (with_data := days_in(dossier.spans(sort))) < NEARLY_ALL * days:
            share = f"only {with_data:,} of the period's {days:,} days" if with_data else "none of the period"
            yield f"Complete data on {DATA[sort]} covers {share}."


def _totals(dossier: Dossier) -> pdf.Rows:
    rows = []
    for sort, title in TITLES.items():
        spans = [f"{phrases.day(first)} to {phrases.day(last)}" for first, last in dossier.spans(sort)]
        count = f"{dossier.count(sort):,}" if dossier.has_data(sort) else "no data"
        rows.append([title, count, listed(spans, most=4) or ("None" if sort in dossier.covered else "None imported")])
    if dossier.has_data("citizen") or any(map(dossier.count, APART)):
        rows += [[f"{title}, not counted", f"{dossier.count(sort):,}", rows[0][2]] for sort, title in APART.items()]
    note = "A call, an offence report and an arrest may all concern one event, so they are not added up."
    return pdf.Rows(["Records", "Number", "Days with data"], rows, right=[1], notes=[note])


def _facts(subject: Subject, places: list[Place], properties: list[Property], total: int) -> Iterator[tuple[str, str]]:
    for place in places:
        said = [place.name, place.category, place.licence and f"licence {place.licence}"]
        said += ["flagged as a nuisance"] if place.nuisance else []
        yield "Listed as", ", ".join(filter(None, said)) or place.layer.name
    if not properties:
        yield "Owner", "No assessor's record is loaded for this address."
    elif total > 1:
        yield "Properties", f"{total:,} here" + f"; below are the first {len(properties)}" * (total > len(properties))
    for field in ("owner", "land_use", "zoning", "tax_status"):
        if values := dict.fromkeys(filter(None, (getattr(row, field) for row in properties))):
            yield field.replace("_", " ").capitalize(), "; ".join(values)
    if total == 1 and properties[0].sale_date:
        yield "Last sale", phrases.day(properties[0].sale_date)
    if subject.site.parcels:
        yield "Parcel", listed(subject.site.parcels, most=8)
    yield "Located as", subject.how_located


def _map(subject: Subject) -> pdf.Block:
    if not subject.site.point:
        return pdf.Paragraph("There is no map, because the address could not be placed on one.", "note")
    drawn = maps.points("address", subject.label, [subject.mark()])
    drawn = drawn.with_outline("Its parcel", subject.parcel) if subject.parcel else drawn
    west, south, east, north = subject.parcel.bounds if subject.parcel else subject.site.point * 2
    wide = 2 * MAP_HALF_HEIGHT / math.cos(math.radians(south))
    bounds = (west - wide, south - MAP_HALF_HEIGHT, east + wide, north + MAP_HALF_HEIGHT)
    return pdf.Picture(replace(drawn, bounds=bounds), 0.4)


def _comparison(dossier: Dossier, places: list[Place], properties: list[Property]) -> tuple[list[str], list[pdf.Block]]:
    """A sentence for the summary, and the section."""
    site, sorts = dossier.subject.site, list(filter(dossier.spans, COMPARED))
    if site.unit:
        return [], ["One unit is not compared with whole addresses. For a comparison, report on the building."]
    if not sorts:
        return [], ["There is no data to compare."]
    if not (peers := similar.find(site, places, properties, dossier.agency)):
        return [], [
            f"No similar places are known, so no comparison is made. It takes at least {similar.FEWEST} other "
            "addresses with the same licence type, land use or kind of place."
        ]
    rows, said, others = [], [], len(peers.keys)
    for sort in sorts:
        counts, own = peers.counts(dossier.selection(sort), dossier.clearance), dossier.count(sort)
        median = f"{np.median(counts):,.1f}".removesuffix(".0")
        fewer, same, more = (int(test.sum()) for test in (counts < own, counts == own, counts > own))
        rows.append([TITLES[sort], f"{own:,}", median, *(f"{n:,}" for n in (counts.max(), fewer, same, more))])
        if own:
            said.append(
                f"It had more {NOUNS[sort]}s than {fewer:,} of {others:,} similar places, whose median is {median}."
            )
    chosen = f"The similar places are all {others:,} other addresses {peers.chosen_as}, counted in the same way."
    if peers.left_out:
        chosen += (
            f" Left out: {peers.left_out:,} with no sure house address in the jurisdiction, or marked as a station."
        )
    headings = ["Records", "Here", "Their median", "Their highest", "Places with fewer", "With as many", "With more"]
    note = "Places differ in size, opening hours and visitors, and the counts are not adjusted for that."
    return said[:1], [chosen, pdf.Rows(headings, rows, right=range(1, 7), notes=[note])]


def _patterns(dossier: Dossier) -> Iterator[pdf.Block]:
    known, sorts = dossier.known, list(filter(dossier.has_data, COMPARED))
    if not (categories := patterns.by_category(known)):
        return
    yield pdf.Heading("What and when")
    rows = [[name, *(f"{known.categories.get(sort, {}).get(name, 0):,}" for sort in sorts)] for name, *_ in categories]
    notes = ["A record with offences in several categories counts in each."]
    yield pdf.Rows(["Category", *(TITLES[sort] for sort in sorts)], rows, right=(1, 2), notes=notes)
    if hours := patterns.by_hour(known):
        yield f"{hours.title}. {hours.note}"
    yield from (pdf.Picture(chart, 0.28) for sort in sorts if (chart := _by_month(dossier, sort)))


def _by_month(dossier: Dossier, sort: str) -> Chart | None:
    spans, counts = dossier.spans(sort), dossier.known.months.get(sort, {})
    if not spans or dossier.count(sort) < patterns.FEWEST_FOR_HOURS:
        return None
    first, last = (day.year * 12 + day.month - 1 for day in (spans[0][0], spans[-1][1]))
    values: dict[str, float | None] = {}
    partial = []
    for month in (date(number // 12, number % 12 + 1, 1) for number in range(first, last + 1)):
        end = month.replace(day=calendar.monthrange(month.year, month.month)[1])
        days = days_in([(max(month, low), min(end, high)) for low, high in spans if low <= end and high >= month])
        values[f"{month:%b %Y}"] = counts.get(month, 0) if days else None
        partial += [f"{month:%b %Y}"] if 0 < days < end.day else []
    notes = [f"Only part of the month: {listed(partial, most=8)}."] if partial else []
    notes += ["Hatched months have no data."] if None in values.values() else []
    series = [Series(TITLES[sort], list(values.values()))]
    return Chart(sort, f"{TITLES[sort]} by month", list(values), series, TITLES[sort], notes) if last > first else None


def _method(dossier: Dossier) -> Iterator[str]:
    yield (
        f"A record is counted if it was matched to this {'unit' if dossier.scope.unit else 'address, in any unit,'} "
        "and it began in the period. Distance plays no part. A call is a request for police, not proof of an offence, "
        "and the address on a record may be that of the nearest building."
    )
    yield (
        "Each call type is marked as a citizen's, an officer's own or administrative. Only citizens' calls are "
        "counted, whatever their outcome. Offence reports and arrests are counted however police came to be there."
    )
    if domestic := sum(total for codes, total in dossier.calls("citizen") if "domestic" in codes.groups):
        yield (
            f"The count includes {counted(domestic, 'call')} marked domestic. The law may forbid holding a victim's "
            "call for help against an owner or tenant."
        )
    for sort, covered in dossier.covered.items():
        yield from [f"{DATA[sort].capitalize()}. {' '.join(covered.notes)}"] if len(covered.notes) > 1 else []
    yield from _left_out(dossier)
    restricted = "included" if dossier.clearance.restricted else "left out of every count and list"
    yield f"Any restricted records are {restricted}. No caller, victim or suspect is named."
    yield "Much is never reported to police. Few records, or none, do not show that a place is safe."


def _left_out(dossier: Dossier) -> Iterator[str]:
    site, clearance, agency = dossier.subject.site, dossier.clearance, dossier.agency
    block = Scope(key=sites.block_of(site, agency))
    for where, scope in (
        ("at other addresses on the parcel", site.rest_of_parcel),
        ("that name only the block", block),
    ):
        known = history.of(replace(scope, first=dossier.first, last=dossier.last), clearance, agency)
        if known.entries["main"]:
            yield f"Not counted: calls and cases {where} ({known.entries['main']:,})."
    lost = []
    for sort in dossier.covered:
        unlocated = dossier.selection(sort).visible_to(clearance).filter(location__lon=None)
        if total := unlocated.exclude(location__key=site.key).aggregate(total=Sum("weight"))["total"]:
            lost.append(counted(total, NOUNS[sort]))
    if lost:
        yield f"In this period the agency has {listed(lost)} that could not be located. Some may belong here."
