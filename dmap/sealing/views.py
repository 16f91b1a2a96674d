"""Names and numbers travel only in the bodies of requests, never in an address."""

import json
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import FULL_CLEARANCE, Role
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.jobs.views import run_or_404
from dmap.sealing import orders, previews, retention
from dmap.sealing.forms import FindForm, OrderForm, PeriodsForm
from dmap.sealing.models import Seal


def _is_cleared(request: HttpRequest) -> bool:
    return signed_in(request).clearance.covers(FULL_CLEARANCE)


@allow(Role.ADMIN)
def index(request: HttpRequest) -> HttpResponse:
    may_seal, actor = _is_cleared(request), Actor.of(request)
    form = FindForm(request.POST if may_seal and "text" in request.POST else None)
    context: dict[str, Any] = {"form": form, "may_seal": may_seal}
    try:
        if may_seal and "preview" in request.POST:
            draft = orders.draft(request.POST.getlist("subject"), actor)
            orders.start(draft, actor, runner.submit)
            return redirect(draft)
        if form.is_valid():
            audit.log(actor, "search to seal", text=form.cleaned_data["text"])
            context |= {"found": form.found(), "has_searched": True}
    except Refusal as refusal:
        context["refusal"] = str(refusal)
    seals = Seal.objects.exclude(status=Seal.Status.DRAFT).select_related("run")
    return render(
        request, "sealing/index.html", context | {"page": Paginator(seals, 50).get_page(request.GET.get("page"))}
    )


@allow(Role.ADMIN)
def seal(request: HttpRequest, seal_id: int) -> HttpResponse:
    found, actor = get_object_or_404(Seal.objects.select_related("run"), id=seal_id), Actor.of(request)
    context: dict[str, Any] = {"seal": found, "run": found.run, "may_seal": _is_cleared(request)}
    if not context["may_seal"] or found.is_busy:
        return render(request, "sealing/seal.html", context)
    if "again" in request.POST and found.status != Seal.Status.DONE:
        orders.start(found, actor, runner.submit)
        return redirect(found)
    if found.status == Seal.Status.DRAFT and found.counts:
        form = OrderForm(request.POST or None)
        if form.is_valid():
            try:
                with transaction.atomic():
                    orders.order(found, form.cleaned_data["reference"], actor)
                    orders.start(found, actor, runner.submit)
                return redirect(found)
            except Refusal as refusal:
                form.add_error("reference", str(refusal))
        audit.log(actor, "view seal preview", f"seal {found.id}")
        context["form"] = form
    if "form" in context or found.status == Seal.Status.DONE:
        context["listings"] = previews.listings(found)
    return render(request, "sealing/seal.html", context | {"tally": orders.tally(found)})


@allow(Role.ADMIN)
@require_POST
def discard(request: HttpRequest, seal_id: int) -> HttpResponse:
    get_object_or_404(Seal, id=seal_id, status=Seal.Status.DRAFT)
    orders.discard(Seal.objects.filter(id=seal_id))
    messages.info(request, "Nothing was sealed.")
    return redirect("sealing:index")


@allow(Role.ADMIN)
def of_run(request: HttpRequest, run_id: int) -> HttpResponse:
    found = Seal.objects.filter(id=run_or_404(request, run_id).parameters.get("seal")).first()
    return redirect(found or "sealing:index")


@allow(Role.ADMIN)
def periods(request: HttpRequest) -> HttpResponse:
    may_change, actor = _is_cleared(request), Actor.of(request)
    if may_change and "apply" in request.POST:
        return redirect("jobs:run", runner.submit(retention.JOB, "Retention", actor, {}).id)
    form = PeriodsForm(request.POST if may_change and request.method == "POST" else None)
    context: dict[str, Any] = {"form": form, "may_change": may_change}
    if form.is_valid():
        chosen = json.dumps(form.cleaned_data)
        if "save" in request.POST and request.POST.get("previewed") == chosen:  # nothing is saved unseen
            retention.save(form.cleaned_data, actor)
            messages.success(request, "The periods are saved. Imports follow them now, and tonight's run applies them.")
            return redirect("sealing:retention")
        context |= {"lines": retention.preview(form.cleaned_data), "previewed": chosen}
    latest = runner.open_to(signed_in(request)).filter(kind=retention.JOB).exclude(status=Run.Status.QUEUED).first()
    return render(request, "sealing/retention.html", context | {"latest": latest})
