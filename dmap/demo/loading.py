"""Loads a generated city through the same importer and geocoder as an agency's files."""

import io
from contextlib import redirect_stderr
from datetime import date

from dmap.accounts.audit import Actor
from dmap.agency.models import Agency
from dmap.demo.city import City
from dmap.errors import Refusal
from dmap.geobase.store import MODELS
from dmap.imports import files, jobs, loading
from dmap.imports.options import Options
from dmap.records.models import Batch

KEPT = {"incidents": ["Weapon", "Premise"]}
ORIGIN = loading.DEMO_ORIGIN


def check_folder() -> None:
    agency = Agency.current()
    if not agency.is_demo and (agency.timezone or Batch.objects.exists()):
        raise Refusal(
            "This data folder is set up for an agency, and the demo's invented records must not mix with its own. "
            "Unset DMAP_DATA, or set it to a new folder."
        )


def loaded_through() -> date | None:
    """The last day of the last load that finished. Persons are loaded last."""
    return Batch.objects.filter(kind="persons", status=Batch.Status.LIVE).values_list("as_of", flat=True).first()


def load(city: City) -> None:
    """Load the city, finish a load that was interrupted, or add the days since the last one."""
    check_folder()
    Agency.objects.update(is_demo=True, name=f"{city.name} Police", timezone=city.timezone)
    actor = Actor.system(ORIGIN)
    for unfinished in Batch.objects.filter(status=Batch.Status.WAITING, who=actor.name):
        files.discard(unfinished)
    present = set(Batch.objects.filter(status=Batch.Status.LIVE, kind__in=MODELS).values_list("file_name", flat=True))
    with files.scratch() as folder:
        for extract in city.write(folder):
            if extract.path.name not in present:
                options = Options(crs=extract.crs, keep=KEPT.get(extract.kind), as_of=city.truth.last_day.isoformat())
                with files.opened(extract.path) as upload:
                    batch = loading.receive(extract.kind, upload, extract.layer or extract.source, options, actor)
                with redirect_stderr(io.StringIO()):  # each file's own progress would crowd out the passwords
                    jobs.start_import([batch], actor, here=True)
