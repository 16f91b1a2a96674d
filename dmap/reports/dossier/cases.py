"""The tables that list records. They never hold a person's name, a kept column, or any other address."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from dmap.lookup import timeline
from dmap.lookup.timeline import Entry, Part
from dmap.outputs import pdf
from dmap.reports.dossier.gathering import APART, Dossier

MOST_APART = 200  # of officers' own calls, or of administrative ones; more are only counted by type
SHORT = {"Officer-initiated call": "Officer's own call", "Supplemental report": "Supplement"}


def sections(dossier: Dossier) -> Iterator[pdf.Block]:
    yield pdf.Heading("Each call and case")
    yield _listing(dossier.entries, dossier) if dossier.entries else "None is recorded in this period."
    for sort, title in APART.items():
        if count := dossier.known.entries[sort]:
            yield pdf.Heading(f"{title}: not counted against the owner")
            yield _listing(_own_calls(dossier, sort), dossier) if count <= MOST_APART else _by_type(dossier, sort)


def _own_calls(dossier: Dossier, sort: str) -> list[Entry]:
    return [
        replace(one, parts=[part for part in one.parts if (part.record.kind, part.codes.initiator) == ("calls", sort)])
        for one in timeline.of(dossier.scope, dossier.clearance, dossier.agency, sort)
    ]


def _by_type(dossier: Dossier, sort: str) -> pdf.Rows:
    types: Counter[str] = Counter()
    for codes, total in dossier.calls(sort):
        types["; ".join(codes.codes)] += total
    rows = [[name, f"{total:,}"] for name, total in sorted(types.items(), key=lambda pair: (-pair[1], pair[0]))]
    note = f"There are over {MOST_APART}, so they are counted by type. The address page lists each."
    return pdf.Rows(["Type", "Calls"], rows, right=[1], notes=[note])


def _listing(entries: list[Entry], dossier: Dossier) -> pdf.Rows:
    """A row for each record, oldest entry first. A case's records share one number. Empty columns are dropped."""
    rows = [
        {
            "No.": "" if place else f"{number:,}",
            "Case": "" if place else entry.case_number,
            "When": part.when.replace(" to ", "\nto ").replace(", time unknown", "\ntime unknown"),
            "Record": SHORT.get(part.kind, part.kind)
            + f" {part.number}" * (part.number not in ("", entry.case_number)),
            "Type": " ".join([part.types, *_remarks(part, dossier)]),
            "Outcome": part.record.disposition or "",
        }
        for number, entry in enumerate(reversed(entries), 1)
        for place, part in enumerate(entry.parts)
    ]
    headings = [name for name in rows[0] if any(row[name] for row in rows)]
    return pdf.Rows(headings, [[row[name] for name in headings] for row in rows], right=[0])


def _remarks(part: Part, dossier: Dossier) -> list[str]:
    record, location, site = part.record, part.record.location, dossier.subject.site
    if location.key != site.key or (site.unit and location.unit != site.unit):
        return ["(elsewhere; not counted)"]
    if not dossier.first <= record.local_date <= dossier.last:
        return ["(outside the period; not counted)"]
    remarks = [f"(unit {location.unit})"] if location.unit and not site.unit else []
    remarks += [f"(counts as {record.weight:,})"] if record.weight != 1 else []
    return remarks + ["(address match doubtful)"] * location.doubtful
