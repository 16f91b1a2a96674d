from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from dmap.accounts.access import allow, signed_in
from dmap.accounts.models import Role
from dmap.manual import pages


@allow(Role.OFFICER)
def guide(request: HttpRequest) -> HttpResponse:
    return redirect("manual:page", f"guides/{signed_in(request).role}s.md")


@allow(Role.OFFICER)
def page(request: HttpRequest, name: str) -> HttpResponseBase:
    if name not in pages.files():
        raise Http404
    if name.endswith(".md"):
        return render(request, "manual/page.html", {"page": pages.page(name), "name": name, "all": pages.contents()})
    kind = "image/png" if name.endswith(".png") else "text/plain; charset=utf-8"
    return FileResponse(pages.files()[name].open("rb"), content_type=kind)
