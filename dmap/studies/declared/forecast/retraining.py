"""Making each followed forecast again once a new period is complete, which also scores the last one."""

from dmap import commands
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.studies.declared.forecast import STUDY, form, timeline
from dmap.studies.forecast_models import Followed, Issued
from dmap.studies.forms import as_query


def start_due() -> list[int]:
    """The ids of the runs that it started."""
    started = []
    for followed in [] if Agency.current().forecasts_off else form.followed():
        changes: dict[str, object] = {"fault": ""}
        try:
            if _is_due(followed):
                name = followed.user.username if followed.user else Actor.system().name
                actor = Actor(name, "retraining", followed.clearance, followed.user)
                parameters = {"study": STUDY.name, "set": followed.settings}
                changes["run"] = run = runner.submit("study", f"{STUDY.title}. {followed.title}", actor, parameters)
                started.append(run.id)
        except Refusal as refusal:
            changes["fault"] = str(refusal)
        Followed.objects.filter(id=followed.id).update(**changes)
    return started


def _is_due(followed: Followed) -> bool:
    user = followed.user
    if user and not (user.may_act and user.holds(Role.ANALYST) and user.clearance.covers(followed.clearance)):
        raise Refusal(f"{user.username}, who asked for it, no longer has the role or the clearance for it.")
    filled = form.Form(as_query(followed.settings), clearance=followed.clearance)
    values = commands.checked(filled)
    periods = timeline.of(filled.selection(), values)
    if not timeline.is_live(filled.selection(), periods):
        raise Refusal(" ".join(periods.cautions))
    is_waiting = followed.run is not None and followed.run.status == Run.Status.QUEUED
    return (
        not is_waiting
        and not Issued.objects.filter(series=followed.series, first=periods.first(periods.coming)).exists()
    )
