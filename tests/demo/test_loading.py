"""The demo after the real importer and geocoder, against the truth that the generator planted."""

import numpy as np
import polars as pl

from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.geobase.models import Place, Property
from dmap.records.models import Batch, Person, Record


def test_every_call_is_stored_and_nearly_all_lie_where_they_were_planted(demo):
    rows = Record.objects.filter(kind="calls").values_list("key", "start", "location__lon", "location__lat")
    stored = pl.DataFrame(list(rows), ["id", "start", "found_lon", "found_lat"], orient="row")
    truth = demo.truth.records("calls")
    assert sorted(stored["id"]) == sorted(truth["id"])
    known = truth.join(stored, on="id").filter(pl.col("form") != "unknown")
    local = projection.local()
    off_m = np.hypot(
        *np.subtract(
            local.to_metres(known["lon"], known["lat"]), local.to_metres(known["found_lon"], known["found_lat"])
        )
    )
    assert np.mean(off_m < 150) > 0.97 and np.mean(off_m > 400) < 0.003
    assert not any(batch.report["rejected"] for batch in Batch.objects.all())


def test_it_has_linked_cases_owners_licences_and_restricted_records(demo):
    cases = {
        kind: set(Record.objects.filter(kind=kind).values_list("case_number", flat=True)) for kind in Record.Kind.values
    }
    cases["persons"] = set(Person.objects.filter(location__lon__isnull=False).values_list("case_number", flat=True))
    assert set.intersection(*(cases[kind] for kind in ("calls", "incidents", "arrests", "persons")))
    assert cases["supplements"] and cases["supplements"] <= cases["incidents"]
    assert Property.objects.exclude(owner=None).exists() and Place.objects.exclude(licence=None).exists()
    assert 0.7 < Record.objects.visible_to(Clearance()).count() / Record.objects.count() < 1
