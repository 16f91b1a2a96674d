"""An analyst's pages and actions."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dmap import commands
from dmap.accounts import audit, mail
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, Role
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs import runner, schedules
from dmap.jobs.models import Schedule
from dmap.reports.models import MailingList, Pack
from dmap.reports.weekly import forms, jobs, packs, plans, views
from dmap.reports.weekly.views import pack_or_404


@allow(Role.ANALYST)
@require_POST
def start(request: HttpRequest, pack_id: int | None = None) -> HttpResponse:
    """With nothing said, it is the last published pack brought up to date."""
    actor, form = Actor.of(request), forms.StartForm(request.POST, signed_in(request))
    if not form.is_valid():
        return views.index(request, form)
    like = pack_or_404(request, pack_id) if pack_id else packs.latest(form.cleared_for()) or packs.latest(Clearance())
    clearance = like.clearance if like and pack_id else form.cleared_for()
    settings = form.chosen() if "records" in request.POST else None
    with transaction.atomic():
        like = None if form.cleaned_data["afresh"] else like
        pack = packs.create(actor, clearance, like, settings, form.cleaned_data["ending"])
        packs.rebuild(pack.id, actor)
    return redirect(packs.link(pack))


@allow(Role.ANALYST)
@require_POST
def arrange(request: HttpRequest, pack_id: int) -> HttpResponse:
    """Takes a section's key as `up`, `down` or `remove`, or as `move` with the key that it is to come `before`."""
    action = next((name for name in ("up", "down", "remove", "move") if name in request.POST), "")
    with packs.editing(pack_or_404(request, pack_id).id, Actor.of(request), action) as pack:
        at = _place(pack, request.POST.get(action))
        if action == "move":
            to = _place(pack, request.POST["before"]) if request.POST.get("before") else len(pack.plan)
            pack.plan.insert(to - (to > at), pack.plan.pop(at))
        elif action == "remove":
            del pack.plan[at]
        else:
            pack.plan.insert(max(at - 1, 0) if action == "up" else at + 1, pack.plan.pop(at))
    return redirect(packs.link(pack))


def _place(pack: Pack, key: str | None) -> int:
    keys = [section["key"] for section in pack.plan]
    if key not in keys:
        raise Refusal("That section is no longer in the pack. Reload the page.")
    return keys.index(key)


@allow(Role.ANALYST)
@require_POST
def add(request: HttpRequest, pack_id: int) -> HttpResponse:
    """After the city's pages, and before the districts'."""
    with packs.editing(pack_or_404(request, pack_id).id, Actor.of(request), "add") as pack:
        new = [
            forms.section(offer, pack, signed_in(request))
            for offer in request.POST.getlist("offer")[: plans.MOST_SECTIONS]
        ]
        if not new or None in new:
            raise Refusal("Tick what to add. If it was ticked, it has since been deleted.")
        closing = (at for at, section in enumerate(pack.plan) if section["kind"] in ("districts", "about"))
        at = next(closing, len(pack.plan))
        pack.plan[at:at] = new
    return redirect(packs.link(pack))


@allow(Role.ANALYST)
def note(request: HttpRequest, pack_id: int, key: str = "") -> HttpResponse:
    """A new one follows the summary."""
    pack = pack_or_404(request, pack_id)
    old = next((one for one in pack.plan if one["key"] == key and one["kind"] == "note"), None)
    if not pack.is_open or (key and not old):
        raise Http404
    form = forms.NoteForm(request.POST or None, initial=old, label_suffix="")
    if not form.is_valid():
        return render(request, "reports/weekly/note.html", {"pack": pack, "form": form})
    new = plans.note(**form.cleaned_data)
    with packs.editing(pack.id, Actor.of(request), "note") as pack:
        if old:
            pack.plan[_place(pack, key)] = new
        else:
            pack.plan.insert(next((at + 1 for at, one in enumerate(pack.plan) if one["kind"] == "summary"), 0), new)
    return redirect(f"{packs.link(pack)}#section-{new['key']}")


@allow(Role.ANALYST)
@require_POST
def change(request: HttpRequest, pack_id: int, action: str) -> HttpResponse:
    pack, actor = pack_or_404(request, pack_id), Actor.of(request)
    if action == "rebuild":
        packs.rebuild(pack.id, actor)
    elif action == "rename":
        title = commands.checked(forms.TitleForm({"title": request.POST.get("title")}))["title"]
        with packs.editing(pack.id, actor, action) as pack:
            pack.title = title
    elif action == "publish":
        _publish(pack, actor)
        messages.success(request, "The pack is published, and is in the inbox of everyone who may read it.")
    elif action == "withdraw":
        packs.withdraw(pack, actor, request.POST.get("reason", "").replace("\0", "").strip()[:200])
    else:
        packs.delete(pack.id, actor)
        messages.success(request, "The draft is deleted.")
        return redirect("weekly:index")
    return redirect(packs.link(pack))


def _publish(pack: Pack, actor: Actor) -> None:
    try:
        packs.publish(pack.id, actor)
    except Refusal:  # a second click, while the first was writing the files, is no fault
        if not Pack.objects.filter(id=pack.id, status=Pack.Status.PUBLISHED).exists():
            raise


@allow(Role.ANALYST)
def schedule(request: HttpRequest) -> HttpResponse:
    """There is one schedule and one mailing list for each clearance."""
    user = signed_in(request)
    clearance = Clearance(restricted="restricted" in request.GET)
    if not user.clearance.covers(clearance):
        raise Http404
    cleared = packs.fields_of(clearance)
    saved = Schedule.objects.filter(kind=jobs.SCHEDULED, **cleared).first()
    listed = MailingList.objects.filter(**cleared).first() or MailingList(**cleared)
    initial = {"is_on": True, "day": saved.day, "at": saved.at, **saved.parameters} if saved else {}
    form = forms.ScheduleForm(
        request.POST or None, initial=initial | {"addresses": "\n".join(listed.addresses)}, label_suffix=""
    )
    if form.is_valid():
        _save_schedule(request, form.cleaned_data, listed)
        messages.success(request, "Saved.")
        return redirect(request.get_full_path())
    due = saved and schedules.next_due(saved, Agency.current())
    context = {"form": form, "schedule": saved, "due": due, "clearance": clearance, "mail_is_on": mail.is_on()}
    mailed = runner.open_to(user).filter(kind=packs.MAIL, **cleared).first()
    return render(request, "reports/weekly/schedule.html", context | {"mailed": mailed})


@transaction.atomic
def _save_schedule(request: HttpRequest, given: dict, listed: MailingList) -> None:
    listed.addresses, cleared = given["addresses"], packs.fields_of(listed.clearance)
    listed.save()
    Schedule.objects.filter(kind=jobs.SCHEDULED, **cleared).delete()
    if given["is_on"]:
        Schedule.objects.create(
            kind=jobs.SCHEDULED,
            title="Scheduled weekly pack",
            parameters={name: given[name] for name in ("publish", "stale_days")},
            user=signed_in(request),
            day=given["day"],
            at=given["at"],
            **cleared,
        )
    audit.log(request, "schedule pack", "on" if given["is_on"] else "off", text=", ".join(listed.addresses))
