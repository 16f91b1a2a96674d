"""What an admin says about a file, and what DMAP says back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from dmap import commands
from dmap.errors import Refusal

COUNTS = ("read", "added", "updated", "unchanged", "duplicate", "rejected", "located", "unlocated")


@dataclass
class Options:
    columns: dict[str, list[str]] = field(default_factory=dict)
    crs: str | None = None
    where: dict[str, list[str]] | None = None  # None repeats the source's
    date_order: str | None = None
    times: str | None = None
    keep: list[str] | None = None  # None repeats the source's
    sheet: str | None = None
    as_of: str | None = None  # dates are ISO text, since options are stored as JSON
    replace_from: str | None = None
    replace_to: str | None = None
    confirmed: bool = False
    unseen: bool = False  # nobody has looked at this file, so a new or changed layout waits for someone to
    # For attribute tables.
    year: int | None = None
    population: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def from_flags(chosen: Mapping[str, Any], named: bool) -> Options:
    first, last = chosen["replace"] or (None, None)
    if first and first > last:
        raise Refusal(f"The range to replace ends ({last}) before it begins ({first}).")
    return Options(
        columns=commands.lists("--column", chosen["column"]),
        crs=chosen["crs"],
        # A filter is repeated only for a source chosen by name, since forgetting one would lose rows.
        where=commands.lists("--where", chosen["where"]) or (None if named else {}),
        date_order=chosen["date_order"],
        times=chosen["times"],
        keep=[name for text in chosen["keep"] for name in commands.listed(text)] if chosen["keep"] else None,
        sheet=chosen["sheet"],
        as_of=chosen["as_of"] and chosen["as_of"].isoformat(),
        replace_from=first and first.isoformat(),
        replace_to=last and last.isoformat(),
        confirmed=chosen["yes"],
        year=chosen["year"],
        population=chosen["population"],
        labels=commands.pairs("--label", chosen["label"]).dict(),  # type: ignore[arg-type]
        missing=chosen["missing"],
    )


@dataclass
class Report:
    """read = added + updated + unchanged + duplicate + rejected."""

    read: int = 0
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    duplicate: int = 0
    rejected: int = 0
    located: int = 0
    unlocated: int = 0
    withheld: int = 0  # of the rejected, those that are sealed or expired, and so are not listed
    skipped: int = 0  # left out by a filter, and so not counted as read
    removed: int = 0  # stored before, and gone now
    tallies: Counter[str] = field(default_factory=Counter)  # rows that a special rule touched
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # the import waits until these are confirmed
    finished: bool = False  # every row was read and tried
    preview: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"tallies": dict(self.tallies)}

    def check(self) -> None:
        accounted = self.added + self.updated + self.unchanged + self.duplicate + self.rejected
        if accounted != self.read:
            raise Refusal(f"DMAP read {self.read:,} rows but accounted for {accounted:,}, so it imported none.")
