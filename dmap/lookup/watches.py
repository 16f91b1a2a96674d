"""Watches, and the notices that new records bring."""

from dataclasses import replace
from typing import Any, cast

from django.db import transaction
from django.db.models import Max
from django.urls import reverse

from dmap.accounts import audit, inbox
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, Message, User
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.locations.corrections import CORRECTED
from dmap.locations.models import Location
from dmap.lookup import history, memory
from dmap.lookup.models import Caution, Notice, Watch
from dmap.lookup.scopes import Scope
from dmap.records.models import Record

MOST_WATCHES = 200  # for each user


def _last_record() -> int:
    return Record.objects.aggregate(last=Max("id", default=0))["last"]


@transaction.atomic
def start(actor: Actor, label: str, **where: Any) -> None:
    """`where` holds fields of `Watch`."""
    if Watch.objects.filter(user=actor.user, **where).exists():
        return
    if Watch.objects.filter(user=actor.user).count() >= MOST_WATCHES:
        raise Refusal(f"You already have {MOST_WATCHES} watches. Stop one in your inbox first.")
    watch = Watch.objects.create(user=cast(User, actor.user), label=label, seen_through=_last_record(), **where)
    audit.log(actor, "start watch", f"watch {watch.id}", text=label)


@transaction.atomic
def stop(watch: Watch, actor: Actor) -> None:
    audit.log(actor, "stop watch", f"watch {watch.id}", text=watch.label)
    Message.objects.filter(notice__watch=watch).delete()
    watch.delete()


def scope_of(watch: Watch) -> Scope:
    centre = None if watch.lon is None or watch.lat is None else (watch.lon, watch.lat)
    return Scope(key=watch.key, unit=watch.unit, centre=centre, radius_m=watch.radius_m, area=watch.area_id)


def news(notice: Notice, clearance: Clearance, agency: Agency) -> tuple[Scope, history.History] | None:
    """A notice's records, or None if this clearance may see none but administrative calls."""
    scope = replace(scope_of(notice.watch), ids=(notice.first_record, notice.last_record))
    known = history.of(scope, clearance, agency)
    return (scope, known) if known.entries["main"] or known.entries["officer"] else None


def notify() -> int:
    """Tell each watcher of the records added since the last look, and return how many notices that made."""
    last, agency, sent = _last_record(), Agency.current(), 0
    for watch in Watch.objects.filter(seen_through__lt=last).select_related("user"):
        notice = Notice(watch=watch, first_record=watch.seen_through + 1, last_record=last)
        clearance = Clearance(restricted=watch.user.sees_restricted)
        is_news = watch.user.is_active and news(notice, clearance, agency)
        with transaction.atomic():  # moving the mark claims these records, should two runs overlap
            if Watch.objects.filter(id=watch.id, seen_through=watch.seen_through).update(seen_through=last) and is_news:
                notice.message = inbox.send(
                    watch.user, f"New activity: {watch.label}", reverse("lookup:inbox"), clearance
                )
                notice.save()
                sent += 1
    return sent


def withdraw() -> None:
    """Remove unread notices whose records have since been restricted, undone or sealed."""
    agency = Agency.current()
    unread = Notice.objects.filter(message__read=None)
    for notice in unread.select_related("watch", "message"):
        if not news(notice, notice.message.clearance, agency):
            notice.message.delete()


def follow_keys() -> None:
    """A new geobase or a correction may give an address another key. Cautions and watches go where its records went."""
    matcher = memory.matcher(Agency.current())
    for model in (Caution, Watch):
        for key, address in model.objects.exclude(key="").values_list("key", "address").distinct():
            now = matcher.match(address)
            is_vacated = now.method == CORRECTED or not Location.objects.filter(key=key).exists()
            if now.key not in ("", key) and now.method != "ambiguous" and is_vacated:
                model.objects.filter(key=key, address=address).update(key=now.key)
