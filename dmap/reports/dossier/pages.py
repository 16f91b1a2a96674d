"""What is recorded at one address in one period, in words, pictures and tables."""

import calendar
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from django.db.models import Max, Sum

from dmap.accounts.models import Clearance
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.geobase.models import Place, Property
from dmap.locations.models import Pile
from dmap.lookup import history, memory, patterns, premises, sites, timeline
from dmap.lookup.history import History
from dmap.lookup.scopes import Scope
from dmap.outputs import maps, pdf
from dmap.outputs.kinds import Chart, Series
from dmap.records import coverage
from dmap.records.models import Record
from dmap.records.selection import Selection
from dmap.reports.dossier import cases, similar
from dmap.reports.subject import Content, Subject, counted

MOST_ENTRIES = 15_000
MOST_APART = 200  # of officers' own calls, or of administrative ones; more are only counted by category
NOUNS = {"citizen": "citizen call", "incidents": "offence report", "arrests": "arrest"}
KIND_NAMES = {"calls": "calls", "incidents": "offence reports", "arrests": "arrests"}
APART = {"officer": "Officers' own checks and stops", "administrative": "Administrative calls"}


def period(
    subject: Subject, first: date | None, last: date | None, clearance: Clearance, agency: Agency
) -> tuple[date, date]:
    """Left open, it takes in the last 12 months of every kind of record, and anything since."""
    years = [memory.last_days(agency, kind) for kind in memory.covered(agency)] or [memory.last_days(agency, "calls")]
    if last:
        first = first or date.fromordinal(max(last.toordinal() - memory.YEAR_DAYS + 1, 1))
    else:
        records = replace(subject.site.this_unit, last=agency.today).records(clearance, agency)
        latest = records.aggregate(day=Max("local_date"))["day"]
        first = first or min(begins for begins, _ in years)
        last = max(filter(None, [first, latest, *(through for _, through in years)]))
    if first > last:
        raise Refusal(f"The period ends ({last}) before it begins ({first}).")
    return first, last


@dataclass(frozen=True)
class Dossier:
    subject: Subject
    first: date
    last: date
    clearance: Clearance
    agency: Agency
    scope: Scope
    known: History
    covered: dict[str, coverage.Covered]  # by sort, for the kinds that the agency has

    @classmethod
    def of(cls, subject: Subject, first: date, last: date, clearance: Clearance, agency: Agency) -> "Dossier":
        scope = replace(subject.site.this_unit, first=first, last=last)
        known = history.of(scope, clearance, agency)
        if known.entries["main"] > MOST_ENTRIES:
            raise Refusal(
                f"{subject.label} has {known.entries['main']:,} calls and cases in this period, and a dossier lists at "
                f"most {MOST_ENTRIES:,}. Choose a shorter period."
            )
        kinds = {sort: kind for sort, kind in patterns.KIND_OF.items() if kind in memory.covered(agency)}
        covered = {sort: coverage.of(Selection(kind, first=first, last=last)) for sort, kind in kinds.items()}
        return cls(subject, first, last, clearance, agency, scope, known, covered)

    def count(self, sort: str) -> int:
        return self.known.tallies[sort].ever

    def selection(self, sort: str) -> Selection:
        initiator = ("citizen",) if sort == "citizen" else ()
        return Selection(patterns.KIND_OF[sort], first=self.first, last=self.last, initiator=initiator)

    def spans(self, sort: str) -> list[coverage.Span]:
        """The runs of days in the period that have data."""
        covered = self.covered[sort]
        assert covered.first and covered.through
        starts = [covered.first, *(high + coverage.DAY for _, high in covered.gaps)]
        ends = [*(low - coverage.DAY for low, _ in covered.gaps), covered.through]
        clipped = ((max(start, self.first), min(end, self.last)) for start, end in zip(starts, ends, strict=True))
        return [(start, end) for start, end in clipped if start <= end]

    def has_data(self, sort: str) -> bool:
        return sort in self.covered and bool(self.spans(sort) or self.count(sort))


