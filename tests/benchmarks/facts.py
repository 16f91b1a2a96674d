"""What a benchmark needs to know of a city, or to have done in it. `visiting.within` runs these in its site."""

import random
import time
from datetime import datetime

import polars as pl
from django.core.cache import cache
from django.db.models import Count, Max, Min
from django.test import Client
from django.utils import timezone

from dmap import bulk
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, User
from dmap.agency.models import Agency
from dmap.api import tokens
from dmap.api.scopes import SCOPES
from dmap.geobase.models import Address, Area, Jurisdiction, Layer
from dmap.jobs.models import Run
from dmap.locations.models import Location
from dmap.lookup import history
from dmap.lookup.scopes import Scope
from dmap.outputs import tiles
from dmap.records import ahead, categories, coverage
from dmap.records.models import Person, Record
from dmap.records.selection import Selection
from dmap.studies import declared
from tests.benchmarks.counted import statements
from tests.signing_in import session_cookie, sign_in_client

SAMPLE = 4000


def cookies(accounts):
    """A session for each (name, role, whether it holds both clearances)."""
    sessions = []
    for name, role, is_cleared in accounts:
        held = {"role": role, "sees_persons": is_cleared, "sees_restricted": is_cleared}
        sessions.append(session_cookie(User.objects.update_or_create(username=name, defaults=held)[0]))
    return sessions


def token(name):
    """The secret of a new token that may do all that the account may."""
    user = User.objects.get(username=name)
    user.tokens.update(revoked=timezone.now())
    given = {"name": "timed", "scopes": list(SCOPES), "grants": ["persons", "restricted"], "days": 1}
    form = tokens.TokenForm(given | {"per_minute": tokens.MOST_PER_MINUTE}, user)
    assert form.is_valid(), form.errors
    return tokens.make(form, Actor.system())[1]


def city():
    kinds = {}
    for kind in ("calls", "incidents"):
        covered = coverage.of(Selection(kind))
        if covered.through:
            groups, names = categories.choices(Clearance(restricted=True), Selection(kind).sources())
            kinds[kind] = [str(covered.first), str(covered.through), groups + names]
    areas = Area.objects.filter(share_inside__gt=0.9).order_by("id").values_list("layer__name", "name")
    return {
        "kinds": kinds,
        "records": Record.objects.count(),
        "bounds": Jurisdiction.bounds(),
        "areas": [":".join(one) for one in areas],
        "layers": list(Layer.objects.filter(kind="areas").values_list("name", flat=True)),
        "tiles": tiles.Edition.of(Agency.current()).name,
        "addresses": _drawn(Address.objects, "address"),
        "called": _drawn(Record.objects, "location__key"),
        "points": list(zip(*(_drawn(Record.objects, f"location__{axis}") for axis in ("lon", "lat")), strict=True)),
        "cases": _drawn(Record.objects.visible_to(Clearance()), "case_number"),
        "names": _drawn(Person.objects, "name"),
    }


def _drawn(rows, column):
    first, last = rows.model.objects.aggregate(first=Min("id", default=0), last=Max("id", default=0)).values()
    ids = random.Random(1).choices(range(first, last + 1), k=SAMPLE)
    values = [value for value in rows.filter(id__in=ids).order_by("id").values_list(column, flat=True) if value]
    return random.Random(1).sample(values, len(values))


def busiest():
    """The address with the most records, how many it has, and the seconds that it takes to read them."""
    counts = Record.objects.exclude(location__key="").values_list("location__key").annotate(n=Count("*"))
    key, records = counts.order_by("-n")[0]
    began = time.perf_counter()
    history.leading_records(Scope(key=key), Clearance(), Agency.current(), "main")
    return key, records, time.perf_counter() - began


def read_ahead():
    """At once, and in its place, what a worker does after an import. Gives its seconds."""
    forget()
    began = time.perf_counter()
    for is_settled in (False, True):
        ahead.read(Agency.current(), is_settled=is_settled)
    return time.perf_counter() - began


def queries(name, secret, pairs):
    """For each pair of paths, the SQL statements of a request for the second, once the first has been asked for."""
    client, counts = Client(SERVER_NAME="localhost", raise_request_exception=False), []
    sign_in_client(client, User.objects.get(username=name))
    for pair in pairs:
        for path in pair:
            with statements() as sent:
                client.get(path, headers={"Authorization": f"Bearer {secret}"} if path.startswith("/api/") else {})
        counts.append(len(sent))
    return counts


def compile_loops():
    """What a worker does at its first start, which should not be timed with everything else."""
    for study in declared.STUDIES.values():
        if study.warm:
            study.warm()


def forget():
    """Empty the cache, and keep the worker from filling it again."""
    cache.clear()
    cache.set_many({ahead.claim(Agency.current(), is_settled): "done" for is_settled in (False, True)}, None)


def extract(kind, rows, path):
    """A file of the latest records as a source would write them, less their ids. A fifth of its texts are new."""
    latest = Record.objects.filter(kind=kind, weight__gt=0).order_by("-local_date")[:rows]
    stored = bulk.read(
        latest.values_list("start", "codeset", "location"),
        {"start": bulk.INSTANT, "codeset": pl.Int32, "location": pl.Int32},
    )
    texts = Location.objects.filter(id__in=latest.values("location")).values_list("id", "address")
    stored = stored.join(bulk.read(texts, {"location": pl.Int32, "address": pl.String}), on="location")
    codes = {id_: "".join(one.codes[:1]) for id_, one in categories.describe(stored["codeset"].unique()).items()}
    stored.select(
        start=pl.col("start").dt.convert_time_zone(Agency.current().timezone).dt.strftime("%Y-%m-%d %H:%M:%S"),
        category=pl.col("codeset").replace_strict(codes, return_dtype=pl.String),
        address=pl.col("address")
        + pl.when(pl.int_range(pl.len()) % 5 == 0).then(pl.lit(" APT @")).otherwise(pl.lit("")),
    ).write_csv(path)


def runs(since):
    """Kind, status, and the seconds since 1970 at which each run began and ended."""
    begun = Run.objects.filter(started__gte=datetime.fromtimestamp(since).astimezone())
    return [
        (run.kind, run.status, run.started.timestamp(), run.finished.timestamp() if run.finished else time.time())
        for run in begun
    ]
