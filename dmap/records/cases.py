"""What the parts of a case give one another: restriction, and a place for reports that have none."""

from datetime import date

import polars as pl

from dmap import bulk
from dmap.agency import revisions
from dmap.records.models import CodeSet, HeldCase, Person, Record

ADULT_AGE = 18
FEW = 0.05  # cases for each stored record, below which it is quickest to look each one up
_RECORD, _PERSON, _CODESET, _HELD = (model._meta.db_table for model in (Record, Person, CodeSet, HeldCase))
_HAS_RESTRICTED_CODE = f"codeset_id IN (SELECT id FROM {_CODESET} WHERE restricted)"

# In each statement, {chosen} is the condition on `case_number` that picks the cases to work out. OFFSET 0 makes
# PostgreSQL apply it first, and not look up the date of every case that is stored.
# A person's age is taken at the case's earliest date, failing that the row's own, failing that today.
_FIND_RESTRICTED_CASES = f"""
CREATE TEMP TABLE restricted_case AS
SELECT case_number FROM {_RECORD} WHERE {{chosen}} AND (flagged OR {_HAS_RESTRICTED_CODE})
UNION
SELECT case_number FROM (SELECT * FROM {_PERSON} WHERE {{chosen}} OFFSET 0) AS person
WHERE age < {ADULT_AGE} OR birth_date + interval '{ADULT_AGE} years' > coalesce(
    (SELECT min(local_date) FROM {_RECORD} WHERE case_number = person.case_number), local_date, current_date)
UNION
SELECT case_number FROM (SELECT * FROM {_HELD} WHERE {{chosen}} OFFSET 0) AS held
WHERE until > coalesce((SELECT min(local_date) FROM {_RECORD} WHERE case_number = held.case_number), current_date);
CREATE UNIQUE INDEX ON restricted_case (case_number);
ANALYZE restricted_case
"""
# A record's own code already hides it, so it is not marked as well: reviewing a code then rewrites few records.
_RESTRICT = f"""
UPDATE {_RECORD} SET restricted = true
WHERE NOT restricted AND case_number IN (TABLE restricted_case) AND NOT {_HAS_RESTRICTED_CODE}
"""
_RELEASE = f"""
UPDATE {_RECORD} AS record SET restricted = false
WHERE {{chosen}} AND restricted AND NOT flagged
    AND ({_HAS_RESTRICTED_CODE} OR NOT EXISTS (SELECT FROM restricted_case WHERE case_number = record.case_number))
"""
_MARK_PERSONS = f"""
UPDATE {_PERSON} AS person SET restricted = NOT restricted
WHERE {{chosen}} AND restricted <> EXISTS (SELECT FROM restricted_case WHERE case_number = person.case_number)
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
        ORDER BY array_position(ARRAY['incidents', 'arrests', 'calls'], other.kind), other.start, other.key,
            other.source_id
        LIMIT 1), blank_location_id) AS location_id
    FROM {_RECORD} AS blank WHERE {{chosen}} AND blank_location_id IS NOT NULL
) AS found
WHERE record.id = found.id AND record.location_id <> found.location_id
"""
_UNDATED = f"""
SELECT case_number FROM {_PERSON} AS person
WHERE restricted AND local_date IS NULL AND NOT EXISTS (SELECT FROM {_RECORD} WHERE case_number = person.case_number)
UNION SELECT case_number FROM {_HELD} WHERE until <= current_date
"""


def refresh(numbers: pl.Series | None = None) -> int:
    """Work out these cases again, or all of them, and return how many changes that made.

    Run it in the transaction that changed their records or persons, or the restriction of codes. A record that moved
    to another case has changed both.
    """
    chosen = "case_number IS NOT NULL"
    if numbers is not None:
        if not numbers.count():
            return 0
        chosen = "case_number IN (TABLE chosen_case)"
        bulk.execute('CREATE TEMP TABLE chosen_case (case_number text COLLATE "C" PRIMARY KEY)')
        bulk.write("chosen_case", numbers.drop_nulls().unique().sort().to_frame("case_number"))
        bulk.execute("ANALYZE chosen_case")
        if len(numbers) < FEW * bulk.estimated_rows(Record):  # PostgreSQL underrates a walk through every case
            bulk.execute("SET LOCAL enable_mergejoin = off; SET LOCAL enable_hashjoin = off")
    bulk.execute(_FIND_RESTRICTED_CASES.format(chosen=chosen))
    changes = sum(bulk.execute(one.format(chosen=chosen)) for one in (_RESTRICT, _RELEASE, _MARK_PERSONS, _INHERIT))
    bulk.execute("DROP TABLE IF EXISTS restricted_case, chosen_case; RESET enable_mergejoin; RESET enable_hashjoin")
    return changes


def refresh_undated() -> None:
    """Ages in a case with no date are taken today, so that it can change though none of its rows does."""
    _take_effect(bulk.read(_UNDATED, {"case": pl.String})["case"])


def _take_effect(numbers: pl.Series) -> None:
    if refresh(numbers):
        revisions.raise_data()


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
    _take_effect(undated["case"])


def hold(numbers: pl.Series, *, while_stored: bool) -> None:
    """Restrict these cases from now on."""
    held = (HeldCase(case_number=number, until=date.max, while_stored=while_stored) for number in numbers.unique())
    HeldCase.objects.bulk_create(held, 5000, ignore_conflicts=True)
    _take_effect(numbers)


def drop_idle_holds() -> None:
    bulk.execute(
        f"DELETE FROM {_HELD} AS held WHERE while_stored"
        + "".join(f" AND NOT EXISTS (SELECT FROM {t} WHERE case_number = held.case_number)" for t in (_RECORD, _PERSON))
    )
