"""The ways to draw a Selection. Pins and density stand alone; the others count by some unit, through `units`."""

from dataclasses import dataclass

from dmap.outputs.maps import Map

MOST_BYTES = 380_000  # of marks in one answer


@dataclass(frozen=True)
class Drawn:
    panels: list[Map]  # one for each period, or one for the change
    notes: list[list[str]]  # for each period: what was left out, and why
    method: list[str]  # sentences that hold for all periods
    follows_view: bool  # another window would give other marks
