"""Making and undoing rulings. One is saved at once, and reaches the stored locations as soon as they are free."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import dist

import polars as pl
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from dmap import bulk
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.agency import revisions
from dmap.errors import Refusal
from dmap.geobase.models import Jurisdiction
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.locations import corrections, gazetteer
from dmap.locations.corrections import SAME_SPOT_M, Rulings, tidy
from dmap.locations.matching import Matcher
from dmap.locations.models import Correction, Location
from dmap.locations.store import geocode_again, with_ids
from dmap.review import texts
from geocoding import Gazetteer, Precision
from geocoding.names import clean, place_name, street_name
from geocoding.parsing import is_no_place, read

JOB = "corrections"
MOST_AT_ONCE = 20  # a longer backlog is left to a worker
MARGIN_DEGREES = 1  # around the jurisdiction; a pin beyond it is a slip
Kind = Correction.Kind
Point = tuple[float, float]  # longitude, latitude


@dataclass(frozen=True)
class Outcome:
    correction: Correction
    run: Run | None  # that will apply it, if it could not be applied at once


def accept(actor: Actor, text: str, label: str, point: Point) -> Outcome:
    """The text means this candidate, which the geocoder or a search offered."""
    matcher = Matcher()
    found, (x,), (y,) = matcher.gazetteer.geocode(label), *matcher.local.to_metres(*zip(point))
    named = [one for one in corrections.options(found) if one.label == label]
    is_only = found.label == label and len(named) == 1 and dist((named[0].x, named[0].y), (x, y)) <= SAME_SPOT_M
    return _rule(actor, _form(matcher, text), Kind.SAME_AS if is_only else Kind.ONE_OF, label, point)


def pin(actor: Actor, text: str, point: Point) -> Outcome:
    return _rule(actor, _form(Matcher(), text), Kind.PIN, "", point)


def name_place(actor: Actor, text: str, name: str, point: Point) -> Outcome:
    matcher, name = Matcher(), clean(name)
    form, reading = _form(matcher, text), matcher.rulings.reading(name)
    if len(place_name(name)) < 2 or is_no_place(reading) or "," in name:
        raise Refusal(f'"{name}" cannot be the name of a place. Give a name without commas, such as CITY HALL.')
    found = matcher.gazetteer.geocode(name)
    is_taken = found.x is not None or any(one.precision == Precision.place for one in found.candidates)
    named = {place_name(one.target): on for on, one in corrections.holding().items() if one.kind == Kind.PLACE}
    if named.get(place_name(name)) != form and (is_taken or place_name(name) in named):
        raise Refusal(f"{name} is already a known place. Search for it and accept it, or give another name.")
    return _rule(actor, form, Kind.PLACE, name, point)


def not_a_place(actor: Actor, text: str) -> Outcome:
    return _rule(actor, _form(Matcher(), text), Kind.NOT_A_PLACE, "", None)


def add_alias(actor: Actor, alias: str, street: str) -> Outcome:
    matcher, alias, street = Matcher(), clean(alias), clean(street)
    written, meant = street_name(alias), street_name(street)
    reading = matcher.rulings.reading(alias)
    if not written.name or reading.number or reading.where.crosses or "," in alias or written == meant:
        raise Refusal(f'"{alias}" cannot be another name for {street}. Give a street name alone, with no number.')
    known = (street_name(name) for name in streets_like(matcher.gazetteer, street))
    if not any(all(part in ("", whole) for part, whole in zip(meant, name, strict=True)) for name in known):
        raise Refusal(f'The geobase has no street called "{street}". Choose one of those offered as you type.')
    return _rule(actor, alias, Kind.ALIAS, street, None)


def in_this_town(actor: Actor, text: str) -> Outcome:
    """The text's ending is a neighbourhood, a business or another name for this town, wherever it is written."""
    if not (name := foreign_ending(Matcher(), text)):
        raise Refusal(f'"{tidy(text)}" does not end in a name that was taken for another town.')
    return _rule(actor, name, Kind.TOWN, "", None)


def foreign_ending(matcher: Matcher, text: str) -> str:
    suffix = matcher.rulings.reading(text).suffix
    if not matcher.rulings.towns.names and suffix.town:
        return suffix.town
    if matcher.gazetteer.geocode(text).method != "out_of_town":
        return ""
    is_known = suffix.town in matcher.rulings.towns.names
    return suffix.state if is_known else suffix.town or suffix.state or suffix.quadrant


def streets_like(known: Gazetteer, typed: str) -> list[str]:
    found = (read(one.label) for one in known.suggest(typed, 30) if one.precision != Precision.place)
    return list(dict.fromkeys(reading.where.whole for reading in found if reading.number))


def undo(actor: Actor, correction: Correction) -> Outcome:
    """The ruling before it on the same text, if there is one, holds again."""
    with transaction.atomic():
        standing = Correction.objects.filter(id=correction.id, undone=None)
        if not standing.update(undone=timezone.now(), applied=False):
            raise Refusal("That ruling has already been undone.")
        audit.log(actor, "undo correction", f"correction {correction.id}", text=described(correction))
        return Outcome(correction, apply_soon(actor))


