"""The site's routes. Each view names who may use it; see `accounts.access`."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import include, path

from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Role
from dmap.jobs import health_views

LANDING = {Role.OFFICER: "lookup:search", Role.ANALYST: "maps:map", Role.ADMIN: "imports:status"}


@allow(Role.OFFICER)
def home(request: HttpRequest) -> HttpResponse:
    return redirect(LANDING[Role(signed_in(request).role)])


handler500 = health_views.server_error
urlpatterns = [
    path("", home, name="home"),
    path("health", health_views.monitor, name="health"),
    path("", include("dmap.accounts.urls")),
    path("", include("dmap.staff.urls")),
    path("runs/", include("dmap.jobs.urls")),
    path("", include("dmap.outputs.urls")),
    path("records/", include("dmap.records.urls")),
    path("map/", include("dmap.maps.urls")),
    path("data/", include("dmap.imports.urls")),
    path("studies/", include("dmap.studies.urls")),
    path("", include("dmap.lookup.urls")),
    path("geocoding/", include("dmap.review.urls")),
    path("reports/", include("dmap.reports.weekly.urls")),
    path("reports/", include("dmap.reports.urls")),
    path("sealing/", include("dmap.sealing.urls")),
    path("backups/", include("dmap.backups.urls")),
    path("help/", include("dmap.manual.urls")),
    path("api/", include("dmap.api.urls")),
]
