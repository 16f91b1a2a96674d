from datetime import UTC, date, datetime

import polars as pl
import pytest
from django.db import DatabaseError, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dmap import bulk

SCHEMA = {"n": pl.Int64, "text": pl.String, "x": pl.Float64, "yes": pl.Boolean, "day": pl.Date, "at": bulk.INSTANT}
TABLE = "CREATE TEMP TABLE trial (n bigint, text text, x float8, yes bool, day date, at timestamptz)"
VALUES = (
    st.integers(-(2**63), 2**63 - 1),
    st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.sampled_from(["", "\\.", '"', "\r\n", "NULL"]),
    st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False),
    st.booleans(),
    st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    st.integers(-(2**31), 2**32).map(lambda seconds: datetime.fromtimestamp(seconds, UTC)),
)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(*(st.none() | values for values in VALUES)), max_size=6))
def test_what_is_written_is_read_back(db, rows):
    bulk.execute(f"DROP TABLE IF EXISTS trial; {TABLE}")
    bulk.write("trial", pl.DataFrame(rows, SCHEMA, orient="row"))
    assert bulk.read("SELECT * FROM trial", SCHEMA).rows() == rows


def test_a_statement_sees_the_writes_behind_it_and_their_errors_surface(db):
    bulk.execute(TABLE)
    with bulk.writing_behind(3):
        for _ in range(5):
            bulk.write("trial", pl.DataFrame({"n": range(20_000)}))
        assert bulk.read("SELECT count(*) FROM trial", {"n": pl.Int64}).item() == 100_000
    with pytest.raises(DatabaseError), transaction.atomic(), bulk.writing_behind(3):
        bulk.write("trial", pl.DataFrame({"n": ["many"]}))
