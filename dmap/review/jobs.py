from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage

from dmap.accounts import audit
from dmap.accounts.models import Role
from dmap.agency import revisions
from dmap.imports import reading
from dmap.imports.files import scratch
from dmap.jobs.kinds import Work, job
from dmap.outputs import files
from dmap.review import rulings, tables

MOST_SHOWN = 5


@job(rulings.JOB, role=Role.ANALYST, queue="imports")
def apply_corrections(work: Work) -> dict[str, Any]:
    with revisions.writing(work.wait):
        applied = rulings.apply_waiting(lambda share: work.progress(share, "Geocoding the records again"))
    return {"summary": f"Corrections applied: {applied:,}."}


@job("geocode", role=Role.ANALYST, queue="studies", page="review:batch-run")
def geocode_table(work: Work) -> dict[str, Any]:
    """Takes the file's `name`, `columns`, `sheet` and `towns`; and a command's `file` and `path`, or else an `upload`
    and the `ending` of its download. A run for the page that needs a choice ends with that choice as its outputs.
    """
    run, given = work.run, work.run.parameters
    tables.require_geobase()
    work.progress(0, "Reading the file")
    with scratch() as folder:
        source = given.get("file") or default_storage.path(given["upload"])
        try:
            table = reading.open_table(source, given["name"], folder, given["sheet"])
        except reading.ChooseSheet as several:
            if run.by_command:
                raise
            return {"sheets": several.choices}
        layout = tables.propose(table, given["columns"])
        outputs: dict[str, Any] = {"header": table.columns, "columns": layout.columns}
        if run.by_command:
            path = Path(given["path"])
        elif layout.questions:
            return outputs | {"sample": table.sample.head(MOST_SHOWN).rows()}
        else:
            outputs["download"] = f"geocoded-{run.id}{given['ending']}"
            path = files.of_run(run, outputs["download"])
        counts = tables.write(table, layout, given["towns"], path, lambda share: work.progress(share, "Geocoding"))
    audit.log(run.actor, "geocode table", f"run {run.id}: {counts['rows']} rows", text=given["name"])
    return outputs | {"summary": tables.summary(counts)}
