"""What a token can be made for."""

from typing import NamedTuple

from dmap.accounts.models import Role


class Scope(NamedTuple):
    role: Role  # that the same work needs on the site
    purpose: str
    runs: tuple[str, ...] = ()  # the kinds of run that it starts and opens


SCOPES = {
    "addresses": Scope(Role.OFFICER, "search, and read the history of an address or a case"),
    "counts": Scope(Role.OFFICER, "count records by area and period"),
    "reports": Scope(Role.OFFICER, "make and fetch reports on an address", ("place report",)),
    "geocode": Scope(Role.ANALYST, "locate addresses"),
    "records": Scope(Role.ANALYST, "read and export records", ("export",)),
    "analyses": Scope(Role.ANALYST, "run analyses and fetch their results", ("study",)),
    "imports": Scope(Role.ADMIN, "import files and undo imports", ("import", "undo")),
}
WITH_RUNS = tuple(name for name, scope in SCOPES.items() if scope.runs)
