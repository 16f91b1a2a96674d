"""How a file will be read: what the admin says, then what its source did last time, then what DMAP detects."""

from dataclasses import replace

from dmap.agency.models import Agency
from dmap.geobase.models import Jurisdiction, Layer
from dmap.imports import reading
from dmap.imports.options import Options, Report
from dmap.imports.reading import Context, Hints, Layout, Table
from dmap.imports.reading.layout import squash
from dmap.records.models import Source

SAME_FEED = 0.6  # the share of its saved columns that a file must have to be read as its source's last file was
_VITAL = ("id", "case", "start", "end", "category", "count", "address", "street", "x", "y", "restricted", "report_type")


def context(kind: str) -> Context:
    agency = Agency.current()
    needs_zone = kind in (*reading.RECORD_KINDS, "persons")
    # An outline drawn around a few earlier records is no ground for doubting the coordinates of the next ones.
    is_firm = Jurisdiction.objects.exclude(origin=Jurisdiction.Origin.RECORDS).exists()
    return Context(
        timezone=agency.zone.key if needs_zone else agency.timezone or "UTC",
        bounds=Jurisdiction.bounds() if is_firm and kind != "boundary" else None,
        known_crs=sorted(set(Layer.objects.exclude(crs="").values_list("crs", flat=True))),
        date_order=agency.date_order,
        today=agency.today,
    )


def propose(source: Source, table: Table, options: Options, report: Report) -> Layout:
    saved = Layout.from_json(source.layout) if source.layout else None
    repeated, lost = _repeated(saved, table, report) if saved else (Hints(), {})
    if options.unseen and (not saved or reading.header_changes(saved.header, table.columns)):
        report.doubts.append("This layout is new to the source. Check that the file is read rightly.")
    hints = Hints(
        columns={**repeated.columns, **options.columns},
        crs=options.crs or repeated.crs,
        where=repeated.where if options.where is None else options.where,
        date_order=options.date_order or repeated.date_order,
        times=options.times or repeated.times,
        keep=repeated.keep if options.keep is None else options.keep,
        missing=options.missing or repeated.missing,
    )
    layout = reading.propose(source.kind, table, context(source.kind), hints)
    for field, columns in lost.items():
        if field in _VITAL and field not in options.columns and not layout.columns.get(field):
            layout.ask(
                field,
                f'The column "{columns[0]}", which gave {field} last time, is gone. '
                f"Name its successor with --column {field}=COLUMN, or say that there is none with --column {field}=",
                table.columns,
            )
    return layout


def _repeated(saved: Layout, table: Table, report: Report) -> tuple[Hints, dict[str, list[str]]]:
    """The saved choices that still apply, and the fields whose columns are gone."""
    present = {squash(name): name for name in table.columns}
    changes = reading.header_changes(saved.header, table.columns)
    if sum(squash(name) in present for name in saved.header) < SAME_FEED * len(saved.header):
        report.warnings.append("This file is laid out unlike its source's last one, so its columns were read afresh.")
        return Hints(), {}
    if changes:
        report.warnings.append("The layout has changed since this source's last file. " + " ".join(changes[:12]))
    hints = saved.as_hints()
    lost = {field: list(names) for field, names in hints.columns.items() if not {*map(squash, names)} <= present.keys()}
    # A field that had no column is detected again if there are new ones, but a new id would double every record.
    columns = {
        field: [present[squash(name)] for name in names]
        for field, names in hints.columns.items()
        if field not in lost and (names or not changes or field == "id")
    }
    keep = [present[squash(name)] for name in hints.keep if squash(name) in present]
    return replace(hints, columns=columns, keep=keep), lost
