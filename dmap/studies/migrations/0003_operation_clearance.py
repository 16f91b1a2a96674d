from typing import Any

from django.db import migrations, models
from django.db.models.functions import Lower

CLEARANCE = {"sees_restricted": "may see restricted records", "sees_persons": "may see persons"}


def give_clearances(apps: Any, schema_editor: Any) -> None:
    """That of whoever recorded each. A name that is no user's is the command's, which has full clearance."""
    users = {
        row.pop("username"): row for row in apps.get_model("accounts", "User").objects.values("username", *CLEARANCE)
    }
    operations = apps.get_model("studies", "Operation").objects
    for who in set(operations.values_list("who", flat=True)):
        operations.filter(who=who).update(**users.get(who, dict.fromkeys(CLEARANCE, True)))


class Migration(migrations.Migration):
    dependencies = [("studies", "0002_forecasts")]

    operations = [
        migrations.RemoveConstraint("operation", "one_operation_per_name"),
        *(
            migrations.AddField("operation", name, models.BooleanField(label, default=False))
            for name, label in CLEARANCE.items()
        ),
        migrations.AddConstraint(
            "operation", models.UniqueConstraint(Lower("name"), *CLEARANCE, name="one_operation_per_name")
        ),
        migrations.RunPython(give_clearances, migrations.RunPython.noop),
    ]
