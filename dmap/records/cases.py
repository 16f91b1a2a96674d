"""What the parts of a case give one another: restriction, and a place for reports that have none."""

from datetime import date

import polars as pl

from dmap import bulk
from dmap.records.models import CodeSet, HeldCase, Person, Record

ADULT_AGE = 18
_RECORD, _PERSON, _CODESET, _HELD = (model._meta.db_table for model in (Record, Person, CodeSet, HeldCase))
_HAS_RESTRICTED_CODE = f"codeset_id IN (SELECT id FROM {_CODESET} WHERE restricted)"

# A person's age is taken at the case's earliest date, failing that the row's own, failing that today.
_FIND_RESTRICTED_CASES = f"""
CREATE TEMP TABLE restricted_case AS
SELECT case_number FROM {_RECORD} WHERE case_number IS NOT NULL AND (flagged OR {_HAS_RESTRICTED_CODE})
UNION
SELECT case_number FROM {_PERSON} AS person
WHERE age < {ADULT_AGE} OR birth_date + interval '{ADULT_AGE} years' > coalesce(
    (SELECT min(local_date) FROM {_RECORD} WHERE case_number = person.case_number), local_date, current_date)
UNION
SELECT case_number FROM {_HELD} AS held
WHERE until > coalesce((SELECT min(local_date) FROM {_RECORD} WHERE case_number = held.case_number), current_date);
ANALYZE restricted_case
"""
# A record's own code already hides it, so it is not marked as well: reviewing a code then rewrites few records.
_RESTRICT = f"""
UPDATE {_RECORD} SET restricted = true
WHERE NOT restricted AND case_number IN (TABLE restricted_case) AND NOT {_HAS_RESTRICTED_CODE};
UPDATE {_RECORD} AS record SET restricted = false
WHERE restricted AND NOT flagged
    AND ({_HAS_RESTRICTED_CODE} OR NOT EXISTS (SELECT FROM restricted_case WHERE case_number = record.case_number));
UPDATE {_PERSON} AS person SET restricted = NOT restricted
WHERE restricted <> EXISTS (SELECT FROM restricted_case WHERE case_number = person.case_number);
DROP TABLE restricted_case
"""
# The offence report is preferred to an arrest report, and that to a call, which is often placed at the caller's.
_INHERIT = f"""
UPDATE {_RECORD} AS record SET location_id = found.location_id
FROM (
    SELECT id, coalesce((
        SELECT other.location_id FROM {_RECORD} AS other
        WHERE other.case_number = blank.case_number AND other.blank_location_id IS NULL
            AND other.kind IN ('incidents', 'arrests', 'calls')
            AND (other.kind <> blank.kind OR other.source_id = blank.source_id)
        ORDER BY array_position(ARRAY['incidents', 'arrests', 'calls'], other.kind), other.start, other.key
        LIMIT 1), blank_location_id) AS location_id
    FROM {_RECORD} AS blank WHERE blank_location_id IS NOT NULL
) AS found
WHERE record.id = found.id AND record.location_id <> found.location_id
"""


def refresh() -> None:
    """Run in the transaction that changed records, persons or the restriction of codes."""
    for statement in (_FIND_RESTRICTED_CASES, _RESTRICT, _INHERIT):
        bulk.execute(statement)


def days_of(numbers: pl.Series) -> pl.DataFrame:
    """Each `case` that has reports, with their `first` and `last` dates."""
    return bulk.read(
        f"SELECT case_number, min(local_date), max(local_date) FROM {_RECORD} WHERE case_number = ANY(%s) GROUP BY 1",
        {"case": pl.String, "first": pl.Date, "last": pl.Date},
        [numbers.drop_nulls().unique().to_list()],
    )


def is_minor(on: str) -> pl.Expr:
    """By the columns `age` and `birth_date`."""
    return ((pl.col("age") < ADULT_AGE) | (_comes_of_age() > pl.col(on))).fill_null(False)


def _comes_of_age() -> pl.Expr:
    return pl.col("birth_date").dt.offset_by(f"{ADULT_AGE}y")


def with_minors(persons: pl.DataFrame) -> pl.DataFrame:
    """Adds `is_minor`. A person's own `day` stands in for that of a case with no reports."""
    persons = persons.join(days_of(persons["case"]), on="case", how="left")
    return persons.with_columns(day=pl.coalesce("day", "first"), first=pl.coalesce("first", "day")).with_columns(
        is_minor=is_minor("first")
    )


def hold_for_minors(persons: pl.DataFrame) -> None:
    """Call it for persons who are being taken out of their cases, or kept out."""
    persons = with_minors(persons.drop_nulls("case"))
    hold(persons.filter("is_minor")["case"], while_stored=False)
    undated = persons.filter(~pl.col("is_minor"), pl.col("day").is_null(), pl.col("birth_date").is_not_null())
    for number, year in undated.select("case", _comes_of_age().dt.year()).iter_rows():
        HeldCase.objects.get_or_create(case_number=number, until=date(year + 1, 1, 1), while_stored=False)


def hold(numbers: pl.Series, *, while_stored: bool) -> None:
    """Follow it with `refresh`."""
    held = (HeldCase(case_number=number, until=date.max, while_stored=while_stored) for number in numbers.unique())
    HeldCase.objects.bulk_create(held, 5000, ignore_conflicts=True)


def drop_idle_holds() -> None:
    bulk.execute(
        f"DELETE FROM {_HELD} AS held WHERE while_stored"
        + "".join(f" AND NOT EXISTS (SELECT FROM {t} WHERE case_number = held.case_number)" for t in (_RECORD, _PERSON))
    )
