from datetime import datetime
from functools import cache
from typing import Any

from django.http import HttpResponse, JsonResponse

from dmap.api.gate import Call
from dmap.api.routing import Shape, api, route

ROOT = "/api/v1/"


class ThisToken(Shape):
    id: int
    name: str
    account: str
    scopes: list[str]
    sees_restricted: bool
    sees_persons: bool
    expires: datetime
    per_minute: int


@route("GET /token", (), ThisToken)
def this_token(request: Call) -> dict[str, Any]:
    """This token, with the scopes and clearance that it has now."""
    held = {f"sees_{name}": value for name, value in vars(request.actor.clearance).items()}
    return vars(request.token) | held | {"account": request.actor.name, "scopes": request.scopes}


@route("GET /openapi.json", (), dict[str, Any])
def openapi(request: Call) -> HttpResponse:
    """This description of the API."""
    return JsonResponse(description())


@cache
def description() -> dict[str, Any]:
    return api.get_openapi_schema(path_prefix=ROOT)
