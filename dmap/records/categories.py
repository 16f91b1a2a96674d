"""Source codes, the categories they map to, and which of them are restricted."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl
from django.db.models import Q, QuerySet

from dmap import bulk
from dmap.accounts.models import Clearance
from dmap.errors import Refusal
from dmap.records import seen, wording
from dmap.records.models import Category, Code, CodeSet, Source

SEPARATOR = "\x1f"  # between the codes of one record, while they are text
MOST_CODES = 20_000


@dataclass(frozen=True)
class Described:
    """A set of codes, for people."""

    codes: list[str]
    categories: list[str]
    groups: frozenset[str]
    initiator: str
    earlier: list[str]


def visible_codes(clearance: Clearance) -> QuerySet[Code]:
    return Code.objects.all() if clearance.restricted else Code.objects.filter(id__in=seen.codes(clearance))


def codes_named(name: str, clearance: Clearance) -> list[int]:
    """The ids of the codes that a category, group or source code stands for, in any case."""
    named = Q(text__iexact=name) | Q(category__name__iexact=name) | Code.in_group(name.lower())
    is_public = name.lower() in Category.GROUPS or Category.objects.filter(name__iexact=name).exists()
    codes = list((Code.objects if is_public else visible_codes(clearance)).filter(named).values_list("id", flat=True))
    if codes or is_public:
        return codes
    if "," in name:
        return [code for part in name.split(",") if part.strip() for code in codes_named(part.strip(), clearance)]
    groups, names = choices(clearance)
    raise Refusal(f'"{name}" is no category, group or source code. Choose from: {", ".join(groups + names)}.')


def choices(clearance: Clearance, sources: Iterable[Source] | None = None) -> tuple[list[str], list[str]]:
    """The groups and the categories in use."""
    codes = visible_codes(clearance) if sources is None else visible_codes(clearance).filter(source__in=sources)
    rows = list(codes.values_list("category__name", "category__groups", "groups").distinct())
    groups = {group for _, its_category, its_own in rows for group in its_category + its_own}
    return [group for group in Category.GROUPS if group in groups], sorted({row[0] for row in rows})


def describe(codeset_ids: Iterable[int]) -> dict[int, Described]:
    sets = list(CodeSet.objects.filter(id__in=set(codeset_ids)))
    codes = Code.objects.select_related("category").in_bulk({code for of in sets for code in of.codes + of.earlier})
    described = {}
    for codeset in sets:
        held = [codes[code] for code in codeset.codes]
        described[codeset.id] = Described(
            codes=[code.text for code in held],
            categories=list(dict.fromkeys(code.category.name for code in held)),
            groups=frozenset(group for code in held for group in code.groups + code.category.groups),
            initiator=held[0].initiator if held else Code.Initiator.CITIZEN,
            earlier=[codes[code].text for code in codeset.earlier],
        )
    return described


def with_codesets(source: Source, frame: pl.DataFrame) -> pl.DataFrame:
    """Swap the text columns `codes` and `earlier` for `codeset_id`, adding the codes and sets that are new."""
    pairs = frame.select("codes", "earlier").unique().sort("codes", "earlier")
    texts: list[list[list[str]]] = [
        [joined.split(SEPARATOR) if joined else [] for joined in pair] for pair in pairs.iter_rows()
    ]
    code_ids = _code_ids(source, {text for pair in texts for listed in pair for text in listed})
    wanted = [tuple(tuple(code_ids[text] for text in listed) for listed in pair) for pair in texts]
    ours = CodeSet.objects.filter(Q(codes__overlap=list(code_ids.values())) | Q(codes=[]))
    known: dict[tuple, int] = {
        (tuple(codes), tuple(old)): id_ for id_, codes, old in ours.values_list("id", "codes", "earlier")
    }
    # Restricted until `refresh` has looked.
    new = [CodeSet(codes=list(pair[0]), earlier=list(pair[1]), restricted=True) for pair in wanted if pair not in known]
    known |= {(tuple(made.codes), tuple(made.earlier)): made.id for made in CodeSet.objects.bulk_create(new, 5000)}
    pairs = pairs.with_columns(codeset_id=pl.Series([known[pair] for pair in wanted], dtype=pl.Int32))
    return frame.join(pairs, on=["codes", "earlier"], how="left", maintain_order="left").drop("codes", "earlier")


def _code_ids(source: Source, texts: set[str]) -> dict[str, int]:
    known = dict(source.codes.values_list("text", "id"))
    new = sorted(texts - known.keys())
    if len(known) + len(new) > MOST_CODES:
        raise Refusal(
            f"The category column has over {MOST_CODES:,} different values, so it is probably free text. "
            "Name the column of offence or call types with --column category=COLUMN."
        )
    if new:
        categories = seeded()
        suggestions = (wording.suggest(text, is_call=source.kind == "calls") for text in new)
        made = Code.objects.bulk_create(
            Code(source=source, text=text, category=categories[of.category], groups=of.groups, initiator=of.initiator)
            for text, of in zip(new, suggestions, strict=True)
        )
        known |= {code.text: code.id for code in made}
    return known


def seeded() -> dict[str, Category]:
    """The categories by name, with the standard ones among them."""
    standard = [Category(name=name, groups=list(groups)) for name, groups in wording.CATEGORIES.items()]
    Category.objects.bulk_create(standard, ignore_conflicts=True)
    return Category.objects.in_bulk(field_name="name")


def refresh() -> None:
    """Bring each set's `restricted` in line with its codes. Follow it with `cases.refresh`."""
    restricted = list(Code.objects.filter(Code.in_group("restricted")).values_list("id", flat=True))
    bulk.execute(
        f"UPDATE {CodeSet._meta.db_table} SET restricted = NOT restricted "
        "WHERE restricted <> ((codes || earlier) && %s::int[])",
        [restricted],
    )
