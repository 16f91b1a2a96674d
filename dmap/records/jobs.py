from pathlib import Path
from typing import Any

from django.http import QueryDict

from dmap import commands
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.kinds import Work, job
from dmap.jobs.models import Run
from dmap.outputs import files
from dmap.records import coverage, export
from dmap.records.selection import NOUNS
from dmap.records.weighing import WeighingForm


def start_export(query: QueryDict, actor: Actor) -> Run:
    """The query holds `format` and the Selection's keys."""
    query = query.copy()
    ending = "." + query.pop("format", ["csv"])[-1]
    if ending not in files.WRITERS:
        raise Refusal(f'"{ending[1:]}" is not a format. Choose from: {", ".join(one[1:] for one in files.WRITERS)}.')
    form = WeighingForm(query, clearance=actor.clearance)
    commands.checked(form)
    selection = form.selection()
    parameters = {"selection": selection.query().urlencode(), "ending": ending}
    return runner.submit("export", f"Export. {selection.describe()}", actor, parameters)


@job("export", role=Role.ANALYST, queue="quick")
def export_records(work: Work) -> dict[str, Any]:
    """Takes `selection`, a URL's query, and either the `path` that a command names or the `ending` of a download."""
    run = work.run
    with export.snapshot(run):
        selection = WeighingForm.read(QueryDict(run.parameters["selection"]), run.clearance)
        outputs: dict[str, Any] = {}
        if "path" in run.parameters:
            path = Path(run.parameters["path"])
        else:
            label = "invented-" if Agency.current().is_demo else ""
            outputs["download"] = f"{label}{selection.records}-{run.id}{run.parameters['ending']}"
            path = files.of_run(run, outputs["download"])
        notes = coverage.of(selection).notes
        rows = export.write(selection, run.clearance, path, lambda share: work.progress(share, "Writing the records"))
    audit.log(run.actor, "export", f"run {run.id}: {rows} {selection.records}", text=run.parameters["selection"])
    return outputs | {"rows": rows, "summary": " ".join([f"Exported {rows:,} {NOUNS[selection.records]}.", *notes])}
