"""Names and numbers, whatever their case, accents, punctuation, order of words or leading zeros.

Stored hashes depend on these recipes.
"""

import re
import unicodedata

import polars as pl

from dmap.imports.reading import cells

MOST_WORDS = 5  # of a name, or of a number with its punctuation
HINTS = 1_000_003
_POSSESSIVE = r"['’]S\b|['’]"
_FIGURES = re.compile(
    r"(?<![\w-])(\d{4}-[01]\d-[0-3]\d|\d\d?/\d\d?/\d{2,4})(?![\d-])|\d\d?:\d\d(:\d\d)?|^-?\d+\.\d*[1-9]\d*$"
)
_SUFFIXES = {"JR", "SR", "II", "III", "IV", "MR", "MRS", "MS"}


def words(text: str) -> list[str]:
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.category(c).startswith("M"))
    return re.findall(r"[^\W_]+", re.sub(_POSSESSIVE, "", text.upper()))


def squash(text: str | None) -> str:
    return "".join(words(text or "")).lstrip("0")


def is_telling(number: str) -> bool:
    """Whether a squashed number, met in free text, is unlikely to be a house number, a year or a word."""
    return (not number.isalpha() and len(number) >= (6 if number.isdecimal() else 4)) or len(number) >= 10


def without_figures(text: str) -> str:
    """Dates, times and coordinates are no case numbers, though 2024-05-12 has the digits of 2024-0512."""
    return _FIGURES.sub(" ~ ", text)


def name_words(text: str) -> list[str]:
    return [word for word in words(text) if len(word) > 1 and word not in _SUFFIXES]


def in_order(name: str | None) -> list[str]:
    """A name's words with the surname last, and without initials and suffixes."""
    before, _, after = (name or "").partition(",")
    return name_words(after) + name_words(before)


def name_forms(name: str | None) -> set[str]:
    """The whole name, and its first and last words alone."""
    said = in_order(name)
    return {form(said), form(said[:: len(said) - 1 or 1])} if said else set()


def form(said: list[str]) -> str:
    return " ".join(sorted(said))


def hint(squashed: str) -> int:
    """One of a million buckets: quick to work out for a whole column, so that few cells need a keyed hash."""
    text = squashed.encode()
    return (int.from_bytes(text[:7]) % HINTS * 31 + int.from_bytes(text[-7:])) % HINTS


def hinted(values: pl.Series, hints: pl.Series) -> pl.Series:
    """Which values hold a word, or a run of words, with one of these hints."""
    distinct = values.drop_nulls().unique()
    plain = cells.mend(
        distinct, distinct.str.contains(r"[^ -~]"), lambda some: some.str.normalize("NFKD").str.replace_all(r"\pM", "")
    )
    texts = plain.str.to_uppercase().to_frame("word").with_row_index("at")
    word = pl.col("word")
    is_several = texts["word"].str.contains(r"[^A-Z0-9]")
    several = texts.filter(is_several).with_columns(word.str.replace_all(_POSSESSIVE, ""))
    each = several.with_columns(word.str.extract_all(r"[\pL\pN]+")).explode("word").drop_nulls()
    runs = [texts.filter(~is_several), several.with_columns(word.str.replace_all(r"[^\pL\pN]", "")), each]
    run = each["word"]
    for further in range(1, MOST_WORDS):
        run = run + each["word"].shift(-further)
        runs.append(each.with_columns(word=run).filter(pl.col("at") == pl.col("at").shift(-further)))
    digits = word.str.strip_chars_start("0").str.encode("hex")
    head, tail = (end.str.to_integer(base=16, strict=False) for end in (digits.str.head(14), digits.str.tail(14)))
    is_hit = ((head % HINTS * 31 + tail) % HINTS).is_in(hints.implode())
    found = pl.concat(runs).lazy().filter(is_hit).select("at").unique().collect()
    return values.is_in(distinct.gather(found["at"]).implode()).fill_null(False)
