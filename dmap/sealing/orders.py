"""A seal from preview to done. Each step can be repeated, so a seal that was interrupted is simply run again."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from dmap import phrases
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.imports.models import Mark
from dmap.imports.withholding import marks, removal, rules, spelling
from dmap.imports.withholding.marks import Marks
from dmap.imports.withholding.removal import Removed
from dmap.imports.withholding.sealed import Sealed
from dmap.jobs.kinds import Work
from dmap.jobs.models import Run
from dmap.lookup.models import Caution
from dmap.records.models import Batch, HeldCase
from dmap.sealing import clearing, folders, orphans, outputs, subjects, texts
from dmap.sealing.models import Seal
from dmap.sealing.outputs import Reach

PREVIEW, SEAL = "seal preview", "seal"
DRAFT_LIFE = timedelta(days=1)
COUNTS = {
    "records": "Calls and reports removed",
    "persons": "Persons removed from a case",
    "changed": "Other records and persons that lose a column",
    "locations": "Addresses that nothing else used",
    "uploads": "Uploads rewritten or erased",
    "watched": "Files in watched folders",
    "runs": "Exports, reports and studies withdrawn",
    "packs": "Weekly packs withdrawn",
    "tables": "Ready tables erased",
    "cautions": "Cautions erased",
    "notes": "Messages, watches and saved views erased",
    "audit": "Audit entries that lose their typed text",
    "left": "Records that stay, and still name them",
}
Start = Callable[..., Run]  # `runner.submit` or `runner.run_here`


def require_clearance(actor: Actor) -> None:
    if not actor.clearance.covers(FULL_CLEARANCE):
        raise Refusal("Sealing and retention need clearance for both restricted records and persons.")


def draft(tokens: Sequence[str], actor: Actor) -> Seal:
    """From here on, only marks say who or what it is."""
    require_clearance(actor)
    lasting, passing = subjects.terms(tokens)
    with transaction.atomic():
        seal = Seal.objects.create(of="person" if tokens[0].startswith(("person", "born")) else "case", who=actor.name)
        marks.keep(seal.id, lasting)
        marks.keep(seal.id, passing, lasting=False)
    return seal


def start(seal: Seal, actor: Actor, how: Start) -> None:
    kind = PREVIEW if seal.status == Seal.Status.DRAFT else SEAL
    run = how(kind, f"{kind.capitalize()} {seal.id}", actor, {"seal": seal.id})
    Seal.objects.filter(id=seal.id).update(run=run)
    seal.refresh_from_db()


def check_reference(seal: Seal, reference: str) -> str:
    reference = " ".join(reference.split())
    if not reference or len(reference) > 120 or not reference.isprintable():
        raise Refusal("Give the order's reference, in at most 120 characters.")
    known = Marks.stored(seal=seal.id)
    if known.mentions(reference) or any(known.has("surname", word) for word in spelling.name_words(reference)):
        raise Refusal("The list of seals shows the reference, so it cannot hold the name or the number being sealed.")
    return reference


@transaction.atomic
def order(seal: Seal, reference: str, actor: Actor) -> None:
    """There is no way back: imports withhold it from this moment. Follow it with `start`."""
    require_clearance(actor)
    ordered = {"status": Seal.Status.ORDERED, "ordered": timezone.now(), "who": actor.name, "counts": {}, "listed": {}}
    if Seal.objects.filter(id=seal.id, status=Seal.Status.DRAFT).update(
        reference=check_reference(seal, reference), **ordered
    ):
        Mark.objects.filter(seal=seal.id, lasting=True).update(in_force=True)
        audit.log(actor, "order seal", f"seal {seal.id}: {seal.of}")
    seal.refresh_from_db()


@transaction.atomic
def discard(seals: QuerySet[Seal]) -> None:
    ids = list(seals.filter(status=Seal.Status.DRAFT).select_for_update().values_list("id", flat=True))
    Mark.objects.filter(seal__in=ids).delete()
    Seal.objects.filter(id__in=ids).delete()


def preview(seal: Seal, work: Work) -> None:
    """The seal's own work, in a transaction that is rolled back."""
    with clearing.changing(work):
        removed, counts = _remove_rows(seal, work, rehearse=True)
        work.progress(0.8, "Searching outputs and notes")
        known = Marks.stored(seal=seal.id)
        found = outputs.find(known, Reach.of(removed, {}), seal.of)
        cautions = [one.id for one in texts.mentioning(known, Caution)]
        notes = sum(len(texts.mentioning(known, model)) for model in texts.DELETED) - len(cautions)
        counts |= _counted(found) | {"cautions": len(cautions), "notes": notes}
        counts |= {"audit": len(texts.in_audit_trail(known)), "watched": len(folders.find(known))}
        left = _left(seal, known)
        counts["left"] = len(left)
        transaction.set_rollback(True)
    listed = {
        f"{'' if gone else 'changed_'}{noun}": removed.ids(of_persons=noun == "persons", gone=gone).to_list()
        for noun in ("records", "persons")
        for gone in (True, False)
    }
    listed |= {"runs": [run.id for run in found.runs], "packs": [pack.id for pack in found.packs], "cautions": cautions}
    listed["left"] = left
    uploads = [[one.batch.id, one.rows, one.blanked, one.original] for one in removed.changes]
    Seal.objects.filter(id=seal.id, status=Seal.Status.DRAFT).update(
        counts=counts, listed=listed | {"uploads": uploads}
    )


