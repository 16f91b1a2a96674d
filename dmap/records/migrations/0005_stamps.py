from django.db import migrations, models

# The arguments are the columns that say which piece a row is in, and the piece's name as an expression of them.
FUNCTION = """
CREATE FUNCTION stamp_pieces() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format(
        'INSERT INTO records_stamp (piece, value) '
        'SELECT DISTINCT %s, $1 FROM (SELECT DISTINCT %s FROM changed) AS touched '
        'ON CONFLICT (piece) DO UPDATE SET value = greatest(records_stamp.value + 1, excluded.value)',
        TG_ARGV[1], TG_ARGV[0]
    ) USING (date_part('epoch', clock_timestamp()) * 1e6)::bigint;
    RETURN NULL;
END $$
"""
EVENTS = [("INSERT", "NEW"), ("UPDATE", "OLD"), ("UPDATE", "NEW"), ("DELETE", "OLD")]
TABLES = {
    "records_record": (EVENTS, "'kind, local_date', $$kind || ':' || to_char(local_date::timestamp, 'YYYY-MM')$$"),
    "records_codeset": ([("UPDATE", "NEW")], "'restricted', $$'codesets'$$"),
    "locations_location": (EVENTS[:2] + EVENTS[3:], "'id / 16384 AS number', $$'locations:' || number$$"),
    "locations_membership": (EVENTS, "'location_id / 16384 AS number', $$'locations:' || number$$"),
}
TRIGGERS = [
    f"CREATE TRIGGER stamp_{event}_{side} AFTER {event} ON {table} REFERENCING {side} TABLE AS changed "
    f"FOR EACH STATEMENT EXECUTE FUNCTION stamp_pieces({arguments})"
    for table, (events, arguments) in TABLES.items()
    for event, side in events
]


class Migration(migrations.Migration):
    dependencies = [("records", "0004_day_counts"), ("locations", "0002_town_ruling")]

    operations = [
        migrations.CreateModel(
            name="Stamp",
            fields=[
                ("piece", models.TextField(primary_key=True, serialize=False)),
                ("value", models.BigIntegerField()),
            ],
        ),
        migrations.RunSQL([FUNCTION, *TRIGGERS], "DROP FUNCTION stamp_pieces CASCADE"),
    ]
