"""Keyed hashes that recognise what was sealed, and cannot be read back.

Each mark is of a kind, which says what its parts are:

    case         a case number
    id           a source and a record's id
    id on        a kind of file, a record's id and its date, which is how it is known in another source
    person       a source and a person's id
    person named a person's id and name
    person in    a person's id and a case
    born         a name and a birth date
    named in     a name and a case, for a row with no id and no birth date
    anyone in    a name and a case, for any row, since the sealed person had neither
    number       a case number, id or address in free text
    whose        a person's id in free text
    name         a name in free text
    word         a case and a surname or id, in the free text of that case
    typed        the whole of a search: a surname, or the start of a name
    surname      a surname, which an order's reference must not hold
"""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from typing import Any, Self

import polars as pl

from dmap.imports.models import HashKey, Mark
from dmap.imports.withholding import spelling
from dmap.imports.withholding.spelling import MOST_WORDS, form, squash

SHORTEST_TYPED = 4
Term = tuple[str, tuple[object, ...]]  # a word that any match must hold; and the kind with its parts


def digest(key: bytes, *parts: object) -> str:
    return hashlib.blake2s("\x1f".join(map(str, parts)).encode(), key=key, digest_size=16).hexdigest()


def of_case(number: str) -> list[Term]:
    return [(case, ("case", case)), *of_text(number)] if (case := squash(number)) else []


def of_record(source_id: int, kind: str, key: str, day: date | str) -> list[Term]:
    if not (number := squash(key)):
        return []
    return [(number, ("id", source_id, number)), (number, ("id on", kind, number, day)), *of_text(key)]


def of_text(text: str) -> list[Term]:
    number = squash(text)
    return [(number, ("number" if spelling.is_telling(number) else "typed", number))] if number else []


def of_person(source_id: int | None, id_: str | None, name: str | None, born: object, case: str | None) -> list[Term]:
    number, case, terms = squash(id_), squash(case), of_name(name)
    if number:
        known: list[tuple[object, ...]] = [("person", source_id, number), ("person in", number, case)]
        known.append(("whose", number) if spelling.is_telling(number) else ("word", case, number))
        known += [("person named", number, each) for each in spelling.name_forms(name)]
        terms += [(number, parts) for parts in known]
    for surname in spelling.in_order(name)[-1:]:
        for each in spelling.name_forms(name):
            terms += [(surname, ("born", each, born))] if born else []
            terms += [(surname, ("named in" if number or born else "anyone in", each, case))] if case else []
        terms += [(surname, ("word", case, surname))] if case else []
    return terms


def of_name(name: str | None) -> list[Term]:
    """As it may stand in free text, or be typed into a search box a letter at a time."""
    said = spelling.in_order(name)
    terms: list[Term] = [(said[-1], ("name", each)) for each in spelling.name_forms(name) if " " in each]
    if said:
        for order in (said, said[:1] + said[1:][-1:], said[-1:] + said[:-1]):
            whole = "".join(order)
            starts = {whole[:length] for length in range(SHORTEST_TYPED, len(whole))} | {whole, said[-1]}
            terms += [(start, ("typed", start)) for start in starts]
        terms.append((said[-1], ("surname", said[-1])))
    return terms


def keep(seal_id: int, terms: Iterable[Term], *, lasting: bool = True) -> None:
    """They take effect on imports once they are put in force. Those that are not lasting never do."""
    key = HashKey.current()
    marks = (
        Mark(
            seal=seal_id,
            digest=digest(key, *parts),
            hint=spelling.hint(word.lstrip("0")),
            lasting=lasting and parts[0] not in ("typed", "surname"),
        )
        for word, parts in set(terms)
    )
    Mark.objects.bulk_create(marks, 5000, ignore_conflicts=True)


class Marks:
    def __init__(self, key: bytes, marks: Sequence[tuple[str, int]]) -> None:
        self._digests, self._hints = {one for one, _ in marks}, {hint for _, hint in marks}
        self._hint_column = pl.Series(list(self._hints), dtype=pl.Int64)
        self.has = lru_cache(100_000)(lambda *parts: digest(key, *parts) in self._digests)

    @classmethod
    def stored(cls, **conditions: object) -> Self:
        marks = list(Mark.objects.filter(**conditions).values_list("digest", "hint"))
        return cls(HashKey.current() if marks else b"", marks)

    def __bool__(self) -> bool:
        return bool(self._digests)

    def suspects(self, values: pl.Series) -> pl.Series:
        """Every value that could match is among these, with a few that do not."""
        return spelling.hinted(values, self._hint_column)

    def is_sealed(self, kind: str, source_id: int | None, row: dict[str, Any]) -> bool:
        """Whether a row of this kind of file is part of a sealed case, or is a sealed person."""
        has, case, number = self.has, squash(row["case"]), squash(row["id"])
        if has("case", case):
            return True
        if kind != "persons":
            return has("id", source_id, number) or has("id on", kind, number, row["day"])
        if has("person", source_id, number) or has("person in", number, case):
            return True
        return any(
            has("born", each, row["birth_date"])
            or has("person named", number, each)
            or has("anyone in", each, case)
            or (not number and not row["birth_date"] and has("named in", each, case))
            for each in spelling.name_forms(row["name"])
        )

    def naming(self, cells: Sequence[str | None], case: str | None = None) -> set[int]:
        """Which of a row's cells name a sealed person. A name may be spread over several."""
        case, found = squash(case), self._numbered(cells, "whose")
        said = [(word, at) for at, cell in enumerate(cells) if cell for word in spelling.name_words(cell)]
        sizes = [at for _, at in said]
        for place, (word, at) in enumerate(said):
            if spelling.hint(word.lstrip("0")) not in self._hints:
                continue
            if self.has("word", case, word.lstrip("0")):
                found.add(at)
            near = range(max(place - 2, 0), min(place + 3, len(said)))
            alone = [other for other, cell in enumerate(sizes) if sizes.count(cell) == 1 == sizes.count(at)]
            groups = [[said[place], said[other]] for other in {*near, *alone} - {place}]
            for size in range(3, MOST_WORDS + 1):
                groups += [said[first : first + size] for first in range(max(place - size + 1, 0), place + 1)]
            for group in groups:
                if self.has("name", form([word for word, _ in group])):
                    found |= {at for _, at in group}
        return found

    def citing(self, cells: Sequence[str | None]) -> set[int]:
        """Which cells give the number of a sealed case or record."""
        return self._numbered(cells, "number")

    def mentions(self, text: str) -> bool:
        return bool(self.has("typed", squash(text)) or self.naming([text]) or self.citing([text]))

    def mentioned(self, texts: pl.Series) -> pl.Series:
        found = [text for text in texts.filter(self.suspects(texts)).unique() if self.mentions(text)]
        return texts.is_in(found).fill_null(False)

    def _numbered(self, cells: Sequence[str | None], kind: str) -> set[int]:
        def holds(said: list[str]) -> bool:
            runs = [said[first : first + size] for first in range(len(said)) for size in range(1, MOST_WORDS + 1)]
            numbers = {"".join(run).lstrip("0") for run in (said, *runs)}
            return any(spelling.hint(number) in self._hints and self.has(kind, number) for number in numbers)

        return {at for at, cell in enumerate(cells) if cell and holds(spelling.words(spelling.without_figures(cell)))}
