"""What the geocoder answers. Named tuples, because one is made for every string and they are cheap to make."""

from enum import StrEnum
from typing import NamedTuple


class Precision(StrEnum):
    address = "address"
    place = "place"
    intersection = "intersection"
    interpolated = "interpolated"
    block = "block"
    none = "none"


class Candidate(NamedTuple):
    label: str
    key: str
    x: float
    y: float
    precision: Precision
    parcel: str = ""


class Match(NamedTuple):
    """Where a string is and why, or why it is nowhere.

    `key` joins address history. `candidates` are the runners-up or, when the method is "ambiguous", the equal options.
    `doubtful` marks a point that a person should review.
    """

    x: float | None
    y: float | None
    method: str
    precision: Precision
    reason: str
    key: str = ""
    unit: str = ""
    parcel: str = ""
    label: str = ""
    doubtful: bool = False
    candidates: tuple[Candidate, ...] = ()


class Spot(NamedTuple):
    """One way to place a string, before it is weighed against the others."""

    label: str
    key: str
    x: float
    y: float
    precision: Precision
    parcel: str
    zip: str  # a corner may have two, with a space between
    method: str
    reason: str = ""
    doubtful: bool = False

    @property
    def point(self) -> tuple[float, float]:
        return self.x, self.y

    def with_reason(self, reason: str, doubtful: bool = False) -> "Spot":
        return self._replace(reason=f"{self.reason} {reason}".strip(), doubtful=self.doubtful or doubtful)

    def candidate(self) -> Candidate:
        return Candidate(self.label, self.key, self.x, self.y, self.precision, self.parcel)


def unlocated(method: str, reason: str, key: str = "", unit: str = "", candidates: tuple[Candidate, ...] = ()) -> Match:
    return Match(None, None, method, Precision.none, reason, key, unit, candidates=candidates)
