"""Set the agency's time zone, name and units, or show them."""

from argparse import ArgumentParser
from typing import Any

from django.forms import model_to_dict

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.imports import configuring

FIELDS = configuring.SettingsForm.Meta.fields


class Command(commands.Command):
    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--timezone", metavar="ZONE", help="such as America/Chicago; needed before any records")
        parser.add_argument("--name", help="shown on every page")
        parser.add_argument("--units", choices=Agency.Units.values)
        parser.add_argument("--date-order", choices=Agency.DateOrder.values, help="for dates such as 03/04/2026")
        parser.add_argument("--forecasting", choices=["on", "off"])

    def handle(self, *args: Any, **options: Any) -> None:
        options["forecasts_off"] = {"on": False, "off": True}.get(options["forecasting"])
        if given := {name: options[name] for name in FIELDS if options[name] is not None}:
            with revisions.writing():
                agency = Agency.current()
                form = configuring.SettingsForm(model_to_dict(agency, FIELDS) | given, instance=agency)
                commands.checked(form)
                configuring.save(form, Actor.system())
        shown = model_to_dict(Agency.current(), FIELDS)
        shown["forecasting"] = "off" if shown.pop("forecasts_off") else "on"
        for name, value in shown.items():
            self.stdout.write(f"{name}: {value or '(not set)'}")
