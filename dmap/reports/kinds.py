"""The reports that `dmap report` writes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.http import QueryDict

from dmap.accounts.audit import Actor
from dmap.reports import making
from dmap.reports.weekly import jobs


@dataclass(frozen=True)
class Report:
    """`write(settings, actor, out)` makes the report as a run, writes the file, and returns what to tell the user."""

    keys: str  # of its settings, for the command's help
    endings: tuple[str, ...]
    write: Callable[[QueryDict, Actor, Path], list[str]]


REPORTS: dict[str, Report] = {
    "weekly": Report("ending records layer initiator clearance", (".pdf", ".xlsx"), jobs.write),
    "address": Report("address from to restricted", (".pdf",), partial(making.write, "address")),
    "school-zone": Report("address limit", (".pdf",), partial(making.write, "school-zone")),
}
