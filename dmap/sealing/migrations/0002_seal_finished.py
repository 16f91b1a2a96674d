from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("sealing", "0001_initial")]

    operations = [migrations.AddField(model_name="seal", name="finished", field=models.DateTimeField(null=True))]