def carry_out(seal: Seal, work: Work) -> None:
    if seal.status != Seal.Status.ORDERED:
        return
    watched = folders.clear(Marks.stored(seal=seal.id), work)
    with clearing.changing(work):
        seal.refresh_from_db()
        removed, counts = _remove_rows(seal, work, rehearse=False)
        reach = Reach.of(removed, seal.reach)
        seal.reach = reach.to_json() if reach else {}
        _add(seal, counts | {"watched": watched})
    if reach and not reach.until:  # only now do new runs no longer see the rows
        reach.until = timezone.now().isoformat()
        seal.reach = reach.to_json()
        seal.save(update_fields=["reach"])
    known = Marks.stored(seal=seal.id)
    outputs.stop_readers(known, reach, work)
    work.progress(0.8, "Withdrawing outputs and erasing notes")
    with revisions.writing(work.wait):
        found = outputs.find(known, reach, seal.of)
        outputs.withdraw(found, work.run.actor, phrases.day(Agency.current().today))
        _add(seal, _counted(found) | {"tables": 0} | texts.erase(known))
        revisions.raise_data()
    work.progress(0.9, "Deleting files")
    with clearing.changing(work):  # after the runs that were made from them, which are found by them
        for name in found.tables:
            default_storage.delete(name)
        _add(seal, {"tables": len(found.tables), "left": len(_left(seal, known))})
    clearing.clear_copies()
    with transaction.atomic():
        Mark.objects.filter(seal=seal.id, lasting=False).delete()
        seal.status, seal.reach, seal.finished = Seal.Status.DONE, {}, seal.finished or timezone.now()
        seal.save(update_fields=["status", "reach", "finished"])
        done = ", ".join(f"{count} {name}" for name, count in seal.counts.items() if count)
        audit.log(work.run.actor, "seal", f"seal {seal.id}: {done or 'nothing was stored'}")


def clean_waiting(work: Work) -> None:
    """Uploads that came after a seal, and that nobody has gone on to read."""
    if known := Marks.stored(in_force=True):
        with clearing.changing(work):
            for batch in Batch.objects.filter(kind__in=rules.KINDS, status=Batch.Status.WAITING, layout=None):
                removal.clean(batch, Sealed(known))


def _remove_rows(seal: Seal, work: Work, rehearse: bool) -> tuple[Removed, dict[str, int]]:
    lasting = Marks.stored(seal=seal.id, lasting=True)
    removed = removal.remove(Sealed(lasting), work.progress, rehearse=rehearse)
    gone = orphans.drop_locations(removed)
    orphans.drop_rulings(gone["address"])
    orphans.drop_codes(removed)
    # An address that the geobase has is a place that anyone may look up. Any other text came only from their rows.
    unknown = gone.filter("is_unknown")["address"]
    said = (address for address in unknown if any(map(str.isdecimal, spelling.words(address))))
    marks.keep(seal.id, (term for address in said for term in marks.of_text(address)), lasting=False)
    held = HeldCase.objects.values_list("id", "case_number")
    HeldCase.objects.filter(id__in=[id_ for id_, case in held if lasting.has("case", spelling.squash(case))]).delete()
    return removed, {
        "records": len(removed.ids(of_persons=False, gone=True)),
        "persons": len(removed.ids(of_persons=True, gone=True)),
        "changed": sum(one.updated for one in removed.outcomes.values()),
        "locations": gone.height,
        "uploads": sum(bool(one.original) for one in removed.changes),
    }


def _left(seal: Seal, known: Marks) -> list[int]:
    return texts.records_naming(known) if seal.of == "person" else []


def _counted(found: outputs.Found) -> dict[str, int]:
    return {"runs": len(found.runs), "packs": len(found.packs), "tables": len(found.tables)}


def _add(seal: Seal, counts: dict[str, int]) -> None:
    seal.counts |= {name: seal.counts.get(name, 0) + count for name, count in counts.items()}
    seal.save(update_fields=["counts", "reach"])


def tally(seal: Seal) -> list[tuple[str, int]]:
    return [(label, seal.counts[name]) for name, label in COUNTS.items() if seal.counts.get(name)]
