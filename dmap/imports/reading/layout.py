"""What is known about the agency, what the admin says about a file, and how the file will be read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any, Self

from dmap.errors import Refusal
from dmap.imports.reading.kinds import RECORD_KINDS

Box = tuple[float, float, float, float]  # west, south, east, north, in degrees


@dataclass(frozen=True)
class Context:
    timezone: str
    bounds: Box | None = None
    known_crs: Sequence[str] = ()  # of the layers already loaded
    date_order: str = "mdy"
    today: date | None = None


@dataclass(frozen=True)
class Hints:
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # an empty list says that there is none
    crs: str | None = None
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    date_order: str | None = None  # "mdy", "dmy" or "ymd"
    times: str | None = None  # "local" ignores any zone in the cells; "utc" applies to cells that have none
    keep: Sequence[str] = ()
    missing: Sequence[str] = ()  # numbers that stand for "no data" in an attribute table


@dataclass(frozen=True)
class Question:
    text: str
    option: str  # "crs", "date_order", "times", or the name of a field
    choices: Sequence[str] = ()

    @property
    def without_flags(self) -> str:
        """For a page, where a form takes the answer."""
        return " ".join(sentence for sentence in re.split(r"(?<=\.) (?=[A-Z])", self.text) if " --" not in sentence)


class ChooseSheet(Refusal):
    """The file holds several tables. Open it again with one of `choices` as the sheet."""

    def __init__(self, name: str, choices: Sequence[str]) -> None:
        listed = ", ".join(f'"{choice}"' for choice in choices[:20])
        super().__init__(f"{name} holds these tables: {listed}. Choose one with --sheet NAME.")
        self.choices = list(choices)


@dataclass
class Layout:
    kind: str
    header: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)
    crs: str | None = None
    crs_from_file: bool = False
    where: dict[str, list[str]] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # values whose rows are skipped, such as railways
    date_order: str | None = None
    times: str | None = None
    keep: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def ask(self, option: str, text: str, choices: Sequence[str] = ()) -> None:
        self.questions.append(Question(text, option, list(choices)))

    def to_json(self) -> dict[str, Any]:
        """Plain lists and dictionaries, ready for a JSON column."""
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "questions": [Question(**question) for question in saved["questions"]]})

    def as_hints(self) -> Hints:
        """The choices to repeat on the source's next file. A GIS file goes on speaking for its own CRS."""
        crs = None if self.crs_from_file else self.crs
        # A source that changed from no id to an id would have every record twice.
        columns = {"id": [], **self.columns} if self.kind in RECORD_KINDS else dict(self.columns)
        return Hints(columns, crs, dict(self.where), self.date_order, self.times, self.keep, self.missing)


def header_changes(saved: Sequence[str], header: Sequence[str]) -> list[str]:
    """Sentences that say how a file's columns differ from the saved ones. Order, case and punctuation do not count."""
    old, new = ({squash(name): name for name in names} for names in (saved, header))
    return [f'The column "{name}" is gone.' for key, name in old.items() if key not in new] + [
        f'The column "{name}" is new.' for key, name in new.items() if key not in old
    ]


def squash(name: str) -> str:
    """A column's name as it is compared: "Report_Date", "REPORT DATE" and "reportDate" are the same."""
    return "".join(filter(str.isalnum, name.lower().replace("#", "no"))) or name
