"""Which suffixes mean this town."""

from collections.abc import Iterable

from rapidfuzz.distance import OSA

from geocoding.names import clean, place_name
from geocoding.words import STATES


class Towns:
    def __init__(self, names: Iterable[str]) -> None:
        self.given = tuple(dict.fromkeys(names))
        written = [part.strip() for name in self.given for part in clean(name).split(",")]
        self.states = frozenset(STATES[name] for name in written if len(name) == 2 and name in STATES)
        self.names = tuple(name for name in written if name and name not in self.states)
        self._compared = frozenset(map(place_name, self.names))

    def is_elsewhere(self, town: str, state: str, has_zip: bool) -> bool:
        """False too when nothing is known to compare with."""
        if state and self.states and state not in self.states:
            return True
        if not town:
            return bool(state and self.names and not self.states and not has_zip)
        if town in self.names or not self.names:
            return False
        town = place_name(town.removeprefix("CITY OF "))
        return not any(town == home or _is_start_of(town, home) or _is_slip_of(town, home) for home in self._compared)


def _is_start_of(town: str, home: str) -> bool:
    return len(town) >= 4 and home.startswith(town)


def _is_slip_of(town: str, home: str) -> bool:
    return len(home) >= 7 and town[:1] == home[0] and OSA.distance(town, home) == 1
