from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("records", "0002_withholding")]

    operations = [
        migrations.AddIndex(
            model_name="record",
            index=models.Index(condition=models.Q(("precision", "month")), fields=["kind"], name="record_month_only"),
        ),
    ]
