"""An admin's word on what source codes mean. Records hold codes, not categories, so a change applies to history."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.core.cache import cache
from django.db.models import Sum

from dmap.accounts import audit
from dmap.accounts.audit import Actor
from dmap.accounts.models import Clearance
from dmap.agency import revisions
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.records import cases, categories, wording
from dmap.records.models import Category, Code, CodeSet, Record, Source

LONGEST_NAME = 60
MOST_CATEGORIES = 500


@dataclass(frozen=True)
class Change:
    """What to say of one code, which need not have been seen yet. None leaves that part as it is."""

    source_id: int
    text: str
    category: Category | None = None
    groups: Iterable[str] | None = None
    initiator: str | None = None
    reviewed: bool = True  # a code whose meaning changes counts as reviewed whatever this says


@dataclass
class Tally:
    changed: int = 0
    accepted: int = 0  # marked as reviewed, and otherwise left
    added: int = 0
    restricted: int = 0  # among the above
    lifted: int = 0  # those that were restricted, or would have been by their wording

    def __str__(self) -> str:
        if not self.changed + self.accepted + self.added:
            return "No code was changed."
        counts = {"changed": self.changed, "accepted": self.accepted, "mapped ahead": self.added}
        said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        hiding = {"Restricted among them": self.restricted, "No longer restricted": self.lifted}
        return f"Codes: {said}." + "".join(f" {what}: {count:,}." for what, count in hiding.items() if count)


def is_restricted(code: Code) -> bool:
    return "restricted" in code.groups + code.category.groups


def ordered(groups: Iterable[str]) -> list[str]:
    """Groups in their one order, so that equal sets are equal lists."""
    named = set(groups)
    if unknown := sorted(named - set(Category.GROUPS)):
        raise Refusal(f'"{unknown[0]}" is not a group. Choose from: {", ".join(Category.GROUPS)}.')
    return [group for group in Category.GROUPS if group in named]


@contextmanager
def editing() -> Iterator[None]:
    """Changes made within take effect together, and records are hidden or shown in the same transaction."""
    with revisions.writing():
        categories.seeded()
        meanings, restricted = _meanings(), _restricted()
        yield
        if _restricted() != restricted:
            categories.refresh()
            cases.refresh()
        if _meanings() != meanings:
            revisions.raise_data()


def _meanings() -> set[tuple]:
    rows = Code.objects.values_list("id", "category__name", "initiator", "groups", "category__groups")
    return {(*row[:3], *map(frozenset, row[3:])) for row in rows}


def _restricted() -> set[int]:
    return set(Code.objects.filter(Code.in_group("restricted")).values_list("id", flat=True))


def change_codes(changes: list[Change], actor: Actor) -> Tally:
    """Call it inside `editing`."""
    sources = Source.objects.in_bulk({change.source_id for change in changes})
    stored = Code.objects.filter(source__in=sources).select_related("category")
    codes = {(code.source_id, code.text): code for code in stored}
    by_name = categories.seeded()
    tally, to_save, lifted = Tally(), [], []
    for change in changes:
        source = sources[change.source_id]
        code = codes.get((source.id, change.text)) or _suggested(source, change.text, by_name)
        before, was_reviewed, was_restricted = _said(code), code.reviewed, is_restricted(code)
        _amend(code, change)
        differs = _said(code) != before
        code.reviewed |= change.reviewed or (differs and code.id is not None)
        if code.id is None:
            tally.added += 1
        elif differs:
            tally.changed += 1
        elif code.reviewed != was_reviewed:
            tally.accepted += 1
        else:
            continue
        tally.restricted += is_restricted(code)
        if was_restricted and not is_restricted(code):
            lifted.append(code)
        to_save.append((code, f"{code.text}: {before} -> {_said(code)}" if differs else ""))
    _save([code for code, _ in to_save])
    tally.lifted = len(lifted)
    if to_save:
        subject = f"sources {sorted({code.source_id for code, _ in to_save})}. {tally}"
        audit.log(actor, "map codes", subject, text="; ".join(said for _, said in to_save if said))
    # Each code whose records come into view is named, however many there are.
    for start in range(0, len(lifted), 200):
        audit.log(actor, "lift restriction", f"codes {[code.id for code in lifted[start : start + 200]]}")
    return tally


def _suggested(source: Source, text: str, by_name: dict[str, Category]) -> Code:
    guess = wording.suggest(text, is_call=source.kind == "calls")
    category = by_name[guess.category]
    return Code(source=source, text=text, category=category, groups=guess.groups, initiator=guess.initiator)


def _amend(code: Code, change: Change) -> None:
    code.category = change.category or code.category
    code.initiator = change.initiator or code.initiator
    code.groups = ordered(code.groups if change.groups is None else change.groups)


def _said(code: Code) -> str:
    return ", ".join([code.category.name, *ordered(code.groups), code.initiator])


def _save(codes: list[Code]) -> None:
    fields = ["category", "groups", "initiator", "reviewed"]
    Code.objects.bulk_create(codes, 2000, update_conflicts=True, unique_fields=["source", "text"], update_fields=fields)
    for source in Source.objects.filter(id__in={code.source_id for code in codes}):
        if source.codes.count() > categories.MOST_CODES:
            raise Refusal(f"{source.name} would have over {categories.MOST_CODES:,} codes. Map only those in use.")


def save_category(category: Category, name: str, groups: Iterable[str], actor: Actor) -> bool:
    """Add or change a category, inside `editing`. Says whether that made a difference."""
    name, groups = " ".join(name.split()), ordered(groups)
    before = (category.name, ordered(category.groups))
    if category.id and (name, groups) == before:
        return False
    if category.id is None or name != category.name:
        _check_name(category, name)
    category.name, category.groups = name, groups
    said = f"{before[0]} {before[1]} -> {name} {groups}" if category.id else f"{name} {groups}"
    action = "change category" if category.id else "add category"
    category.save()
    audit.log(actor, action, f"category {category.id}", text=said)
    return True


def _check_name(category: Category, name: str) -> None:
    if category.name in wording.CATEGORIES:
        raise Refusal(f"{category.name} is a standard category and keeps its name. Add your own and move its codes.")
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise Refusal(f"Give the category a name of 1 to {LONGEST_NAME} printable characters.")
    if name.lower() in Category.GROUPS or Category.objects.exclude(id=category.id).filter(name__iexact=name).exists():
        raise Refusal(f'"{name}" is already the name of a category or group. Choose another.')
    if category.id is None and Category.objects.count() >= MOST_CATEGORIES:
        raise Refusal(f"There are {MOST_CATEGORIES} categories already. Remove some, or select by source code.")


def remove_category(category: Category, actor: Actor) -> None:
    """Call it inside `editing`."""
    if category.name in wording.CATEGORIES:
        raise Refusal(f"{category.name} is a standard category, which new codes may need. It is hidden while unused.")
    if category.codes.exists():
        raise Refusal(f"{category.name} still has codes. Move them to another category first.")
    audit.log(actor, "remove category", f"category {category.id}", text=category.name)
    category.delete()


def record_counts(source: Source, clearance: Clearance) -> dict[int, int]:
    """By code id, the records that this clearance may see. A record counts under each of its codes."""
    key = f"code-counts:{Agency.current().revisions}:{source.id}:{clearance.restricted}"
    counts = cache.get(key)
    if counts is None:
        records = Record.objects.visible_to(clearance).filter(source=source)
        by_set = dict(records.values_list("codeset").annotate(Sum("weight")))
        counts = Counter()
        for codeset, codes in CodeSet.objects.filter(id__in=by_set).values_list("id", "codes"):
            counts.update(dict.fromkeys(codes, by_set[codeset]))
        cache.set(key, counts, 24 * 3600)
    return counts
