"""A pack's life: started, edited, published, and perhaps withdrawn."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from dmap.accounts import audit, inbox, mail
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, Message, Role, User
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.phrases import day
from dmap.reports.models import MailingList, Pack
from dmap.reports.weekly import added, blocks, building, plans
from dmap.reports.weekly.scope import Scope

BUILD, BUILD_WITH_STUDIES, MAIL = "weekly pack", "weekly pack with studies", "weekly pack mail"
ENDINGS = (".pdf", ".xlsx")


def fields_of(clearance: Clearance) -> dict[str, bool]:
    return {"sees_restricted": clearance.restricted, "sees_persons": clearance.persons}


def latest(clearance: Clearance) -> Pack | None:
    """The pack that the next one is modelled on."""
    return Pack.objects.filter(status=Pack.Status.PUBLISHED, **fields_of(clearance)).order_by("-published").first()


def create(
    actor: Actor, clearance: Clearance, like: Pack | None, settings: dict | None = None, ending: date | None = None
) -> Pack:
    """With the sections of `like`, or else the standard ones. Nothing is built yet."""
    if not actor.clearance.covers(clearance):
        raise Refusal("You are not cleared for restricted records, so you cannot make a pack that has them.")
    settings = like.settings if like and settings is None else settings or {}
    ending = Scope.of(settings, clearance, ending).ending
    pack = Pack(ending=ending, settings=settings, plan=plans.default(), who=actor.name, **fields_of(clearance))
    if like and like.plan and clearance.covers(like.clearance):  # its notes may tell of restricted records
        pack.title, pack.plan = like.title, plans.carried(like.plan, like.ending, ending)
    pack.save()
    audit.log(actor, "make pack", f"pack {pack.id}")
    return pack


def link(pack: Pack) -> str:
    return reverse("weekly:pack", args=[pack.id])


def edition(pack: Pack) -> building.Edition:
    reference = f"Pack {pack.id}" if pack.published else "Draft"
    return building.Edition(pack.folder, pack.plan, pack.title, pack.who, reference)


def is_busy(pack: Pack) -> bool:
    return pack.is_open and pack.run is not None and not pack.run.is_over


def is_built(pack: Pack) -> bool:
    return all(blocks.is_kept(pack.folder, key) for key in (building.COVER, *(one["key"] for one in pack.plan)))


def _reruns_studies(pack: Pack) -> bool:
    missing = (one for one in pack.plan if one["kind"] == "study" and not blocks.is_kept(pack.folder, one["key"]))
    return not all(added.usable_run(section, pack.clearance) for section in missing)


@contextmanager
def editing(pack_id: int, actor: Actor, what: str) -> Iterator[Pack]:
    """Change the pack within it. Whatever its plan then lacks is built, and whatever it has dropped is discarded."""
    with transaction.atomic():
        pack = _locked(pack_id)
        if is_busy(pack):
            raise Refusal("The pack is being built. Try again when it has finished.")
        before = {section["key"] for section in pack.plan}
        yield pack
        if len(pack.plan) > plans.MOST_SECTIONS:
            raise Refusal(f"A pack holds at most {plans.MOST_SECTIONS} sections. Remove one first.")
        audit.log(actor, "change pack", f"pack {pack.id}: {what}")
        for section in pack.plan:
            if section["kind"] == "note" and section["key"] not in before:
                blocks.keep(added.note(section), pack.folder, section["key"])
        if not is_built(pack):
            title, builder = f"Weekly pack to {day(pack.ending)}", replace(actor, clearance=pack.clearance)
            pack.run = runner.submit(
                BUILD_WITH_STUDIES if _reruns_studies(pack) else BUILD, title, builder, {"pack": pack.id}
            )
        pack.save()
    for key in before - {section["key"] for section in pack.plan}:
        blocks.discard(pack.folder, key)


def rebuild(pack_id: int, actor: Actor) -> None:
    """From the data as it is now, to the same date."""
    with editing(pack_id, actor, "build") as pack:
        pack.plan = list(map(plans.renewed, pack.plan))
        blocks.discard(pack.folder, building.COVER)


@transaction.atomic
def publish(pack_id: int, actor: Actor) -> Pack:
    """Its files are written now, once, and are all that anyone sees of it afterwards."""
    pack = _locked(pack_id)
    if not pack.plan or not is_built(pack):
        raise Refusal("The pack is not built yet. Publish it when it is.")
    pack.status, pack.reason, pack.published, pack.who = Pack.Status.PUBLISHED, "", timezone.now(), actor.name
    for ending in ENDINGS:
        building.write(edition(pack), pack.folder / f"pack{ending}")
    pack.save()
    audit.log(actor, "publish pack", f"pack {pack.id}")
    announce(pack, actor, f"The weekly pack to {day(pack.ending)} is published", Role.OFFICER, by_mail=True)
    return pack


def announce(pack: Pack, actor: Actor, subject: str, role: Role, by_mail: bool) -> None:
    """To the inbox of each user with this role who may open it."""
    for user in User.objects.filter(is_active=True):
        if user.holds(role) and user.clearance.covers(pack.clearance):
            inbox.send(user, subject, link(pack), pack.clearance)
    addresses = MailingList.objects.filter(**fields_of(pack.clearance)).values_list("addresses", flat=True).first()
    if by_mail and addresses and mail.is_on():
        parameters: dict[str, Any] = {"addresses": addresses, "subject": subject, "link": link(pack)}
        runner.submit(MAIL, f"Mail: {subject}", replace(actor, clearance=pack.clearance), parameters)


@transaction.atomic
def withdraw(pack: Pack, actor: Actor, reason: str) -> None:
    """Erase all that a pack or a draft holds, for good, leaving a notice. Readers see `reason`, so it names nobody.

    Of its plan only the standard sections stay, since the text of the others was typed.
    """
    pack = Pack.objects.select_for_update().get(id=pack.id)
    if pack.run and not pack.run.is_over:
        runner.cancel(pack.run, actor)
    pack.status, pack.reason, pack.title = Pack.Status.WITHDRAWN, reason, Pack().title
    pack.plan = [section for section in pack.plan if section["kind"] in plans.STANDARD]
    pack.save()
    audit.log(actor, "withdraw pack", f"pack {pack.id}", text=reason)
    _erase(pack)


@transaction.atomic
def delete(pack_id: int, actor: Actor) -> None:
    pack = _locked(pack_id)
    if pack.run and not pack.run.is_over:
        runner.cancel(pack.run, actor)
    audit.log(actor, "delete pack", f"pack {pack.id}")
    _erase(pack)
    pack.delete()


def _erase(pack: Pack) -> None:
    folder = pack.folder
    Message.objects.filter(link=link(pack)).delete()
    transaction.on_commit(lambda: shutil.rmtree(folder) if folder.exists() else None)


def _locked(pack_id: int) -> Pack:
    pack = Pack.objects.select_for_update().filter(id=pack_id).first()
    if pack is None or not pack.is_open:
        raise Refusal(f"This pack is {pack.status if pack else 'deleted'}, and cannot be changed. Make a new one.")
    return pack
