from django.http import QueryDict
from ninja import Status

from dmap.api import settings
from dmap.api.errors import Failure
from dmap.api.gate import Call
from dmap.api.routes import runs
from dmap.api.routing import route
from dmap.jobs import runner
from dmap.records.fields import Day
from dmap.reports import making
from dmap.reports.asking import DossierForm, PlaceForm, SchoolZoneForm

DOSSIER = DossierForm.base_fields | {"from": Day(help_text="By default, the last 12 months of data."), "to": Day()}


@route("POST /reports/address", "reports", runs.Run, status=202, body=DOSSIER)
def start_dossier(request: Call) -> Status:
    """Start the dossier on an address, as a PDF."""
    given = settings.read(request, DOSSIER)
    if not request.actor.clearance.restricted and "yes" in given.pop("restricted", []):
        raise Failure(403, "This token may not see restricted records.")
    return _started(request, DossierForm, given)


@route("POST /reports/school-zone", "reports", runs.Run, status=202, body=SchoolZoneForm.base_fields)
def start_school_zone(request: Call) -> Status:
    """Start the measurement from an address to the schools near it, as a PDF."""
    return _started(request, SchoolZoneForm, settings.read(request, SchoolZoneForm.base_fields))


def _started(request: Call, form: type[PlaceForm], given: QueryDict) -> Status:
    return runs.started(
        request, making.start(form(given, clearance=request.actor.clearance), request.actor, runner.submit)
    )
