"""Declaring a route: its scope, the keys that it takes, and the size of its body."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from ninja import NinjaAPI
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict

from dmap.accounts.access import LARGEST_FORM
from dmap.api import errors, settings
from dmap.api.errors import Error, Failure
from dmap.api.gate import Call
from dmap.api.scopes import SCOPES
from dmap.api.settings import Fields
from dmap.errors import Refusal

Function = TypeVar("Function", bound=Callable[..., Any])
ERROR = {"description": "Any error.", "content": {settings.JSON: {"schema": Error.model_json_schema()}}}
FILE = {"description": "The file.", "content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}

api = NinjaAPI(
    title="DMAP",
    version="1",
    description="Send a token as `Authorization: Bearer TOKEN`. A key that a route does not take is refused.",
    openapi_url=None,
    docs_url=None,
)
for _handled in list(api._exception_handlers):
    api.add_exception_handler(_handled, errors.answer)  # type: ignore[arg-type]


class Shape(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Token(HttpBearer):
    """The gate has found the token. This is what one route asks besides, which ninja checks before it reads a body."""

    def __init__(self, scopes: Sequence[str], keys: Mapping[str, bool], largest: int) -> None:
        super().__init__()
        self.scopes, self.keys, self.largest = scopes, keys, largest

    def authenticate(self, request: HttpRequest, token: str) -> bool:
        call = cast(Call, request)
        if self.scopes and not set(self.scopes) & set(call.scopes):
            roles = [SCOPES[name].role for name in self.scopes if name in call.token.scopes]
            lack = f"an owner whose role is {roles[0]}" if roles else f"the scope {' or '.join(self.scopes)}"
            raise Failure(403, f"This needs a token with {lack}.")
        if "Transfer-Encoding" in call.headers:  # Django would read such a body as empty
            raise Failure(411, "Send the body with a Content-Length, and not in chunks.")
        if int(call.META.get("CONTENT_LENGTH") or 0) > self.largest:
            limit = f"a body of at most {filesizeformat(self.largest)}" if self.largest else "no body"
            raise Failure(413, f"This route takes {limit}.")
        if call.GET and not self.keys:
            raise Refusal(f'This route takes no keys in its link, and was given "{next(iter(call.GET))}".')
        settings.check_keys(call.GET, self.keys)
        return True


def route(
    line: str,
    scopes: str | Sequence[str],
    gives: Any,
    *,
    status: int = 200,
    query: Fields | None = None,
    body: Fields | None = None,
    largest: int | None = None,
) -> Callable[[Function], Function]:
    """`line` is a method and a path, and any one of `scopes` opens it. `gives` is a `Shape`, or `FILE`.

    `query` and `body` are the fields of forms, and describe what the function reads itself, beside its own arguments.
    """
    method, path = line.split()
    scopes = [scopes] if isinstance(scopes, str) else scopes
    extra: dict[str, Any] = {"responses": {"default": ERROR} | ({status: FILE} if gives is FILE else {})}
    if query:
        extra["parameters"] = settings.as_parameters(query)
    if body is not None:
        extra["requestBody"] = settings.as_body(body)
    if largest is None:
        largest = LARGEST_FORM if method == "POST" else 0

    def declare(function: Function) -> Function:
        own = [name for name in list(inspect.signature(function).parameters)[1:] if f":{name}}}" not in path]
        keys = dict.fromkeys(own, False) | (settings.keys_of(query) if query else {}) if method == "GET" else {}
        summary, _, description = (inspect.getdoc(function) or "").partition("\n")
        needs = " or ".join(f"`{name}`" for name in scopes) or "any"
        api.api_operation(
            [method],
            path,
            auth=Token(scopes, keys, largest),
            response={status: None if gives is FILE else gives},
            operation_id=function.__name__,
            url_name=function.__name__,
            summary=summary.removesuffix("."),
            description=f"{description.strip()}\n\nScope: {needs}.".strip(),
            tags=[function.__module__.rpartition(".")[2].capitalize()],
            openapi_extra=extra,
        )(function)
        return function

    return declare
