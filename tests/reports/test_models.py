from datetime import date

import pytest
from django.db import DatabaseError
from django.utils import timezone

from dmap.reports.models import Pack


def test_a_published_pack_can_only_be_withdrawn(db):
    Pack.objects.create(ending=date(2026, 5, 3), status="published", published=timezone.now())
    with pytest.raises(DatabaseError):
        Pack.objects.update(title="Changed")
    assert Pack.objects.update(status="withdrawn") == 1
