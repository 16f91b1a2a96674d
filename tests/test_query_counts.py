"""No page sends queries for each row. A loop over rows shows as one statement sent again with other values."""

import re
from collections import Counter

from django.core.cache import cache
from django.db.models import Count

from dmap.accounts import audit, inbox
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance, User
from dmap.geobase.models import Property
from dmap.jobs.models import Run
from dmap.locations.models import Correction, Location
from dmap.lookup.models import Watch
from dmap.maps.models import SavedView
from dmap.records.models import Batch, Person, Record
from tests.benchmarks.counted import statements

LISTS = (
    *("/map/", "/runs/", "/studies/", "/reports/", "/inbox/", "/data/", "/data/imports/", "/geocoding/"),
    *("/geocoding/corrections/", "/geocoding/batch/", "/accounts/", "/audit/"),
)
MORE = 12


def sent_for(client, path, query=None, is_cached=True):
    """The statements of a request, without their values. An earlier one has filled what the process keeps."""
    client.get(path, query)
    if not is_cached:
        cache.clear()
    with statements() as sent:
        assert client.get(path, query).status_code == 200, path
    return Counter(re.sub(r"(%s, )+|LIMIT \d+", "", str(sql)) for sql in sent)


def add_rows(user, numbers):
    addresses = Location.objects.filter(method="exact").order_by("id").values_list("address", "key")
    for number in numbers:
        other, (address, key) = User.objects.create(username=f"user{number}"), addresses[number]
        audit.log(Actor(other.username, "", Clearance(), other), "search", text=address)
        inbox.send(user, f"Message {number}", "/inbox/", Clearance())
        SavedView.objects.create(owner=other, name=f"View {number}", query="last=7d", shared=True)
        Watch.objects.create(user=user, key=key, label=address, seen_through=0)
        Correction.objects.create(text=address, kind="not_a_place", who=other.username, applied=True)
        for kind, parameters in (("study", {"study": "hotspots", "set": {}}), ("geocode", {}), ("import", {})):
            run = Run.objects.create(kind=kind, user=user, status="failed", parameters=parameters, seed=1)
        Batch.objects.create(kind="calls", source_name="Dispatch", file_name="a.csv", size=1, run=run)


def test_lists_send_as_many_queries_with_many_rows_as_with_few(demo, client_as):
    admin = client_as("admin", sees_persons=True, sees_restricted=True)
    add_rows(admin.user, range(1))
    few = {path: sent_for(admin, path) for path in LISTS}
    add_rows(admin.user, range(1, 1 + MORE))
    assert {path: more for path in LISTS if (more := sent_for(admin, path) - few[path])} == {}


def test_pages_of_records_repeat_no_query_for_each(demo, client_as):
    """Each of these shows a dozen rows or more, so a loop over them would pass any small bound."""
    officer = client_as("officer", sees_persons=True)

    def commonest(rows, column):
        return rows.exclude(**{column: ""}).values_list(column).annotate(n=Count("*")).order_by("-n")[0][0]

    busiest = {"key": commonest(Record.objects, "location__key")}
    view = {"box": "-180,-80,180,80", "zoom": "4", "last": "1y", "records": "calls"}
    pages = [
        *(("/address/", busiest | {"tab": tab}) for tab in ("history", "property", "persons")),
        ("/address/", busiest | {"tab": "nearby", "radius": "900m", "days": "365"}),
        ("/address/", {"key": commonest(Person.objects, "location__key"), "tab": "persons"}),
        ("/owner/", {"name": commonest(Property.objects.exclude(owner=None), "owner")}),
        ("/map/records", view | {"rows": 1}),
        *(("/map/table", view | {"show": show}) for show in ("repeats", "areas")),
    ]
    for path, query in pages:
        repeated = sent_for(officer, path, query, is_cached=False).items()
        assert not [sql for sql, times in repeated if times > 4 and "advisory" not in sql], (path, query)
