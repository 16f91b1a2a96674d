from datetime import date

import pytest
from django.db import DatabaseError, connection
from django.utils import timezone

from dmap.reports.models import Pack


def test_no_setting_lets_the_site_change_a_published_pack(db):
    Pack.objects.create(ending=date(2026, 5, 3), status="published", published=timezone.now())
    with connection.cursor() as cursor:
        cursor.execute("SET pgtrigger.ignore = '{pgtrigger_published_is_final_3e80a}'")
    with pytest.raises(DatabaseError):
        Pack.objects.update(title="Changed")
    assert Pack.objects.update(status="withdrawn") == 1
