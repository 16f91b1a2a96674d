"""Accounts from a roster. read = added + updated + unchanged + duplicate + rejected."""

import re
from collections import Counter, defaultdict
from copy import copy
from dataclasses import dataclass
from typing import Any

from django.core.files import File
from django.db import transaction

from dmap import commands
from dmap.accounts import audit, users
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role, User
from dmap.errors import Refusal
from dmap.imports import files
from dmap.imports.reading import cells, open_table
from dmap.imports.reading.files.source import FAULT, ROW
from dmap.staff.forms import AccountForm

MOST_BYTES, MOST_ROWS = 5 << 20, 5000
OUTCOMES = ("added", "updated", "unchanged", "duplicate", "rejected")
# Headings, without case, spaces or punctuation. Of two that a file has for one field, the earlier here is used.
HEADINGS = {
    "username": "username user login logon loginname userid account accountname",
    "full_name": "fullname name displayname",
    "first": "firstname givenname first",
    "last": "lastname surname familyname last",
    "role": "role dmaprole",
    **{field: word for word, field in users.GRANTS.items()},
}


@dataclass(frozen=True)
class Roster:
    rows: list[tuple[int, str | None, dict[str, str]]]  # the row's number, its fault, and its filled cells by field
    notes: list[str]


@dataclass
class Line:
    row: int
    username: str
    outcome: str
    detail: str = ""
    password: str = ""


def read(upload: File) -> Roster:
    name = upload.name or "The roster"
    if upload.size > MOST_BYTES:
        raise Refusal(f"{name} is over a roster's limit of {MOST_BYTES >> 20} MB. Check that it is the right file.")
    with files.scratch() as folder:
        (folder / "roster").write_bytes(upload.read())
        table = open_table(folder / "roster", name, folder)
        if table.height > MOST_ROWS:
            raise Refusal(f"{name} has {table.height:,} rows, and a roster's limit is {MOST_ROWS:,}. Split it.")
        columns = _columns(table.columns, name)
        rows = []
        for chunk in table.chunks():
            tidied = [cells.text(chunk[column]) for column in columns.values()]
            for number, fault, *values in zip(chunk[ROW], chunk[FAULT], *tidied, strict=True):
                rows.append((number, fault, {key: text for key, text in zip(columns, values, strict=True) if text}))
    unused = [column for column in table.columns if column not in columns.values()]
    return Roster(rows, [*table.notes, *([f"Columns that are not used: {', '.join(unused)}."] if unused else [])])


@transaction.atomic
def load(roster: Roster, actor: Actor, *, dry_run: bool) -> list[Line]:
    """What becomes of each row. A dry run does the same work and takes it back, so that it cannot differ."""
    users.wait_for_other_changes()
    lines, by_name = [], defaultdict(list)
    for number, fault, given in roster.rows:
        lines.append(line := Line(number, given.get("username", ""), "rejected"))
        try:
            if fault or not line.username:
                raise Refusal(fault[0].upper() + fault[1:] if fault else "The user name is missing.")
            values = _values(given)
            by_name[line.username.lower()].append((line, values))
        except Refusal as refusal:
            line.detail = str(refusal)
    # New admins come first, so that a roster may hand the role from one person to another.
    for (first, values), *repeats in sorted(by_name.values(), key=lambda same: same[0][1].get("role") != Role.ADMIN):
        if any(other != values for _, other in repeats):
            first.detail = f"This user name is on {len(repeats) + 1} rows, which differ. Keep one."
        else:
            _store(first, values, actor)
        for line, _ in repeats:
            if first.outcome == "rejected":
                line.detail = first.detail
            else:
                line.outcome, line.detail = "duplicate", f"The same as row {first.row}."
    audit.log(actor, "load roster", summary(lines))
    if dry_run:
        transaction.set_rollback(True)
        for line in lines:
            line.password = ""
    return lines


def tally(lines: list[Line]) -> dict[str, int]:
    counts = Counter(line.outcome for line in lines)
    return {"read": len(lines)} | {outcome: counts[outcome] for outcome in OUTCOMES}


def summary(lines: list[Line]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in tally(lines).items())


def _columns(headings: list[str], name: str) -> dict[str, str]:
    bare = {re.sub(r"[\W_]", "", heading).lower(): heading for heading in reversed(headings)}
    found = {key: [bare[word] for word in words.split() if word in bare] for key, words in HEADINGS.items()}
    if not found["username"]:
        raise Refusal(f'{name} has no column headed "user name". Its columns are: {", ".join(headings[:20])}.')
    return {key: columns[0] for key, columns in found.items() if columns}


def _values(given: dict[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if full_name := given.get("full_name") or " ".join(given[part] for part in ("first", "last") if part in given):
        values["full_name"] = full_name
    if role := given.get("role"):
        if role.lower() not in Role.values:
            raise Refusal(f'"{role}" is not a role. Write officer, analyst or admin.')
        values["role"] = role.lower()
    for word, field in users.GRANTS.items():
        if answer := given.get(field):
            if answer.lower() not in cells.YES + cells.NO:
                raise Refusal(f'"{answer}" under "{word}" is neither yes nor no.')
            values[field] = answer.lower() in cells.YES
    return values


def _store(line: Line, values: dict[str, Any], actor: Actor) -> None:
    stored = User.objects.named(line.username)
    user = copy(stored) if stored else User(username=line.username)
    try:
        commands.checked(AccountForm.changing(user, values))
        changed = users.changes(stored, user)
        if changed:
            line.password = users.save(user, actor) or ""
    except Refusal as refusal:
        line.detail = str(refusal).removeprefix("username: ")
        return
    line.outcome = "added" if not stored else "updated" if changed else "unchanged"
    line.detail = ", ".join([*changed, *([] if user.may_act else [f"still {user.state}"])])