def content(dossier: Dossier) -> Content:
    subject, agency = dossier.subject, dossier.agency
    places, (properties, property_count) = (
        premises.places_at(subject.site, agency),
        premises.properties_at(subject.site, agency),
    )
    compared, comparison = _comparison(dossier, places, properties)
    summary, cautions = [*_findings(dossier), *compared], list(_cautions(dossier))
    entries = timeline.of(dossier.scope, dossier.clearance, agency)
    blocks: list[pdf.Block] = [
        pdf.Paragraph(" ".join(summary), "finding"),
        *([pdf.Paragraph(" ".join(cautions), "warning")] if cautions else []),
        *_totals(dossier),
        pdf.Heading("The place"),
        pdf.Pairs(list(_facts(subject, places, properties, property_count))),
        _map(subject),
        pdf.Heading("Compared with similar places"),
        *comparison,
        *_patterns(dossier),
        pdf.Heading("Method"),
        pdf.Bullets(list(_method(dossier))),
        pdf.Heading("Each call and case"),
        cases.listing(entries, dossier.scope) if entries else "None is recorded in this period.",
        *_apart(dossier),
    ]
    through = [
        f"{KIND_NAMES[kind]} through {pdf.day(one.through)}"
        for kind, one in memory.covered(agency).items()
        if one.through
    ]
    data_date = f"Complete for {', '.join(through)}" if through else "No records have been imported"
    return Content([*summary, *cautions], data_date, blocks, _has_restricted(dossier, entries))


def _has_restricted(dossier: Dossier, entries: list[timeline.Entry]) -> bool:
    if not dossier.clearance.restricted:
        return False
    listed = {part.record.id for entry in entries for part in entry.parts}
    listed |= set(dossier.scope.records(dossier.clearance, dossier.agency).values_list("id", flat=True))
    return Record.objects.visible_to(Clearance()).filter(id__in=listed).count() < len(listed)


