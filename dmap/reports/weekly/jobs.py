"""The pack's runs: building a draft, a schedule's turn, mail, and the command."""

import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import QueryDict

from dmap import commands, phrases
from dmap.accounts import audit, mail
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.jobs import runner
from dmap.jobs.kinds import Work, job
from dmap.phrases import day
from dmap.reports.models import Pack
from dmap.reports.weekly import building, packs, plans, sections
from dmap.reports.weekly.scope import Scope, SettingsForm

SCHEDULED, WRITE = "scheduled weekly pack", "weekly report"


@job(packs.BUILD_WITH_STUDIES, role=Role.ANALYST, queue="studies", page="weekly:of-run")
@job(packs.BUILD, role=Role.ANALYST, queue="quick", page="weekly:of-run")
def build(work: Work) -> dict[str, Any]:
    if pack := Pack.objects.filter(id=work.run.parameters["pack"]).first():
        _build(work, pack)
    return {}


def _build(work: Work, pack: Pack) -> None:
    try:
        if pack.is_open:
            building.build(work, pack.plan, pack.folder, pack.settings, pack.ending)
    finally:  # it may have been deleted or withdrawn meanwhile
        if not Pack.objects.filter(id=pack.id).exclude(status=Pack.Status.WITHDRAWN).exists():
            shutil.rmtree(pack.folder, ignore_errors=True)


@job(SCHEDULED, role=Role.ANALYST, queue="studies", page="weekly:of-run")
def take_turn(work: Work) -> dict[str, Any]:
    """Takes `publish`, and `stale_days`: how far the data may trail today."""
    run, like = work.run, packs.latest(work.run.clearance)
    pack = Pack.objects.filter(run=run).first()  # after a crash
    if pack is None:
        with transaction.atomic():
            pack = packs.create(run.actor, run.clearance, like)
            pack.run = run
            pack.save()
    if pack.status != Pack.Status.DRAFT:
        return {}
    if reason := _stale(pack, like, run.parameters["stale_days"]):
        return _hold(pack, run.actor, reason)
    _build(work, pack)
    if run.warnings:
        return _hold(pack, run.actor, "A section could not be made.")
    if run.parameters["publish"]:
        packs.publish(pack.id, run.actor)
    else:
        packs.announce(
            pack, run.actor, f"The weekly pack to {day(pack.ending)} is ready to review", Role.ANALYST, False
        )
    return {}


def _stale(pack: Pack, like: Pack | None, stale_days: int) -> str:
    scope = Scope.of(pack.settings, pack.clearance, pack.ending)
    if (age := (scope.agency.today - pack.ending).days) > stale_days:
        return (
            f"The data is stale: {scope.records} are complete only through {day(pack.ending)}, {age:,} days ago, "
            f"and the schedule allows {stale_days}."
        )
    if like and like.ending >= pack.ending:
        return f"The data is stale: nothing has come in since the pack to {day(like.ending)} was published."
    return "" if scope.covers(scope.week) else "The data does not cover the whole of the last 7 days."


@transaction.atomic
def _hold(pack: Pack, actor: Actor, reason: str) -> dict[str, Any]:
    for earlier in Pack.objects.filter(status=Pack.Status.HELD, **packs.fields_of(pack.clearance)):
        if not earlier.folder.exists():  # nobody has touched it
            packs.delete(earlier.id, actor)
    Pack.objects.filter(id=pack.id, status=Pack.Status.DRAFT).update(status=Pack.Status.HELD, reason=reason)
    audit.log(actor, "hold pack", f"pack {pack.id}")
    packs.announce(pack, actor, f"The weekly pack is held. {reason.removesuffix('.')}", Role.ANALYST, by_mail=True)
    return {"summary": f"Held. {reason}"}


@job(packs.MAIL, role=Role.ANALYST, queue="quick")
def send_mail(work: Work) -> dict[str, Any]:
    mail.send(**work.run.parameters)
    return {"summary": f"A link was mailed to {', '.join(work.run.parameters['addresses'])}."}


def write(given: QueryDict, actor: Actor, out: Path) -> list[str]:
    """For the command: the standard pack, which is not kept on the site."""
    form = SettingsForm(given)
    commands.checked(form)
    scope = Scope.of(form.chosen(), form.cleared_for(), form.cleaned_data["ending"])
    parameters = {"set": form.chosen(), "ending": str(scope.ending), "path": str(out.absolute())}
    title = f"Weekly pack to {day(scope.ending)}"
    run = runner.run_here(WRITE, title, replace(actor, clearance=scope.clearance), parameters)
    left_out = (
        [] if scope.clearance.restricted else [f"{sections.LEFT_OUT} To count them, add --set clearance=restricted."]
    )
    return [
        *[phrases.INVENTED] * scope.agency.is_demo,
        run.outputs["summary"],
        *sections.cautions(scope),
        *run.warnings,
        *left_out,
    ]


@job(WRITE, role=Role.ANALYST, queue="quick")
def write_file(work: Work) -> dict[str, Any]:
    run, plan = work.run, plans.default()
    path, ending = Path(run.parameters["path"]), date.fromisoformat(run.parameters["ending"])
    with TemporaryDirectory(dir=settings.SCRATCH) as name:
        edition = building.Edition(Path(name), plan, Pack().title, run.who, f"Run {run.id}")
        building.build(work, plan, edition.folder, run.parameters["set"], ending, draws=path.suffix.lower() == ".pdf")
        work.progress(0.99, "Writing the file")
        building.write(edition, path)
        audit.log(run.actor, "report weekly", f"run {run.id}")
        return {"summary": f"{edition.cover['subtitle']}. {edition.cover['data_date']}."}
