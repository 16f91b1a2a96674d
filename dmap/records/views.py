from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dmap import commands
from dmap.accounts.access import allow
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.outputs import files
from dmap.records.weighing import WeighingForm


@allow(Role.ANALYST)
@require_POST
def export(request: HttpRequest) -> HttpResponse:
    """The Selection's keys and `format` may be in the URL or the body."""
    actor, query = Actor.of(request), request.GET.copy()
    query.update(request.POST)
    query.pop("csrfmiddlewaretoken", None)
    ending = "." + query.pop("format", ["csv"])[-1]
    if ending not in files.WRITERS:
        raise Refusal(f'"{ending[1:]}" is not a format. Choose from: {", ".join(one[1:] for one in files.WRITERS)}.')
    form = WeighingForm(query, clearance=actor.clearance)
    commands.checked(form)
    selection = form.selection()
    parameters = {"selection": selection.query().urlencode(), "ending": ending}
    return redirect("jobs:run", runner.submit("export", f"Export. {selection.describe()}", actor, parameters).id)
