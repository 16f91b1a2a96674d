"""The screen on which admins map source codes to categories."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from dmap.accounts.access import allow, signed_in
from dmap.accounts.audit import Actor
from dmap.accounts.models import Role
from dmap.errors import Refusal
from dmap.imports import category_files, files
from dmap.records import mapping, wording
from dmap.records.categories import seeded
from dmap.records.models import Category, Code, Source

PER_PAGE = 50
OWN_GROUPS = ("weapons", "domestic", "restricted")  # those that cut across categories, offered on every row
SHOWN = {"": Q(), "unreviewed": Q(reviewed=False), "restricted": Code.in_group("restricted")}


class Filter(forms.Form):
    source = forms.ModelChoiceField(Source.objects.all(), required=False)
    q = forms.CharField(required=False)
    show = forms.ChoiceField(choices=[(name, name) for name in SHOWN], required=False)
    category = forms.ModelChoiceField(Category.objects.all(), required=False)

    def codes(self, source: Source) -> QuerySet[Code]:
        wanted = self.cleaned_data
        codes = source.codes.filter(SHOWN[wanted["show"]], text__icontains=wanted["q"]).select_related("category")
        return codes.filter(category=wanted["category"]) if wanted["category"] else codes


@allow(Role.ADMIN)
def codes_page(request: HttpRequest) -> HttpResponse:
    wanted = Filter(request.GET)
    if not wanted.is_valid():
        raise Refusal("This link names a source or category that does not exist. Open Categories again.")
    counted = Source.objects.annotate(total=Count("codes"), unreviewed=Count("codes", Q(codes__reviewed=False)))
    sources = list(counted.filter(total__gt=0).order_by("kind", "name"))
    source = wanted.cleaned_data["source"] or min(sources, key=lambda each: not each.unreviewed, default=None)
    if request.method == "POST" and source and wanted.cleaned_data["source"]:
        with mapping.editing():
            tally = mapping.change_codes(_changes(request.POST, source, wanted.codes(source)), Actor.of(request))
        messages.success(request, str(tally))
        query = request.GET.copy()
        if request.POST.get("action") != "save":  # accepted codes sort last, so the next to review are on page 1
            query.pop("page", None)
        return redirect(f"{request.path}?{query.urlencode()}")
    context = {"sources": sources, "source": source, "wanted": wanted.cleaned_data}
    return render(request, "imports/categories.html", context | (_table(request, source, wanted) if source else {}))


def _table(request: HttpRequest, source: Source, wanted: Filter) -> dict[str, Any]:
    clearance = signed_in(request).clearance
    counts = mapping.record_counts(source, clearance)

    def urgency(code: Code) -> tuple:
        """Those that hide records until somebody has looked come first."""
        return code.reviewed, code.reviewed or not mapping.is_restricted(code), -counts.get(code.id, 0), code.text

    codes = sorted(wanted.codes(source), key=urgency)
    page = Paginator(codes, PER_PAGE).get_page(request.GET.get("page"))
    rows = [
        {
            "code": code,
            "records": counts.get(code.id, 0) if clearance.restricted or not mapping.is_restricted(code) else None,
            "groups": [group for group in Category.GROUPS if group in OWN_GROUPS or group in code.groups],
            "was": f"{code.category_id}/{code.initiator}/{' '.join(code.groups)}",
        }
        for code in page
    ]
    return {
        "page": page,
        "rows": rows,
        "unreviewed": sum(not code.reviewed for code in codes),
        "newest": str(max((code.id for code in codes), default=0)),
        "categories": [(str(category.id), category.name) for category in sorted(seeded().values(), key=_by_name)],
        "groups": Category.GROUPS,
        "initiators": Code.Initiator.choices,
    }


def _by_name(category: Category) -> str:
    return category.name.casefold()


def _changes(posted: QueryDict, source: Source, matching: QuerySet[Code]) -> list[mapping.Change]:
    """Only what was changed on the page counts, so that a page left open undoes nobody else's work."""
    action, newest = posted.get("action"), str(posted.get("newest", ""))
    categories = {str(category.id): category for category in Category.objects.all()}
    seen = matching.filter(id__lte=int(newest) if newest.isdecimal() and len(newest) < 10 else 0)
    changes = {}
    if action == "accept-all":
        changes = {code.id: mapping.Change(source.id, code.text) for code in seen}
    elif action == "change-all":
        category, initiator = posted.get("category", ""), posted.get("initiator", "")
        added, removed = {posted.get("add", "")} - {""}, {posted.get("remove", "")}
        if not (category or initiator or added or any(removed)):
            raise Refusal("Nothing was chosen to change. Choose a category, a group or who initiated.")
        for code in seen:
            groups = (set(code.groups) - removed) | added
            changes[code.id] = _change(code, categories, category, groups, initiator)
    for code in source.codes.all():
        was = str(posted.get(f"was-{code.id}", "")).split("/")
        if len(was) != 3:
            continue
        category, initiator = posted.get(f"category-{code.id}", was[0]), posted.get(f"initiator-{code.id}", was[1])
        ticked, before = set(posted.getlist(f"groups-{code.id}")), set(was[2].split())
        if (category, initiator, ticked) != (was[0], was[1], before) or action == "accept":
            groups = (set(code.groups) - (before - ticked)) | (ticked - before)
            category, initiator = (
                "" if now == old else now for now, old in zip((category, initiator), was, strict=False)
            )
            changes[code.id] = _change(code, categories, category, groups, initiator)
    return list(changes.values())


