"""What the parts of a case give one another: restriction, and a place for reports that have none."""

from dmap import bulk
from dmap.records.models import CodeSet, Person, Record

ADULT_AGE = 18
_RECORD, _PERSON, _CODESET = (model._meta.db_table for model in (Record, Person, CodeSet))
_HAS_RESTRICTED_CODE = f"codeset_id IN (SELECT id FROM {_CODESET} WHERE restricted)"

# A person's age is taken at the case's earliest date, failing that the row's own, failing that today.
_FIND_RESTRICTED_CASES = f"""
CREATE TEMP TABLE restricted_case AS
SELECT case_number FROM {_RECORD} WHERE case_number IS NOT NULL AND (flagged OR {_HAS_RESTRICTED_CODE})
UNION
SELECT case_number FROM {_PERSON} AS person
WHERE age < {ADULT_AGE} OR birth_date + interval '{ADULT_AGE} years' > coalesce(
    (SELECT min(local_date) FROM {_RECORD} WHERE case_number = person.case_number), local_date, current_date);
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
