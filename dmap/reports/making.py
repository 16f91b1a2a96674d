"""A report on an address, as a run."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.http import QueryDict

from dmap import commands, phrases
from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.jobs import runner
from dmap.jobs.kinds import Work, job
from dmap.jobs.models import Run
from dmap.outputs import files, pdf
from dmap.records.export import snapshot
from dmap.reports.asking import FORMS, DossierForm, PlaceForm

KIND = "place report"
RESTRICTED = "Includes restricted records: not for release without review"


def start(form: PlaceForm, actor: Actor, how: Callable[..., Run]) -> Run:
    """`how` is `runner.submit` or `runner.run_here`."""
    commands.checked(form)
    parameters = {"report": form.name, "set": form.resolved()}
    return how(KIND, f"{form.title}: {form.subject.label}", form.actor(actor), parameters)


def write(name: str, settings: QueryDict, actor: Actor, out: Path) -> list[str]:
    """For the command."""
    run = start(FORMS[name](settings, clearance=actor.clearance), actor, runner.run_here)
    with files.whole(out) as draft:
        shutil.copyfile(files.of_run(run, run.outputs["download"]), draft)
    said = [*run.outputs["invented"], run.outputs["summary"]]
    if run.sees_restricted:
        said.append(f"{RESTRICTED}.")
    elif FORMS[name] is DossierForm:
        said.append("Any restricted records are left out. To include them, add --set restricted=yes.")
    return said


@job(KIND, role=Role.OFFICER, queue="quick", page="reports:made")
def make(work: Work) -> dict[str, Any]:
    run = work.run
    work.progress(0.1, "Reading")
    with snapshot(run):
        form = FORMS[run.parameters["report"]](run.parameters["set"], clearance=run.clearance)
        commands.checked(form)
        content = form.content()
        work.progress(0.5, "Setting the pages")
        marking = RESTRICTED if run.sees_restricted else ""  # any count may hold one, even of other places
        document = pdf.Document(
            form.title, run.who, content.data_date, content.blocks, form.subject.label, marking, f"Run {run.id}"
        )
        pages = pdf.render(document, form.agency)
    name = f"{'invented-' * form.agency.is_demo}{form.name}-{run.id}.pdf"
    files.of_run(run, name).write_bytes(pages)
    audit.log(run.actor, f"report {form.name}", f"run {run.id}", text=form.subject.label)
    return {
        "download": name,
        "summary": " ".join(content.summary),
        "link": form.subject.site.link,
        "invented": [phrases.INVENTED] * form.agency.is_demo,
        "has_restricted": run.sees_restricted,
    }
