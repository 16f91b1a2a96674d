import django.db.models.deletion
from django.db import migrations, models

COUNT_STORED = """
INSERT INTO records_daycount (source_id, kind, day, lag, records)
SELECT source_id, kind, local_date, CASE WHEN lag BETWEEN 0 AND 60 THEN lag END, count(*)
FROM (
    SELECT *, (reported AT TIME ZONE (SELECT timezone FROM agency_agency))::date - local_date AS lag FROM records_record
) AS record
GROUP BY 1, 2, 3, 4
"""


class Migration(migrations.Migration):
    dependencies = [("records", "0003_month_only"), ("agency", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="DayCount",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("kind", models.TextField()),
                ("day", models.DateField()),
                ("lag", models.SmallIntegerField(null=True)),
                ("records", models.IntegerField()),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="records.source",
                    ),
                ),
            ],
            options={"indexes": [models.Index(fields=["source", "day"], name="day_count_day")]},
        ),
        migrations.RunSQL(COUNT_STORED, migrations.RunSQL.noop),
    ]
