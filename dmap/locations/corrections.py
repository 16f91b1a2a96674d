"""What people's rulings mean: which texts each one covers, and where it puts them."""

import re
from math import dist

from dmap.agency.projection import Projection
from dmap.locations.models import Correction
from geocoding import Candidate, Gazetteer, Match, Precision
from geocoding.choosing import written_key
from geocoding.names import clean, place_name
from geocoding.parsing import Reading, read
from geocoding.towns import Towns

CORRECTED, NOT_A_PLACE = "corrected", "not_a_place"  # as a match's method
SAME_SPOT_M = 100  # half the least distance between two places that the geocoder tells apart
Kind = Correction.Kind
_HELD = ("text", "id", "kind", "target", "lon", "lat", "who")
_FIRST_WORD = re.compile(r"[^\W_]+")


def tidy(text: str) -> str:
    return " ".join(text.upper().split())


def holding(kind: str | None = None) -> dict[str, Correction]:
    """The latest ruling that stands on each address text or, given a kind of `ON_NAMES`, on each name. Oldest first."""
    standing = Correction.objects.filter(undone=None).order_by("-id")
    latest: dict[str, Correction] = {}
    for correction in standing.filter(kind=kind) if kind else standing.exclude(kind__in=Correction.ON_NAMES):
        latest.setdefault(correction.text, correction)
    return dict(reversed(latest.items()))


class Rulings:
    """The corrections that hold now, read against one gazetteer."""

    def __init__(self, gazetteer: Gazetteer, local: Projection) -> None:
        self._gazetteer, self._local, self.towns = gazetteer, local, Towns(gazetteer.towns)
        # Kept by first word, and read only when a text begins so: there may be thousands, and most texts have none.
        self._rows: dict[str, list[tuple]] = {}
        self._by_form: dict[str, dict[str, Correction]] = {}
        standing = Correction.objects.filter(undone=None).exclude(kind__in=Correction.ON_NAMES)
        rows = list(standing.order_by("id").values_list(*_HELD))
        self.ids = tuple(row[1] for row in rows)
        for row in rows:
            self._rows.setdefault(_first_word(row[0]), []).append(row)

    def reading(self, text: str) -> Reading:
        return read(text, self.towns.names)

    def forms(self, text: str) -> tuple[str, ...]:
        """The texts whose rulings cover this one, closest first: its own, then its building's if it names a unit.

        Case, punctuation and this town's name make no difference. Another town's name, or a ZIP code, does.
        """
        forms = self._forms(text)
        # A form is shown, saved and read again, so one that would then read otherwise is of no use.
        return forms if forms[0] == text or self._forms(forms[0]) == forms else (tidy(text),)

    def _forms(self, text: str) -> tuple[str, ...]:
        reading = self.reading(text)
        body, suffix, whole = reading.body, reading.suffix, reading.where.whole
        if not body or suffix.body or "(" in text:  # the parser drops words that may be all that tells it from others
            return (tidy(text),)
        is_home = self.towns.names and not self.towns.is_elsewhere(suffix.town, suffix.state, bool(suffix.zip))
        tail = " ".join(filter(None, (suffix.zip,) if is_home else (suffix.town, suffix.state, suffix.zip)))
        tail = tail and f", {tail}"
        unit = " ".join(filter(None, (reading.where.unit, suffix.unit)))
        if unit and reading.number and whole and whole in body:
            building = body[: body.index(whole) + len(whole)]
            wider = (
                self._forms(building + tail) if reading.where.unit else (building + tail,)
            )  # REAR UPPER is two units
            return f"{building} #{unit}{tail}", *wider
        return (body + (suffix.unit and f", {suffix.unit}") + tail,)

    def on(self, text: str) -> Correction | None:
        if not self._rows or (word := _first_word(text)) not in self._rows:
            return None
        if word not in self._by_form:
            made = (Correction(**dict(zip(_HELD, row, strict=True))) for row in self._rows[word])
            # A text's form changes if its suffix is later learnt to mean this town.
            self._by_form[word] = {form: one for one in made for form in (one.text, self.forms(one.text)[0])}
        return next(filter(None, map(self._by_form[word].get, self.forms(text))), None)

    def applied(self, text: str, found: Match) -> Match:
        """The geocoder's match for a text, or what a person has put in its place."""
        correction = self.on(text)
        if correction is None:
            return found
        by = f"by {correction.who}"
        if correction.lon is None or correction.lat is None:
            return Match(None, None, NOT_A_PLACE, Precision.none, f"Marked as not a place {by}.")
        (x,), (y,) = self._local.to_metres([correction.lon], [correction.lat])
        label = correction.target or correction.text
        if correction.kind == Kind.PLACE:
            key = f"PLACE {place_name(clean(label))}"
            return Match(x, y, CORRECTED, Precision.place, f"Named as a place {by}.", key, found.unit, "", label)
        target = self._gazetteer.geocode(label)
        if correction.kind != Kind.PIN and (one := _meant(correction, target, (x, y))):
            reason = f"Matched to {one.label} {by}."
            return Match(one.x, one.y, CORRECTED, one.precision, reason, one.key, found.unit, one.parcel, one.label)
        # A pin, or an accepted address that the geobase has since lost. It joins the history of the address as it is
        # written, and never that of the geocoder's guess.
        reading = self.reading(label)
        key = (target.key if target.x is None else written_key(reading)) or f"PIN {label}"
        reason = f"Pinned {by}." if correction.kind == Kind.PIN else f"Matched to {label} {by}."
        return Match(x, y, CORRECTED, _as_written(reading), reason, key, found.unit, "", label)


def options(found: Match) -> list[Candidate]:
    """The match's own point, if it has one, and then its candidates."""
    if found.x is None or found.y is None:
        return list(found.candidates)
    return [Candidate(found.label, found.key, found.x, found.y, found.precision, found.parcel), *found.candidates]


def _meant(correction: Correction, target: Match, point: tuple[float, float]) -> Candidate | None:
    """An address that is one of a kind is followed wherever the geobase moves it. One of several must stay close."""
    named = [one for one in options(target) if one.label == correction.target]
    if correction.kind == Kind.SAME_AS and target.label == correction.target and len(named) == 1:
        return named[0]
    near = [one for one in named if dist((one.x, one.y), point) <= SAME_SPOT_M]
    return min(near, key=lambda one: dist((one.x, one.y), point), default=None)


def _as_written(reading: Reading) -> Precision:
    """A pin cannot make a hundred block or a corner into a house."""
    if reading.number:
        return Precision.block if reading.number.is_block else Precision.address
    return Precision.intersection if reading.where.crosses else Precision.place


def _first_word(text: str) -> str:
    found = _FIRST_WORD.search(clean(text))
    return found[0] if found else ""