def _change(code: Code, categories: dict, category: Any, groups: set, initiator: Any) -> mapping.Change:
    if (category and category not in categories) or initiator not in ("", *Code.Initiator.values):
        raise Refusal(f'The choice for "{code.text}" no longer exists. Reload the page and choose again.')
    return mapping.Change(code.source_id, code.text, categories.get(category), groups, initiator or None)


@allow(Role.ADMIN)
def category_page(request: HttpRequest, category_id: int | None = None) -> HttpResponse:
    """The list of categories, beside the form for one of them or for a new one."""
    seeded()
    category = get_object_or_404(Category, id=category_id) if category_id else Category()
    form: dict[str, Any] = {"name": category.name, "groups": category.groups}
    if request.method == "POST":
        form = {"name": request.POST.get("name", category.name), "groups": request.POST.getlist("groups")}
        try:
            with mapping.editing():
                if category.id and "remove" in request.POST:
                    mapping.remove_category(category, Actor.of(request))
                else:
                    mapping.save_category(category, form["name"], form["groups"], Actor.of(request))
        except Refusal as refusal:
            form["error"] = str(refusal)
        else:
            messages.success(request, f"{category.name} is {'saved' if category.id else 'removed'}.")
            return redirect("imports:category-list")
    listed = sorted(Category.objects.annotate(total=Count("codes")), key=_by_name)
    context = {"category": category, "form": form, "listed": listed, "standard": wording.CATEGORIES}
    status = 400 if "error" in form else 200
    return render(request, "imports/categories_list.html", context | {"groups": Category.GROUPS}, status=status)


@allow(Role.ADMIN)
def download(request: HttpRequest) -> HttpResponseBase:
    with files.scratch() as scratch:
        category_files.write(scratch / "categories.csv", Actor.of(request))
        return FileResponse((scratch / "categories.csv").open("rb"), as_attachment=True, content_type="text/csv")


@allow(Role.ADMIN)
@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    try:
        given = request.FILES.get("file")
        if given is None or isinstance(given, list):
            raise Refusal("No file was chosen. Choose the mapping, as CSV or a workbook.")
        with files.scratch() as scratch:
            (scratch / "mapping").write_bytes(given.read(category_files.MOST_BYTES + 1))
            messages.success(request, category_files.read(scratch / "mapping", str(given.name), Actor.of(request)))
    except Refusal as refusal:
        messages.error(request, str(refusal)[:1500])
    return redirect("imports:categories")


urlpatterns = [
    path("categories/", codes_page, name="categories"),
    path("categories/list/", category_page, name="category-list"),
    path("categories/list/<int:category_id>/", category_page, name="category"),
    path("categories/mapping.csv", download, name="categories-download"),
    path("categories/upload/", upload, name="categories-upload"),
]
