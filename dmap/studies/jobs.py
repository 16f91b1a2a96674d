"""Any study as a run."""

from collections.abc import Callable, Mapping
from typing import Any

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.jobs import runner
from dmap.jobs.kinds import Work, job
from dmap.jobs.models import Run
from dmap.records import coverage
from dmap.records.export import snapshot
from dmap.studies import declared, naming, results
from dmap.studies.declaration import Inputs, Study
from dmap.studies.declared.forecast import retraining
from dmap.studies.forms import StudyForm, as_query


def start(study: Study, form: StudyForm, actor: Actor, how: Callable[..., Run]) -> Run:
    """`how` is `runner.submit` or `runner.run_here`."""
    commands.checked(form)
    form.keep(actor)
    return _run(study, form, actor, how)


def repeat(name: str, settings: Mapping[str, list[str]], actor: Actor) -> Run:
    """An earlier run again, in this process and with the actor's clearance. It records and follows nothing."""
    study, query = declared.named(name), as_query(settings)
    study.form.take_again(query, actor.clearance)
    form = study.form(query, clearance=actor.clearance)
    commands.checked(form)
    return _run(study, form, actor, runner.run_here)


def _run(study: Study, form: StudyForm, actor: Actor, how: Callable[..., Run]) -> Run:
    title = f"{study.title}{'' if study.title.endswith('?') else '.'} {form.describe()}"
    return how("study", title, actor, {"study": study.name, "set": form.resolved()})


@job("study", role=Role.ANALYST, queue="studies", page="studies:result")
def run_study(work: Work) -> dict[str, Any]:
    run, study = work.run, declared.named(work.run.parameters["study"])
    with snapshot(run):
        form = study.form(as_query(run.parameters["set"]), clearance=run.clearance)
        values, agency = commands.checked(form), Agency.current()
        if values["seed"] is not None:
            run.seed = values["seed"]
            Run.objects.using("aside").filter(id=run.id).update(seed=run.seed)
        selection = form.selection()
        covered = coverage.of(selection) if form.reads_records else coverage.Covered(None, None, False, [])
        result = study.compute(Inputs(values, selection, run.clearance, agency, run.seed, work.progress))
    work.progress(0.95, "Saving the result")
    results.save(run, result)
    return {
        "summary": naming.Names.of(run).text(result.findings.says[0]),
        "selection": selection.describe() if form.reads_records else form.describe(),
        "coverage": covered.notes,
        "complete_through": covered.through and covered.through.isoformat(),
        "invented": agency.is_demo and form.reads_records,
    }


@job("retraining", role=Role.ADMIN, queue="quick")
def retrain_forecasts(work: Work) -> dict[str, Any]:
    return {"started": retraining.start_due()}
