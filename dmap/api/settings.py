"""Between the API and the site's forms: a body as the query that a form reads, and a form's fields as JSON Schema."""

import json
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from dmap.api.errors import Failure
from dmap.api.gate import Call
from dmap.errors import Refusal
from dmap.records.fields import Choices, Texts
from dmap.studies.areas.form import Upload

Fields = Mapping[str, forms.Field]
JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
EXAMPLE = {"category": ["burglary"], "last": "1y", "address": "100 MAIN ST", "yes": "false"}


def read(call: Call, fields: Fields) -> QueryDict:
    """The body, whether it is a JSON object or a form's. Files stay in `call.FILES`."""
    if call.content_type == JSON:
        given = _from_json(call.body)
    elif call.content_type in (FORM, MULTIPART) or not int(call.META.get("CONTENT_LENGTH") or 0):
        given = call.POST.copy()
    else:
        raise Failure(415, f"Send the body as {JSON}, {FORM} or {MULTIPART}.")
    call.typed += " " + "&".join(f"{key}={text}" for key, texts in given.lists() for text in texts)
    if call.content_type == MULTIPART and not given and not call.FILES:
        raise Refusal("The multipart form has no parts. Check its boundary.")
    if "\0" in call.typed or call.typed != call.typed.encode(errors="replace").decode():
        raise Refusal("The settings hold a NUL or half of a character. Remove it and try again.")
    check_keys(given, keys_of(fields))
    for key in [key for key, texts in given.lists() if not texts]:
        del given[key]
    for key, files in call.FILES.lists():
        if not is_file(fields.get(key)) or len(files) > 1:
            taken = ", ".join(name for name, field in fields.items() if is_file(field))
            raise Refusal(f'A file cannot be "{key}". ' + (f"Send one each as: {taken}." if taken else "Send none."))
    return given


def _from_json(body: bytes) -> QueryDict:
    given = QueryDict(mutable=True)
    try:
        parsed = json.loads(body, object_pairs_hook=tuple, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, tuple):
        raise Refusal('The body is not a JSON object, such as {"category": ["burglary"], "last": "28d"}.')
    for key, value in parsed:
        given.setlistdefault(key)  # an unknown key is refused even if its value is null
        for one in (value or [""]) if isinstance(value, list) else [] if value is None else [value]:
            if not isinstance(one, str | bool):
                raise Refusal(f'"{key}" must be text, a number, true or false, or a list of those.')
            given.appendlist(key, one if isinstance(one, str) else "yes" if one else "no")
    return given


def keys_of(fields: Fields) -> dict[str, bool]:
    """For each, whether it may be repeated."""
    return {name: isinstance(field, Texts | forms.MultipleChoiceField) for name, field in fields.items()}


def check_keys(given: QueryDict, keys: Mapping[str, bool]) -> None:
    """A key or a value that was ignored would silently change what is selected."""
    for key, texts in given.lists():
        if key not in keys:
            raise Refusal(f'"{key}" is not a key here. Choose from: {", ".join(keys)}.')
        if len(texts) > 1 and not keys[key]:
            raise Refusal(f'"{key}" takes one value, and was given {len(texts)}.')


def as_parameters(fields: Fields) -> list[dict[str, Any]]:
    described = {name: schema_of(field) for name, field in fields.items()}
    return [
        {"in": "query", "name": name, "description": schema.pop("description", ""), "schema": schema}
        for name, schema in described.items()
    ]


def as_body(fields: Fields) -> dict[str, Any]:
    """Files go only in a multipart form."""
    files = {name: field for name, field in fields.items() if is_file(field)}
    content = {MULTIPART: as_object(fields)} if files else {}
    if not any(field.required for field in files.values()):
        plain = as_object({name: field for name, field in fields.items() if name not in files})
        content = {JSON: plain | {"examples": [{key: EXAMPLE[key] for key in EXAMPLE if key in fields}]}} | content
    return {"required": True, "content": {kind: {"schema": schema} for kind, schema in content.items()}}


def as_object(fields: Fields) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: schema_of(field) for name, field in fields.items()},
        "required": [name for name, field in fields.items() if field.required and field.initial is None],
        "additionalProperties": False,
    }


def schema_of(field: forms.Field) -> dict[str, Any]:
    words = field.allowed if isinstance(field, Choices) else [word for word, _ in getattr(field, "choices", ())]
    schema = {
        "type": _type(field),
        "format": "date" if isinstance(field, forms.DateField) else "binary" if is_file(field) else None,
        "enum": list(words) or None,
        "minimum": getattr(field, "min_value", None),
        "maximum": getattr(field, "max_value", None),
        "maxLength": getattr(field, "max_length", None),
    }
    schema = {key: value for key, value in schema.items() if value is not None}
    is_list = keys_of({"": field})[""]
    if is_list:
        schema = {"type": "array", "items": schema}
    if field.initial is not None:
        schema["default"] = [field.initial] if is_list and isinstance(field.initial, str) else field.initial
    said = " ".join(filter(None, [f"{field.label}." if field.label else "", str(field.help_text)]))
    return schema | ({"description": said} if said else {})


def _type(field: forms.Field) -> str:
    if isinstance(field, forms.IntegerField):  # as the other numbers are too
        return "number" if isinstance(field, forms.FloatField | forms.DecimalField) else "integer"
    return "string"


def is_file(field: forms.Field | None) -> bool:
    return isinstance(field, forms.FileField | Upload)
