from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dmap import commands
from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.locations import corrections
from dmap.locations.matching import Matcher
from dmap.locations.models import Correction
from dmap.locations.store import LONGEST_TEXT
from dmap.review import queue, rulings, tables
from dmap.review.forms import RulingForm, TextForm

PER_PAGE = 500


@allow(Role.ANALYST)
def page(request: HttpRequest) -> HttpResponse:
    """`text` opens one text, located or not; `find` lists those that hold some words."""
    if not tables.has_geobase():
        return render(request, "review/no_geobase.html")
    text, find, shown = (request.GET.get(name, "").strip()[:LONGEST_TEXT] for name in ("text", "find", "show"))
    if shown not in queue.SHOWN:
        raise Refusal(f'"{shown}" is not a part of the queue. Choose from: {", ".join(filter(None, queue.SHOWN))}.')
    matcher, clearance = Matcher(), signed_in(request).clearance
    audit.log(request, "open review queue", text=text or find)
    rows = queue.search(matcher, clearance, text or find) if text or find else queue.waiting(matcher, clearance, shown)
    listed = Paginator(range(rows.height), PER_PAGE).get_page(request.GET.get("page"))
    items = rows[list(listed)].to_dicts()
    if text:
        form = matcher.rulings.forms(text)[0]
        own = [item for item in items if item["text"] == form] or [{"text": form}]
        items = own + [item for item in items if item["text"] != form]
    context = {"items": items, "page": listed, "records": rows["records"].sum(), "find": text or find, "shown": shown}
    return render(request, "review/queue.html", context | {"choices": queue.SHOWN, **_backlog()})


@allow(Role.ANALYST)
def detail(request: HttpRequest) -> JsonResponse:
    text = commands.checked(TextForm(request.GET))["text"]
    audit.log(request, "review address", text=text)
    return JsonResponse(queue.detail(Matcher(), signed_in(request).clearance, text))


@allow(Role.ANALYST)
def suggest(request: HttpRequest) -> JsonResponse:
    """From the geobase alone, so no record is searched."""
    matcher, typed = Matcher(), request.GET.get("text", "")[:LONGEST_TEXT]
    if "streets" in request.GET:
        return JsonResponse({"streets": rulings.streets_like(matcher.gazetteer, typed)})
    found = [*corrections.options(matcher.gazetteer.geocode(typed)), *matcher.gazetteer.suggest(typed)]
    return JsonResponse(queue.offer(queue.as_options(matcher, found)[: queue.MOST_OPTIONS]))


@allow(Role.ANALYST)
@require_POST
def rule(request: HttpRequest) -> JsonResponse:
    tables.require_geobase()
    actor, given = Actor.of(request), commands.checked(RulingForm(request.POST))
    text, target, point = given["text"], given["target"], (given["lon"], given["lat"])
    match given["kind"]:
        case "accept":
            outcome = rulings.accept(actor, text, target, point)
        case "pin":
            outcome = rulings.pin(actor, text, point)
        case "place":
            outcome = rulings.name_place(actor, text, target, point)
        case "alias":
            outcome = rulings.add_alias(actor, text, target)
        case "town":
            outcome = rulings.in_this_town(actor, text)
        case _:
            outcome = rulings.not_a_place(actor, text)
    made = outcome.correction
    return JsonResponse({"id": made.id, "text": made.text, "said": _said(outcome, "Saved.")})


@allow(Role.ANALYST)
@require_POST
def undo(request: HttpRequest, correction_id: int) -> HttpResponse:
    """The request must quote the ruling's text, which only those who may see it can know."""
    correction = get_object_or_404(Correction, id=correction_id, text=request.POST.get("text", "").replace("\0", ""))
    said = _said(rulings.undo(Actor.of(request), correction), "Undone.")
    if "csrfmiddlewaretoken" not in request.POST:
        return JsonResponse({"said": said})
    messages.success(request, said)
    return redirect("review:corrections")


@allow(Role.ANALYST)
def history(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with transaction.atomic():
            run = rulings.apply_soon(Actor.of(request))
        return redirect("jobs:run", run.id) if run else redirect("review:corrections")
    matcher, user = Matcher(), signed_in(request)
    audit.log(request, "list corrections")
    listed = Paginator(Correction.objects.order_by("-id"), 50).get_page(request.GET.get("page"))
    held = {one.id for kind in (None, *Correction.ON_NAMES) for one in corrections.holding(kind).values()}
    seen = queue.may_see(matcher, user.clearance, list(listed))
    shown = [one for one in listed if one.who == user.username or one in seen]
    return render(request, "review/corrections.html", {"page": listed, "shown": shown, "held": held, **_backlog()})


def _said(outcome: rulings.Outcome, verb: str) -> str:
    later = " The records are being updated in the background." if outcome.run else ""
    return f"{verb} {rulings.described(outcome.correction)}.{later}"


def _backlog() -> dict[str, Any]:
    return {
        "backlog": Correction.objects.filter(applied=False).count(),
        "is_applying": Run.objects.filter(kind=rulings.JOB, status__in=runner.OPEN).exists(),
    }
