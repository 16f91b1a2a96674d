from pathlib import Path

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from dmap.accounts.access import allow
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.backups import planning
from dmap.backups.forms import PlanForm
from dmap.backups.models import Plan
from dmap.jobs.models import Run

MOST_LISTED = 15


@allow(Role.ADMIN)
def backups(request: HttpRequest) -> HttpResponse:
    """There is no download: a backup holds everything, and an admin may be cleared for none of it."""
    form = PlanForm(request.POST or None, instance=Plan.current())
    if form.is_valid():
        planning.save(form.instance, Actor.of(request))
        if form.instance.folder and not Path(form.instance.folder).is_dir():
            messages.warning(
                request, f"Saved, but the site cannot see a folder {form.instance.folder}. Try a backup now."
            )
        else:
            messages.success(request, "Saved.")
        return redirect("backups:backups")
    runs = list(planning.runs()[:MOST_LISTED])
    context = {
        "form": form,
        "runs": runs,
        "run": runs[0] if runs else None,
        "good": planning.runs().filter(status=Run.Status.DONE).first(),
        "due": planning.next_due(),
        "missed": planning.missed(Plan.current(), timezone.now()),
    }
    return render(request, "backups/backups.html", context)


@allow(Role.ADMIN)
@require_POST
def now(request: HttpRequest) -> HttpResponse:
    planning.start(Actor.of(request))
    return redirect("backups:backups")
