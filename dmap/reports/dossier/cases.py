"""The tables that list records. They never hold a person's name, a kept column, or any other address."""

from dmap.lookup.scopes import Scope
from dmap.lookup.timeline import Entry, Part
from dmap.outputs import pdf

SHORT = {"Officer-initiated call": "Officer's own call", "Supplemental report": "Supplement"}


def listing(entries: list[Entry], scope: Scope) -> pdf.Rows:
    """A row for each record, oldest entry first. A case's records share one number."""
    has_cases = any(entry.case_number for entry in entries)
    has_outcomes = any(part.record.disposition for entry in entries for part in entry.parts)
    rows = []
    for number, entry in enumerate(reversed(entries), 1):
        for place, part in enumerate(entry.parts):
            own = part.number if part.number != entry.case_number else ""
            rows.append([
                "" if place else f"{number:,}",
                *(["" if place else entry.case_number] if has_cases else []),
                part.when.replace(" to ", "\nto ").replace(", time unknown", "\ntime unknown"),
                f"{SHORT.get(part.kind, part.kind)} {own}".strip(),
                " ".join([part.types, *_remarks(part, scope)]),
                *([part.record.disposition or ""] if has_outcomes else []),
            ])  # fmt: skip
    return pdf.Rows(
        ["No.", *["Case"] * has_cases, "When", "Record", "Type", *["Outcome"] * has_outcomes], rows, right=[0]
    )


def _remarks(part: Part, scope: Scope) -> list[str]:
    record, location = part.record, part.record.location
    assert scope.first and scope.last
    if location.key != scope.key or (scope.unit and location.unit != scope.unit):
        return ["(not at this address; not counted)"]
    if not scope.first <= record.local_date <= scope.last:
        return ["(outside the period; not counted)"]
    remarks = [f"(unit {location.unit})"] if location.unit and not scope.unit else []
    remarks += [f"(counts as {record.weight:,})"] if record.weight != 1 else []
    return remarks + ["(address match doubtful)"] * location.doubtful
