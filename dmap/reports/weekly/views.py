"""Reading packs."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dmap.accounts import audit, inbox
from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Clearance, Role
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.jobs.views import run_or_404
from dmap.reports.models import Pack
from dmap.reports.weekly import blocks, building, forms, packs


def pack_or_404(request: HttpRequest, pack_id: int, **conditions: Any) -> Pack:
    return get_object_or_404(Pack.objects.open_to(signed_in(request)), id=pack_id, **conditions)


@allow(Role.OFFICER)
def index(request: HttpRequest, form: forms.StartForm | None = None) -> HttpResponse:
    user, like = signed_in(request), packs.latest(Clearance())
    page = Paginator(Pack.objects.open_to(user).defer("plan"), 50).get_page(request.GET.get("page"))
    context = {"page": page, "like": like, "form": form or forms.StartForm(None, user)}
    context["form"].initial = like.settings if like else {}  # type: ignore[union-attr]
    return render(request, "reports/weekly/index.html", context)


@allow(Role.OFFICER)
def show(request: HttpRequest, pack_id: int) -> HttpResponse:
    pack, user = pack_or_404(request, pack_id), signed_in(request)
    context: dict[str, Any] = {"pack": pack, "is_busy": packs.is_busy(pack), "run": pack.run if pack.is_open else None}
    inbox.mark_read(user.inbox.filter(link=packs.link(pack)))
    if pack.status != Pack.Status.WITHDRAWN and not context["is_busy"] and packs.is_built(pack):
        audit.log(request, "view pack", f"pack {pack.id}")
        edition = packs.edition(pack)
        context["cover"] = edition.cover
        context["sections"] = [
            section | {"blocks": list(map(blocks.for_page, kept["blocks"])), "fault": kept["about"].get("fault")}
            for section, kept in zip(pack.plan, edition.kept(), strict=True)
        ]
        if pack.is_open:
            context |= {"offers": forms.offers(pack, user), "note": forms.NoteForm(label_suffix="")}
    return render(request, "reports/weekly/pack.html", context)


@allow(Role.OFFICER)
def picture(request: HttpRequest, pack_id: int, name: str) -> FileResponse:
    pack = pack_or_404(request, pack_id)
    if pack.status == Pack.Status.WITHDRAWN or not (path := pack.folder / f"{name}.png").exists():
        raise Http404
    return FileResponse(path.open("rb"))


@allow(Role.OFFICER)
def download(request: HttpRequest, pack_id: int, ending: str) -> FileResponse:
    pack = pack_or_404(request, pack_id)
    if pack.status == Pack.Status.WITHDRAWN:
        raise Http404
    if not packs.is_built(pack):
        raise Refusal("The pack is not built yet. Download it when it is.")
    audit.log(request, "download", f"pack {pack.id}: {ending}")
    name = f"{'invented-' * Agency.current().is_demo}{'draft-' * pack.is_open}weekly-pack-{pack.ending}{ending}"
    if not pack.is_open:
        return FileResponse((pack.folder / f"pack{ending}").open("rb"), as_attachment=True, filename=name)
    with TemporaryDirectory(dir=settings.SCRATCH) as folder:  # the open file outlives its folder
        building.write(packs.edition(pack), path := Path(folder) / name)
        return FileResponse(path.open("rb"), as_attachment=True, filename=name)


@allow(Role.ANALYST)
def of_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = run_or_404(request, run_id)
    pack = Pack.objects.filter(id=run.parameters.get("pack")).first() or Pack.objects.filter(run=run).first()
    return redirect(packs.link(pack)) if pack else render(request, "jobs/run.html", {"run": run})
