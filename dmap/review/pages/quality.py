from typing import Any

import polars as pl
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from dmap import commands
from dmap.accounts import audit
from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.agency import revisions
from dmap.errors import Refusal
from dmap.locations.matching import Matcher
from dmap.locations.models import Pile
from dmap.records.models import Source
from dmap.review import quality
from dmap.review.forms import PileForm

TELLING = 50  # records; the rate of a smaller group is marked in its table, but raises no warning
MOST_NAMED = 6
PLURALS = {"source": "Sources", "month": "Months", "category": "Categories", "district": "Districts"}


@allow(Role.ANALYST)
def page(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    audit.log(request, "open geocoding quality")
    measured = quality.of(user.clearance)
    totals = dict(measured.rates.filter(by="source").select("source", "records").iter_rows())
    sources = {source.id: quality.source_name(source) for source in Source.objects.filter(id__in=totals)}
    chosen = next((id_ for id_ in sources if str(id_) == request.GET.get("source")), None)
    tables = {what: measured.by(what, chosen) for what in (*PLURALS, "precision", "method")}
    tables["month"] = tables["month"].sort("name", descending=True)
    tables["district"] = tables["district"].sort(pl.col("name").str.len_chars(), "name")  # 2 before 10
    whole = {name: int(tables["source"][name].sum()) for name in ("records", "located", "unlocated", "doubtful")}
    context = {
        "tables": {what: rows.to_dicts() for what, rows in tables.items()},
        "whole": whole | {"percent": whole["located"] * 1000 // max(whole["records"], 1) / 10},
        "warnings": [said for what in PLURALS if (said := _warning(what, tables[what]))],
        "least": round(100 * quality.LEAST_RATE),
        "sources": sources,
        "chosen": chosen,
        "piles": _piles(measured.piles, totals, sources, user.username),
    }
    return render(request, "review/quality.html", context)


def _warning(what: str, rows: pl.DataFrame) -> str:
    low = rows.filter("is_low", pl.col("records") >= (0 if what == "source" else TELLING)).sort("percent", "name")
    named = [f"{name} ({percent}%)" for name, percent in low.select("name", "percent").head(MOST_NAMED).iter_rows()]
    more = f" and {low.height - MOST_NAMED:,} more" if low.height > MOST_NAMED else ""
    return f"{PLURALS[what]}: {', '.join(named)}{more}." if named else ""


def _piles(found: pl.DataFrame, totals: dict[int, int], sources: dict[int, str], who: str) -> list[dict[str, Any]]:
    """Each pile, with the source of which it holds the largest share."""
    marks = Pile.objects.in_bulk(field_name="key")
    share = 100 * pl.col("records") / pl.col("source").replace_strict(totals, default=None, return_dtype=pl.Int64)
    rows = found.with_columns(share=share).with_columns(pl.sum("records").over("key"))
    rows = rows.sort("share", "key", descending=[True, False]).unique("key", keep="first", maintain_order=True)
    listed = [row | {"source": sources[row["source"]], "mark": marks.pop(row["key"], None)} for row in rows.to_dicts()]
    # A mark whose records have all gone is still there for its maker to lift.
    return listed + [
        {"key": key, "label": key, "records": 0, "mark": one} for key, one in marks.items() if one.who == who
    ]


@allow(Role.ANALYST)
@require_POST
def pile(request: HttpRequest) -> HttpResponse:
    data = request.POST.copy()
    data.pop("csrfmiddlewaretoken", None)
    given = commands.checked(PileForm(data))
    key = given["key"]
    if not key:
        found = Matcher().match(given["address"])
        if found.x is None or found.doubtful:
            raise Refusal(f'"{given["address"]}" is not a sure match. {found.reason} Write it as the geobase does.')
        key = found.key
    try:
        (quality.unmark if given["unmark"] else quality.mark)(Actor.of(request), key)
    except revisions.Busy as busy:
        messages.warning(request, f"Nothing was changed. {busy}")
        return redirect("review:quality")
    return redirect(reverse("review:quality") + "#piles")