def described(correction: Correction) -> str:
    point = "" if correction.lon is None else f"({correction.lon:.5f}, {correction.lat:.5f})"
    parts = (f"{correction.text}:", correction.get_kind_display().lower(), correction.target, point)
    return " ".join(filter(None, parts))


def covered_by(rulings: Rulings, text: str) -> QuerySet[Location]:
    """The stored locations that a ruling on this text speaks for, unless they have a closer one."""
    return with_ids(pl.Series(covered_by_each(rulings, {text})[text], dtype=pl.Int32))


def covered_by_each(rulings: Rulings, ruled: set[str]) -> dict[str, list[int]]:
    """For each text, the ids of those locations."""
    # Units and towns are written in many ways, and come after the part that all the texts share.
    stems = [text if "(" in text else rulings.forms(text)[-1].partition(",")[0] for text in ruled]
    near = bulk.read(texts.beginning_with(*stems).values_list("id", "address"), {"id": pl.Int32, "address": pl.String})
    by_form: dict[str, set[int]] = defaultdict(set)
    for address, ids in near.group_by("address").agg("id").iter_rows():
        for form in rulings.forms(address):
            by_form[form].update(ids)
    return {text: sorted(by_form[text] | by_form[rulings.forms(text)[0]]) for text in ruled}


def apply_soon(actor: Actor) -> Run | None:
    """Apply the waiting rulings now if that is quick and nothing else is writing. Otherwise give the run that will."""
    waiting = list(Correction.objects.filter(applied=False)[: MOST_AT_ONCE + 1])
    if len(waiting) <= MOST_AT_ONCE and not _changes_gazetteer(waiting):
        with suppress(revisions.Busy), revisions.writing(_never_wait):
            _apply(waiting)
            return None
    # Locked, so that a worker cannot start it before this ruling is there for it to see.
    queued = Run.objects.select_for_update().filter(kind=JOB, status=Run.Status.QUEUED, cancel_asked=False).first()
    return queued or runner.submit(JOB, "Apply geocoding corrections", actor, {})


def apply_waiting(progress: Callable[[float], None]) -> int:
    """Callers hold `revisions.writing`. Returns how many rulings were applied."""
    waiting = list(Correction.objects.filter(applied=False))
    if _changes_gazetteer(waiting):
        revisions.raise_geobase()
        gazetteer.current()  # built and saved here, so that no page has to wait for it
        # A door on a street exactly as written owes nothing to an alias or a place.
        has_town = any(one.kind == Kind.TOWN for one in waiting)
        geocode_again(Location.objects.all() if has_town else Location.objects.exclude(method="exact"), progress)
    _apply(waiting)
    return len(waiting)


def _apply(waiting: list[Correction]) -> None:
    rulings = Matcher().rulings
    ruled = {one.text for one in waiting if one.kind not in Correction.ON_NAMES}
    ids = [id_ for text in ruled for id_ in covered_by(rulings, text).values_list("id", flat=True)]
    if ids:
        geocode_again(with_ids(pl.Series(ids)))
    elif waiting:
        revisions.raise_data()  # a search for the text has a new answer
    for one in waiting:  # one that was undone meanwhile goes on waiting
        Correction.objects.filter(id=one.id, undone=one.undone).update(applied=True)


def _changes_gazetteer(waiting: list[Correction]) -> bool:
    """A ruling of any kind may cover up, or uncover, a named place on the same text."""
    places = Q(kind=Kind.PLACE, text__in=[one.text for one in waiting])
    return any(one.kind in Correction.ON_NAMES for one in waiting) or Correction.objects.filter(places).exists()


def _never_wait(waited_s: float) -> None:
    raise revisions.Busy


def _form(matcher: Matcher, text: str) -> str:
    if not texts.squashed(pl.Series([text]))[0]:
        raise Refusal(f'"{tidy(text)}" has no letters or digits, so it cannot be corrected. Mend it in its source.')
    return matcher.rulings.forms(text)[0]


@transaction.atomic
def _rule(actor: Actor, text: str, kind: str, target: str, point: Point | None) -> Outcome:
    lon, lat = point or (None, None)
    if point and (bounds := Jurisdiction.bounds()):
        west, south, east, north = bounds
        if max(west - point[0], point[0] - east, south - point[1], point[1] - north) > MARGIN_DEGREES:
            raise Refusal(f"The point {lon:.5f}, {lat:.5f} is far outside the jurisdiction. Move the pin.")
    correction = Correction.objects.create(text=text, kind=kind, target=target, lon=lon, lat=lat, who=actor.name)
    audit.log(actor, "correct address", f"correction {correction.id}", text=described(correction))
    return Outcome(correction, apply_soon(actor))