def _listed(items: list[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _findings(dossier: Dossier) -> Iterator[str]:
    span, sorts = f"{pdf.day(dossier.first)} to {pdf.day(dossier.last)}", list(filter(dossier.has_data, NOUNS))
    if not sorts:
        yield f"There is no data from {span}, so nothing can be said of {dossier.subject.label} in that period."
    elif not any(map(dossier.count, sorts)):
        yield f"From {span}, no {_listed([NOUNS[sort] for sort in sorts], 'or')} is recorded at {dossier.subject.label}."
        yield "That does not show that nothing happened there."
    else:
        counts = _listed([counted(dossier.count(sort), NOUNS[sort]) for sort in sorts])
        yield f"From {span}, the records hold {counts} at {dossier.subject.label}."
    if apart := sum(map(dossier.count, APART)):
        yield f"Officers' own and administrative calls ({apart:,}) are shown apart and not counted."


def _cautions(dossier: Dossier) -> Iterator[str]:
    site = dossier.subject.site
    if dossier.subject.is_doubtful:
        yield f"Check that this is the place. {dossier.subject.read_as or site.reason}"
    if Pile.objects.filter(key=site.key).exists():
        yield "This address is marked as a police station or a default point. Many of its records concern other places."
    if site.precision in ("block", "intersection"):
        yield f"These are the records that name only this {site.precision}. They cannot be tied to one property or owner."
    if sites.is_outside(site, dossier.agency):
        yield "This lies outside the jurisdiction. Another agency holds its history."
    for sort, covered in dossier.covered.items():
        if not covered.is_whole(
            dossier.first, min(dossier.last, max(covered.through or dossier.last, dossier.first))
        ) or _days(dossier, sort) < 0.95 * _days(dossier):
            share = (
                f"only {_days(dossier, sort):,} of the period's {_days(dossier):,} days"
                if _days(dossier, sort)
                else "none of the period"
            )
            yield f"The data on {KIND_NAMES[patterns.KIND_OF[sort]]} covers {share}."


def _days(dossier: Dossier, sort: str = "") -> int:
    return sum(
        (last - first).days + 1 for first, last in (dossier.spans(sort) if sort else [(dossier.first, dossier.last)])
    )


def _totals(dossier: Dossier) -> list[pdf.Block]:
    rows = []
    for sort, noun in NOUNS.items():
        spans = dossier.spans(sort) if sort in dossier.covered else []
        said = [f"{pdf.day(first)} to {pdf.day(last)}" for first, last in spans]
        days = "; ".join(said[:4]) + f"; and {len(said) - 4} more" * (len(said) > 4) or (
            "None" if sort in dossier.covered else "None imported"
        )
        rows.append(
            [f"{noun.capitalize()}s", f"{dossier.count(sort):,}" if dossier.has_data(sort) else "no data", days]
        )
    if dossier.has_data("citizen"):
        rows += [[f"{title}, not counted", f"{dossier.count(sort):,}", rows[0][2]] for sort, title in APART.items()]
    note = "A call, an offence report and an arrest may all concern one event, so they are not added up."
    return [pdf.Rows(["Records", "Number", "Days with complete data"], rows, right=[1], notes=[note])]


def _facts(subject: Subject, places: list[Place], properties: list[Property], total: int) -> Iterator[tuple[str, str]]:
    for place in places:
        said = [
            place.name,
            place.category,
            place.licence and f"licence {place.licence}",
            place.nuisance and "flagged as a nuisance",
        ]
        yield "Listed as", ", ".join(str(one) for one in said if one) or place.layer.name
    for title, field in (
        ("Owner", "owner"),
        ("Land use", "land_use"),
        ("Zoning", "zoning"),
        ("Tax status", "tax_status"),
    ):
        if values := list(dict.fromkeys(filter(None, (getattr(row, field) for row in properties)))):
            yield (
                title,
                "; ".join(values)
                + f" (from {len(properties)} of {total:,} properties here)" * (total > len(properties)),
            )
    if sold := max((row.sale_date for row in properties if row.sale_date), default=None):
        yield (
            "Last sale",
            pdf.day(sold)
            + (
                ". Earlier records may date from another owner."
                if total == 1
                else f", the latest of {len(properties)} properties"
            ),
        )
    if not properties:
        yield "Owner", "No assessor's record is loaded for this address."
    if subject.site.parcels:
        yield "Parcel", ", ".join(subject.site.parcels[:10]) + " and others" * (len(subject.site.parcels) > 10)
    yield "Located as", subject.how_located


def _map(subject: Subject) -> pdf.Block:
    if not subject.site.point:
        return pdf.Paragraph("There is no map, because the address could not be placed on one.", "note")
    drawn = maps.points("address", subject.label, [subject.mark()])
    return pdf.Picture(drawn.with_outline("Its parcel", subject.parcel) if subject.parcel else drawn, 0.4)


def _comparison(dossier: Dossier, places: list[Place], properties: list[Property]) -> tuple[list[str], list[pdf.Block]]:
    """A sentence for the summary, and the section."""
    site, sorts = (
        dossier.subject.site,
        [sort for sort in ("citizen", "incidents") if dossier.has_data(sort) and dossier.spans(sort)],
    )
    if site.unit:
        return [], ["One unit is not compared with whole addresses. For a comparison, report on the building."]
    if not sorts or sites.is_outside(site, dossier.agency):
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
        ranks = [int((counts < own).sum()), int((counts == own).sum()), int((counts > own).sum())]
        rows.append(
            [f"{NOUNS[sort].capitalize()}s", f"{own:,}", median, f"{counts.max():,}", *(f"{n:,}" for n in ranks)]
        )
        as_many = ranks[1] + ranks[2]
        said.append(
            f"Of {others:,} similar places, {f'{as_many:,}' if as_many else 'none'} had as many {NOUNS[sort]}s or more; their median is {median}."
            if own
            else ""
        )
    left_out = (
        f" Left out: {peers.left_out:,} that have no sure house address in the jurisdiction, or are marked as a station."
        * bool(peers.left_out)
    )
    return list(filter(None, said))[:1], [
        f"The similar places are all {others:,} other addresses {peers.chosen_as}, counted in the same way over the same days.{left_out}",
        pdf.Rows(
            ["Records", "Here", "Their median", "Their highest", "Places with fewer", "With as many", "With more"],
            rows,
            right=range(1, 7),
            notes=["Places differ in size, opening hours and visitors, and the counts are not adjusted for that."],
        ),
    ]


def _patterns(dossier: Dossier) -> Iterator[pdf.Block]:
    if not (categories := patterns.by_category(dossier.known)):
        return
    yield pdf.Heading("What and when")
    sorts = [sort for sort in ("citizen", "incidents") if dossier.has_data(sort)]
    rows = [
        [name, *(f"{dossier.known.categories.get(sort, {}).get(name, 0):,}" for sort in sorts)]
        for name, *_ in categories
    ]
    notes = ["A record with offences in several categories counts in each."]
    notes += [f"{hours.title}: {hours.note}"] if (hours := patterns.by_hour(dossier.known)) else []
    yield pdf.Rows(["Category", *(f"{NOUNS[sort].capitalize()}s" for sort in sorts)], rows, right=(1, 2), notes=notes)
    yield from (pdf.Picture(chart, 0.3) for sort in sorts if (chart := _by_month(dossier, sort)))


def _by_month(dossier: Dossier, sort: str) -> Chart | None:
    spans, counts = dossier.spans(sort), dossier.known.months.get(sort, {})
    if not spans or dossier.count(sort) < patterns.FEWEST_FOR_HOURS:
        return None
    first, last = (day.year * 12 + day.month - 1 for day in (spans[0][0], spans[-1][1]))
    months = [date(number // 12, number % 12 + 1, 1) for number in range(first, last + 1)]
    values: list[float | None] = []
    partial = []
    for month in months:
        end = month.replace(day=calendar.monthrange(month.year, month.month)[1])
        days = sum(max((min(end, high) - max(month, low)).days + 1, 0) for low, high in spans)
        values.append(counts.get(month, 0) if days else None)
        partial += [f"{month:%b %Y}"] if 0 < days < end.day else []
    notes = [f"Only part of the month: {', '.join(partial)}."] if partial else []
    notes += ["Hatched months have no data."] if None in values else []
    title = f"{NOUNS[sort].capitalize()}s"
    labels = [f"{month:%b %Y}" for month in months]
    return Chart(sort, f"{title} by month", labels, [Series(title, values)], title, notes) if len(months) > 2 else None


def _method(dossier: Dossier) -> Iterator[str]:
    site, clearance, agency = dossier.subject.site, dossier.clearance, dossier.agency
    yield (
        f"A record is counted if its address was matched to this {'unit' if site.unit else 'address, in any unit,'} and it "
        "began in the period. Distance plays no part. A call is a request for police, not proof of an offence, and "
        "the address on a record may be that of the nearest building."
    )
    yield (
        "Each call type is marked by the agency as a citizen's, an officer's own or administrative. Only citizens' "
        "calls are counted, whatever their outcome. Offence reports and arrests are counted however police came to be there."
    )
    records = dossier.scope.records(clearance, agency).filter(kind="calls")
    by_codes = dict(records.values_list("codeset").annotate(total=Sum("weight")))
    codes = memory.described(agency, set(by_codes))
    if domestic := sum(
        total
        for id_, total in by_codes.items()
        if codes[id_].initiator == "citizen" and "domestic" in codes[id_].groups
    ):
        yield f"The count includes {counted(domestic, 'call')} marked domestic. The law may forbid holding a victim's call for help against an owner or tenant."
    elsewhere = {
        "at other addresses on the same parcel": site.rest_of_parcel,
        "that name only the block": Scope(key=sites.block_of(site, agency)),
    }
    for where, scope in elsewhere.items():
        if number := history.of(replace(scope, first=dossier.first, last=dossier.last), clearance, agency).entries[
            "main"
        ]:
            yield f"Not counted: calls and cases {where} ({number:,})."
    unlocated = {
        sort: dossier.selection(sort)
        .visible_to(clearance)
        .filter(location__lon=None)
        .exclude(location__key=site.key)
        .aggregate(total=Sum("weight"))["total"]
        for sort in dossier.covered
    }
    if lost := [counted(total, NOUNS[sort]) for sort, total in unlocated.items() if total]:
        yield f"Across the jurisdiction, {_listed(lost)} in the period could not be located. Any that belong here are missing."
    restricted = "are included" if clearance.restricted else "are left out of every count and list, if there are any"
    yield f"Restricted records, such as sex offences and juvenile cases, {restricted}. No caller, victim or suspect is named."
    yield "Much is never reported to police. Few records, or none, do not show that a place is safe."


def _apart(dossier: Dossier) -> Iterator[pdf.Block]:
    for sort, title in APART.items():
        if not dossier.known.entries[sort]:
            continue
        yield pdf.Heading(f"{title}: not counted against the owner")
        if dossier.known.entries[sort] <= MOST_APART:
            entries = timeline.of(dossier.scope, dossier.clearance, dossier.agency, sort)
            own = [
                replace(
                    one,
                    parts=[part for part in one.parts if part.record.kind == "calls" and part.codes.initiator == sort],
                )
                for one in entries
            ]
            yield cases.listing(own, dossier.scope)
        else:
            records = dossier.scope.records(dossier.clearance, dossier.agency).filter(kind="calls")
            sums = records.values_list("codeset").annotate(total=Sum("weight"))
            codes, types = memory.described(dossier.agency, {id_ for id_, _ in sums}), Counter[str]()
            for id_, total in sums:
                if codes[id_].initiator == sort:
                    types["; ".join(codes[id_].codes)] += total
            note = f"There are over {MOST_APART}, so they are counted by type. The address page lists each."
            yield pdf.Rows(
                ["Type", "Calls"],
                [[name, f"{total:,}"] for name, total in types.most_common()],
                right=[1],
                notes=[note],
            )
