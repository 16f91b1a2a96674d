from django.db import migrations

PUBLISHED_IS_FINAL = """
CREATE FUNCTION refuse_pack_change() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE EXCEPTION 'A published pack can only be withdrawn'; END $$;
CREATE TRIGGER published_is_final BEFORE UPDATE ON reports_pack
FOR EACH ROW WHEN (OLD.published IS NOT NULL AND NEW.status <> 'withdrawn') EXECUTE FUNCTION refuse_pack_change()
"""


class Migration(migrations.Migration):
    dependencies = [("reports", "0001_initial")]

    operations = [
        migrations.RunSQL(PUBLISHED_IS_FINAL, "DROP FUNCTION refuse_pack_change CASCADE"),
    ]
