"""An import's advice names the command's flags. On a page it names the page's controls instead."""

import re

from dmap.imports.pages.forms import ReadingForm, UploadForm
from dmap.imports.reading import FIELDS

_COLUMNS = {field.name: field.label for fields in FIELDS.values() for field in fields}
_SETTINGS = {name.replace("_", "-"): field for name, field in ReadingForm.base_fields.items()}
_OTHERS = {
    "layer": UploadForm.base_fields["name"].label,
    "yes": "I have checked, and want to go ahead",
    "label": ReadingForm.base_fields["labels"].label,
}
_VALUE = r'"\w+=[^"]*"|\w+=(?:COLUMN)?|(?<=column )\w+|(?:COLUMN|NAME|local|utc|mdy|dmy|ymd)\b'
_FLAG = re.compile(
    rf"(?P<lead>\b(?:[Pp]ass|with|or) )?(?<![^ (])--(?P<flag>column|{'|'.join([*_SETTINGS, *_OTHERS])})\b"
    rf"(?: (?P<value>{_VALUE}))?(?P<then> with\b)?"
)


def named(text: str) -> str:
    if "--" not in text:
        return text
    text = re.sub(r"(?<=COLUMN) (?=--column)", " and ", text)
    text = re.sub(
        r"(--(?:times|date-order) \w+) or --(?:times|date-order) \w+|--date-order mdy, dmy or ymd", _flag, text
    )
    text = re.sub(r"\b([Pp])ass (?=(?:another|the right|one with) --)", lambda found: _set(found[1]), text)
    return _FLAG.sub(_control, text)


def _flag(choices: re.Match[str]) -> str:
    return choices[0].split()[0]


def _set(lead: str) -> str:
    return "Set " if lead[0] == "P" else "set "


def _control(found: re.Match[str]) -> str:
    lead, flag, value = found["lead"] or "", found["flag"], (found["value"] or "").strip('"')
    if flag == "column":
        field, is_given, column = value.partition("=")
        label = _COLUMNS.get(field, "How the file is read")
        choice = "" if column == "COLUMN" or not is_given else f"“{column}”" if column else "None"
    else:
        setting = _SETTINGS.get(flag)
        label = str(_OTHERS.get(flag) or (setting and setting.label) or flag.capitalize())
        chosen = dict(getattr(setting, "choices", ())).get(value) if value else None
        choice = f"“{chosen}”" if chosen else ""
    if lead == "with ":
        return f"by setting “{label}” to {choice}" if choice else f"under “{label}”"
    verb = "or set " if lead == "or " else _set(lead) if lead else ""
    return f"{verb}“{label}”" + (f" to {choice}" if choice else "") + (" to" if found["then"] else "")
