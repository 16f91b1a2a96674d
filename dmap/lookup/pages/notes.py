"""Cautions, watches and the inbox."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dmap.accounts import audit, inbox
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Message, Role
from dmap.agency import projection
from dmap.errors import Refusal
from dmap.geobase.models import Area
from dmap.lookup import cautions, sites, watches
from dmap.lookup.history import History
from dmap.lookup.models import Caution, Notice, Watch
from dmap.lookup.pages.asking import Asking

INBOX_PAGE = 15


def _site(asking: Asking) -> sites.Site:
    if not (key := asking.exact("key")):
        raise Refusal("The link names no address. Search for the address first.")
    return sites.by_key(key, asking.clearance, asking.agency, unit=asking.text("unit").upper())[0]


@allow(Role.OFFICER)
def add_caution(request: HttpRequest) -> HttpResponse:
    asking = Asking.of(request)
    site = _site(asking)
    form = cautions.CautionForm(request.POST if request.method == "POST" else None, site, asking.agency.today)
    if form.is_valid():
        cautions.add(form, site, Actor.of(request))
        return redirect(site.link)
    audit.log(request, "view address", "new caution", text=site.label)
    return render(request, "lookup/caution.html", {"form": form, "site": site})


@allow(Role.OFFICER)
@require_POST
def end_caution(request: HttpRequest, caution_id: int) -> HttpResponse:
    caution = get_object_or_404(Caution, id=caution_id)
    cautions.end(caution, Actor.of(request))
    messages.success(request, "The caution has ended.")
    return redirect(sites.link(caution.key))


@allow(Role.OFFICER)
@require_POST
def start_watch(request: HttpRequest) -> HttpResponse:
    """Of the address or the circle in the query, or of the area in the form."""
    asking, actor, back = Asking.of(request), Actor.of(request), "lookup:inbox"
    if "area" in request.POST:
        chosen = request.POST["area"]
        area = _areas().filter(id=int(chosen)).first() if chosen.isdecimal() and len(chosen) < 10 else None
        if area is None:
            raise Refusal("That area is not in any layer. Reload the inbox and choose again.")
        watches.start(actor, label := f"{area.layer.name} {area.name}", area=area)
    elif asking.text("radius"):
        (lon, lat), (_, metres) = asking.point(), asking.radius()
        centre = _site(asking).label if asking.exact("key") else f"{lat:.5f}, {lon:.5f}"
        label = f"within {projection.show_length(metres, asking.agency)} of {centre}"
        watches.start(actor, label, lon=lon, lat=lat, radius_m=metres)
    else:
        site = _site(asking)
        label, back = site.label + (f", unit {site.unit}" if site.unit else ""), site.link
        watches.start(actor, label, key=site.key, address=site.label, unit=site.unit)
    messages.success(request, f"Watching {label}. New activity will appear in your inbox.")
    return redirect(back)


@allow(Role.OFFICER)
@require_POST
def stop_watch(request: HttpRequest, watch_id: int) -> HttpResponse:
    watch = get_object_or_404(Watch, id=watch_id, user=signed_in(request))
    watches.stop(watch, Actor.of(request))
    messages.success(request, f"No longer watching {watch.label}.")
    return redirect(sites.link(watch.key, unit=watch.unit) if "stay" in request.POST else "lookup:inbox")


def _areas() -> QuerySet[Area]:
    return Area.objects.select_related("layer").only("name", "layer__name").filter(share_inside__gt=0)


@allow(Role.OFFICER)
def messages_list(request: HttpRequest) -> HttpResponse:
    asking, user = Asking.of(request), signed_in(request)
    if request.method == "POST":
        inbox.mark_read(user.inbox)
        return redirect("lookup:inbox")
    audit.log(request, "view inbox")
    page = Paginator(user.inbox.select_related("notice__watch"), INBOX_PAGE).get_page(asking.text("page"))
    lines: list[tuple[Message, History | None]] = []
    for message in page:
        if not hasattr(message, "notice"):
            lines.append((message, None))
        elif found := watches.news(message.notice, asking.clearance, asking.agency):
            lines.append((message, found[1]))
        else:
            message.delete()
    areas = _areas().order_by("layer__name", Length("name"), "name")
    context = {
        "agency": asking.agency,
        "in_inbox": True,
        "page": page,
        "lines": lines,
        "watches": Watch.objects.filter(user=user).order_by("label"),
        "areas": areas,
        "area_ids": {area.id for area in areas},
    }
    return render(request, "lookup/inbox.html", context)


@allow(Role.OFFICER)
def message(request: HttpRequest, message_id: int) -> HttpResponse:
    asking, mine = Asking.of(request), signed_in(request).inbox.filter(id=message_id)
    opened = get_object_or_404(mine)
    inbox.mark_read(mine)
    notice = Notice.objects.filter(message=opened).select_related("watch").first()
    if notice is None:
        return redirect(opened.link)
    if not (found := watches.news(notice, asking.clearance, asking.agency)):
        raise Http404
    audit.log(request, "view notice", f"watch {notice.watch_id}", text=notice.watch.label)
    context = {"agency": asking.agency, "message": opened, "watch": notice.watch}
    shown = asking.timeline(*found, usual="main" if found[1].entries["main"] else "officer")
    return render(request, "lookup/notice.html", context | shown | {"in_inbox": True})
