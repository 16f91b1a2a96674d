"""Address text to place. Pure Python: no Django, no database, no files. Coordinates are local metres."""

from geocoding.gazetteer import Gazetteer, home_towns
from geocoding.geobase import Geobase
from geocoding.results import Candidate, Match, Precision

__all__ = ["Candidate", "Gazetteer", "Geobase", "Match", "Precision", "home_towns"]
