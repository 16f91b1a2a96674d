"""The kinds of event that happen in the city: how often, when, where, and what paperwork each leaves."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Ground = Literal["homes", "shops", "bars", "streets", "station", "nuisance bar", "hot spot", "warning", "market"]


def _week(peaks: dict[float, float], floor: float, weekend: float = 1.0) -> NDArray:
    """Shares of the 168 hours from Monday 00:00. Peaks are hour: height; the weekend is Friday to Sunday at 18:00."""
    hour = np.arange(168) + 0.5
    level = floor + np.exp(2.5 * (np.cos((hour[:, None] - list(peaks)) * np.pi / 12) - 1)) @ list(peaks.values())
    level = level * np.where((hour > 114) & (hour < 162), weekend, 1)
    return level / level.sum()


HOURS = {
    "day": _week({14: 1}, 0.12),
    "evening": _week({12: 0.5, 19.5: 1}, 0.15, 1.2),
    "night": _week({23.5: 1}, 0.1, 1.8),
    "small hours": _week({1.5: 1}, 0.15, 1.2),
    "rush": _week({8: 0.7, 17: 1}, 0.08, 0.75),
    "office": _week({10: 1, 15: 0.8}, 0.1, 0.5),
    "break-in": _week({13: 1, 2: 0.45}, 0.06, 0.8),
}


@dataclass(frozen=True)
class Kind:
    call: str
    weight: float  # how common, relative to the other kinds
    ground: Ground
    hours: str
    offense: str | None = None
    reported: float = 0.0  # the share that get an offence report
    initiator: Literal["citizen", "officer", "administrative"] = "citizen"
    summer: float = 0.15  # the rate is 1 + summer in mid July and 1 - summer in mid January
    window_h: float = 0.0  # the mean time for which nobody can say when it happened
    second_offense: str | None = None
    arrested: float = 0.08
    armed: float = 0.0
    victim: bool = True
    near_repeats: float = 0.0  # the share that are followed by another nearby


def _officer(call: str, weight: float, ground: Ground, hours: str, **more: Any) -> Kind:
    return Kind(call, weight, ground, hours, initiator="officer", victim=False, arrested=0.85, summer=0.05, **more)


DRUGS, WEAPONS, DAMAGE = "Drug Possession", "Weapon Law Violation", "Vandalism"
# fmt: off
KINDS = (
    Kind("Burglary", 4, "homes", "break-in", "Burglary", 0.95, summer=0.25, window_h=9, second_offense=DAMAGE,
         near_repeats=0.25),
    Kind("Stolen Vehicle", 2.2, "streets", "small hours", "Motor Vehicle Theft", 0.95, summer=-0.2, window_h=8),
    Kind("Theft From Vehicle", 2.5, "streets", "small hours", "Theft From Motor Vehicle", 0.9, window_h=6,
         second_offense=DAMAGE, arrested=0.03),
    Kind("Theft", 3.5, "streets", "day", "Larceny Theft", 0.85),
    Kind("Shoplifting", 2.2, "shops", "day", "Shoplifting", 0.85, summer=-0.1, arrested=0.35, victim=False),
    Kind("Property Damage", 3, "homes", "evening", DAMAGE, 0.85, summer=0.2),
    Kind("Fraud", 1, "homes", "office", "Fraud", 0.9, summer=0, arrested=0.03),
    Kind("Assault", 2.5, "streets", "evening", "Simple Assault", 0.8, summer=0.3, arrested=0.3),
    Kind("Domestic Dispute", 4, "homes", "evening", "Domestic Assault", 0.4, second_offense=DAMAGE, arrested=0.45),
    Kind("Assault With Weapon", 1, "homes", "night", "Aggravated Assault", 0.95, summer=0.35, second_offense=WEAPONS,
         arrested=0.35, armed=1),
    Kind("Robbery", 0.7, "shops", "night", "Robbery", 0.95, second_offense="Aggravated Assault", arrested=0.2,
         armed=0.6),
    Kind("Shooting", 0.025, "homes", "night", "Homicide", 1, second_offense=WEAPONS, arrested=0.6, armed=1),
    Kind("Sexual Assault", 0.3, "homes", "night", "Sexual Assault", 0.95, arrested=0.2),
    Kind("Fight", 1.5, "bars", "night", "Simple Assault", 0.4, second_offense="Disorderly Conduct", arrested=0.4),
    Kind("Fight", 0.4, "nuisance bar", "night", "Simple Assault", 0.4, second_offense="Disorderly Conduct",
         arrested=0.4, armed=0.15),
    Kind("Noise Complaint", 0.4, "nuisance bar", "night"),
    Kind("Noise Complaint", 4.5, "homes", "night", summer=0.45),
    Kind("Disturbance", 6, "streets", "evening", "Disorderly Conduct", 0.1, summer=0.3, arrested=0.6, victim=False),
    Kind("Shots Fired", 1.2, "homes", "night", WEAPONS, 0.2, summer=0.3, arrested=0.25, armed=1, victim=False),
    Kind("Suspicious Person", 6, "homes", "evening"),
    Kind("Alarm", 4.5, "shops", "small hours", summer=0),
    Kind("Welfare Check", 5, "homes", "day", summer=0),
    Kind("Traffic Accident", 5, "streets", "rush", summer=-0.2),
    Kind("Parking Complaint", 3, "streets", "day", summer=0),
    Kind("Robbery", 0.6, "hot spot", "night", "Robbery", 0.95, arrested=0.2, armed=0.6),
    Kind("Assault With Weapon", 0.4, "hot spot", "night", "Aggravated Assault", 0.95, arrested=0.3, armed=1),
    Kind("Shots Fired", 0.8, "warning", "night"),
    Kind("Drug Dealing", 1.2, "market", "evening", "Drug Sale", 0.7, summer=0, second_offense=DRUGS, arrested=0.6,
         victim=False),
    Kind("Drug Dealing", 1.2, "homes", "evening", "Drug Sale", 0.5, summer=0, arrested=0.6, victim=False),
    _officer("Traffic Stop", 12, "streets", "evening", offense=DRUGS, reported=0.04),
    _officer("Subject Stop", 3, "streets", "night", offense=DRUGS, reported=0.1, second_offense=WEAPONS),
    _officer("Business Check", 5, "shops", "small hours"),
    _officer("Tavern Check", 1, "bars", "night"),
    _officer("Tavern Check", 0.25, "nuisance bar", "night"),
    Kind("Report Writing", 2.5, "station", "office", initiator="administrative", summer=0),
    Kind("Prisoner Transport", 1, "station", "evening", initiator="administrative", summer=0),
    Kind("Vehicle Maintenance", 0.7, "station", "office", initiator="administrative", summer=0),
    Kind("Theft", 0.3, "station", "day", "Larceny Theft", 1),
)
# fmt: on
SEX_OFFENSES = ("Sexual Assault",)


def trait(name: str) -> NDArray:
    """One field of every kind, to be indexed by kind."""
    return np.array([getattr(kind, name) for kind in KINDS])


def season(summer: NDArray | float, day: NDArray) -> NDArray:
    """The factor on a kind's rate on each day, counted from 1970."""
    return 1 + summer * np.cos(2 * np.pi * (day - 196) / 365.2425)
