from importlib import import_module
from typing import NoReturn

from django.http import HttpRequest
from django.urls import URLPattern, path, re_path

from dmap.api import gate, pages
from dmap.api.errors import Failure
from dmap.api.routing import api

ROUTES = ("geocoding", "addresses", "records", "imports", "analyses", "reports", "runs", "about")
for _name in ROUTES:
    import_module(f"dmap.api.routes.{_name}")
api.openapi_extra["tags"] = [{"name": name.capitalize()} for name in ROUTES]


def unknown(request: HttpRequest, rest: str) -> NoReturn:
    raise Failure(404, "There is no such route. They are listed at /api/v1/openapi.json, and none ends with a slash.")


app_name = "api"
urlpatterns = [
    path("", pages.reference, name="reference"),
    path("tokens/", pages.own_tokens, name="tokens"),
    path("tokens/all/", pages.all_tokens, name="all-tokens"),
    path("tokens/<int:token_id>/revoke/", pages.revoke, name="revoke"),
    *(
        path(f"v1/{one.pattern}", gate.guarded(one.callback), name=one.name)
        for one in api.urls[0]
        if isinstance(one, URLPattern) and one.name != "api-root"
    ),
    re_path(r"^(?P<rest>v[0-9][\s\S]*)", gate.guarded(unknown), name="unknown"),
]
