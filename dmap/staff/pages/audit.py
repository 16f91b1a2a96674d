from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.imports import files
from dmap.staff import trail


@allow(Role.ADMIN)
def search(request: HttpRequest) -> HttpResponse:
    form = trail.Search(request.GET, signed_in(request).clearance)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        audit.log(request, "read audit trail", text=form.described())
        context["entries"], context["before"] = form.page()
    return render(request, "staff/audit.html", context)


@allow(Role.ADMIN)
def export(request: HttpRequest, ending: str) -> FileResponse:
    if f".{ending}" not in trail.MOST_EXPORTED:
        raise Http404
    form = trail.Search(request.GET, signed_in(request).clearance)
    if not form.is_valid():
        raise Refusal(" ".join(str(message) for messages in form.errors.values() for message in messages))
    with files.scratch() as folder:
        path = folder / f"audit-trail-{Agency.current().today}.{ending}"
        written = form.export(path)
        audit.log(request, "export audit trail", f"{written} entries as {ending}", text=form.described())
        return FileResponse(path.open("rb"), as_attachment=True)  # an open file outlasts its folder
