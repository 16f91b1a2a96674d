import pgtrigger.migrations
from django.db import migrations

# In plain SQL, because any role can switch off one of pgtrigger's triggers by setting `pgtrigger.ignore`.
PUBLISHED_IS_FINAL = """
CREATE FUNCTION refuse_pack_change() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE EXCEPTION 'A published pack can only be withdrawn'; END $$;
CREATE TRIGGER published_is_final BEFORE UPDATE ON reports_pack
FOR EACH ROW WHEN (OLD.published IS NOT NULL AND NEW.status <> 'withdrawn') EXECUTE FUNCTION refuse_pack_change()
"""


class Migration(migrations.Migration):
    dependencies = [("reports", "0001_initial")]

    operations = [
        pgtrigger.migrations.RemoveTrigger(model_name="pack", name="published_is_final"),
        migrations.RunSQL(PUBLISHED_IS_FINAL, "DROP FUNCTION refuse_pack_change CASCADE"),
    ]
