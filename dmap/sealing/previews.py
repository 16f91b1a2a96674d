"""What a draft would remove, for people: the seal keeps only ids."""

from dataclasses import dataclass

from django.utils import timezone

from dmap import phrases
from dmap.accounts.models import FULL_CLEARANCE
from dmap.agency.filters import local
from dmap.agency.models import Agency
from dmap.imports.staging import NO_ID
from dmap.jobs.models import Run
from dmap.lookup.models import Caution
from dmap.records import categories
from dmap.records.models import Batch, Person, Record
from dmap.reports.models import Pack
from dmap.sealing import copies
from dmap.sealing.models import Seal

MOST_SHOWN = 200
_RECORD = ("Case", "Id", "Kind", "Date", "About", "Address")
_PERSON = ("Case", "Name", "Born", "Role", "Residence")
_ORIGINAL = {"rewritten": "Replaced by its remaining rows", "erased": "Erased", "": "Not kept"}


@dataclass(frozen=True)
class Listing:
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]
    total: int

    @property
    def more(self) -> int:
        return max(self.total - MOST_SHOWN, 0)


def listings(seal: Seal) -> list[Listing]:
    sections = {
        "records": ("Calls and reports that go", _RECORD, _records),
        "persons": ("Persons who go", _PERSON, _persons),
        "changed_records": (
            "Records that stay, and lose the kept columns that mention them",
            _RECORD,
            _records,
        ),
        "changed_persons": (
            "Persons who stay, and lose the kept columns that mention them",
            _PERSON,
            _persons,
        ),
        "left": (
            "Records that stay, and name them in the address or category. To remove one, seal its case",
            _RECORD,
            _records,
        ),
        "uploads": ("Uploads", ("Import", "File", "Rows that go", "Rows that lose cells", "The original"), _uploads),
        "cautions": ("Cautions that are erased", ("Address", "Text", "Author"), _cautions),
        "packs": ("Weekly packs that are withdrawn", ("Pack", "Week ending", "Status"), _packs),
        "runs": ("Exports, reports and studies that are withdrawn", ("Run", "Title", "By"), _runs),
    }
    return [
        Listing(title, headings, read(ids[:MOST_SHOWN]), len(ids))
        for name, (title, headings, read) in sections.items()
        if (ids := seal.listed.get(name))
    ] + _backups(seal)


def _backups(seal: Seal) -> list[Listing]:
    agency, found = Agency.current(), copies.before(seal.finished or timezone.now())
    title = "Backups that may hold the data. Make a new one after the seal, and destroy these as the order requires"
    rows: list[tuple[object, ...]] = [(local(taken, agency), where) for taken, where in found[:MOST_SHOWN]]
    return [Listing(title, ("Taken", "File"), rows, len(found))] if found else []


def _records(ids: list) -> list[tuple[object, ...]]:
    found = Record.objects.visible_to(FULL_CLEARANCE).filter(id__in=ids).select_related("location").order_by("start")
    about = categories.describe(one.codeset_id for one in found)
    return [
        (
            one.case_number or "",
            "" if one.key.startswith(NO_ID) else one.key,
            one.kind.removesuffix("s").capitalize(),
            phrases.day(one.local_date),
            "; ".join(about[one.codeset_id].codes),
            one.location.address,
        )
        for one in found
    ]


def _persons(ids: list) -> list[tuple[object, ...]]:
    found = Person.objects.visible_to(FULL_CLEARANCE).filter(id__in=ids).select_related("location").order_by("key")
    return [
        (
            one.case_number,
            one.name or "",
            phrases.day(one.birth_date) if one.birth_date else "",
            one.role or "",
            one.location.address,
        )
        for one in found
    ]


def _uploads(changes: list) -> list[tuple[object, ...]]:
    names = dict(Batch.objects.filter(id__in=[one[0] for one in changes]).values_list("id", "file_name"))
    return [(id_, names.get(id_, ""), gone, blanked, _ORIGINAL[fate]) for id_, gone, blanked, fate in changes]


def _cautions(ids: list) -> list[tuple[object, ...]]:
    return list(Caution.objects.filter(id__in=ids).values_list("address", "text", "author"))


def _packs(ids: list) -> list[tuple[object, ...]]:
    return [(one.id, phrases.day(one.ending), one.get_status_display()) for one in Pack.objects.filter(id__in=ids)]


def _runs(ids: list) -> list[tuple[object, ...]]:
    return list(Run.objects.filter(id__in=ids).values_list("id", "title", "who"))
