"""The one shape of every error."""

import logging
from collections.abc import Mapping

from django.core.exceptions import BadRequest, PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from ninja.errors import HttpError, ValidationError
from pydantic import BaseModel, Field
from redis import RedisError

from dmap.agency.revisions import Busy
from dmap.errors import Refusal

LONGEST_MESSAGE = 4000


class Error(BaseModel):
    error: str = Field(description="What was found and what to do, for people.")
    status: int


class Failure(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


def answer(request: HttpRequest, error: Exception) -> JsonResponse:
    failure = _as_failure(error)
    if failure.status >= 500:
        route = request.resolver_match and request.resolver_match.route
        logging.getLogger("django.request").error("The API failed at %s", route, exc_info=error)
    body = {"error": str(failure)[:LONGEST_MESSAGE], "status": failure.status}
    return JsonResponse(body, status=failure.status, headers=failure.headers)


def _as_failure(error: Exception) -> Failure:
    match error:
        case Failure():
            return error
        case Busy():
            return Failure(409, str(error), {"Retry-After": "10"})
        case Refusal():
            return Failure(400, str(error))
        case ValidationError():
            said = (f"{'.'.join(map(str, one['loc'][1:]))}: {one['msg']}." for one in error.errors[:5])
            return Failure(400, " ".join(said))
        case Http404():
            return Failure(404, "There is no such thing, or this token may not open it.")
        case PermissionDenied():
            return Failure(403, "This token's clearance does not cover that.")
        case RequestDataTooBig():
            return Failure(413, "The settings are too large. Send a file as a file.")
        case HttpError() | SuspiciousOperation() | BadRequest() | MultiPartParserError() | UnreadablePostError():
            return Failure(400, "The request cannot be read. Check its Content-Type, and that the body is whole.")
        case OperationalError() | InterfaceError() | RedisError():
            return Failure(503, "The database or the cache is not answering. Try again.", {"Retry-After": "10"})
    return Failure(500, "DMAP failed. The site's log has more.")
