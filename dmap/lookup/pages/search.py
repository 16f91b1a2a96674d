"""The search box, its suggestions, and the list for a text that means no one place."""

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from dmap.accounts import audit
from dmap.accounts.access import allow
from dmap.accounts.models import Role
from dmap.lookup import finding, memory, sites
from dmap.lookup.pages.asking import Asking

TYPING_S = 30
MOST_NAMES = 40


@allow(Role.OFFICER)
def search(request: HttpRequest) -> HttpResponse:
    asking = Asking.of(request)
    memory.matcher(asking.agency)  # loaded now, rather than at the first letter
    return render(request, "lookup/search.html", {"agency": asking.agency, "covered": memory.covered(asking.agency)})


@allow(Role.OFFICER)
def suggestions(request: HttpRequest) -> HttpResponse:
    asking = Asking.of(request)
    text = asking.text("q")
    hits = finding.suggest(text, asking.clearance, asking.agency)
    # Whatever shows a record or a name is logged. Of the rest, only the start of each run of typing is.
    name = f"typing:{request.user.pk}"
    logged = cache.get(name)
    if text and (any(hit.is_confidential for hit in hits) or not (logged and text.startswith(logged))):
        audit.log(request, "suggest", text=text)
        cache.set(name, text, TYPING_S)
    shown = [{"label": hit.label, "kind": hit.kind, "detail": hit.detail, "link": hit.link} for hit in hits]
    return JsonResponse({"hits": shown})


def results(asking: Asking, text: str) -> HttpResponse:
    hits = finding.by_number(text, asking.clearance, asking.agency)
    hits = finding.distinct([*hits, *finding.suggest(text, asking.clearance, asking.agency, MOST_NAMES)])
    match = memory.matcher(asking.agency).match(text)
    as_typed = (
        sites.link(match.key, unit=match.unit)
        if match.key and match.x is None and match.method != "street_only"
        else ""
    )
    context = {
        "agency": asking.agency,
        "typed": text,
        "hits": hits,
        "is_cut": sum(hit.kind in ("Person", "Owner") for hit in hits) >= finding.FEW,
        "reason": match.reason if as_typed else "",
        "as_typed": as_typed if all(hit.link != as_typed for hit in hits) else "",
    }
    return render(asking.request, "lookup/results.html", context)
