"""Text cells as text, identifiers, numbers and flags, however a person or a spreadsheet wrote them."""

from collections.abc import Callable

import polars as pl

_ABSENT = ["NA", "N/A", "n/a", "NULL", "null", "(null)", "<Null>", "<NA>", "\\N", "None", "NaN", "nan", "NaT"]
_SPREADSHEET_ERRORS = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"]
_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "‐": "-", "−": "-", "⁄": "/"}
_PLACEHOLDER = r"(?i)^(?:[-0.?*x ]+|unk(?:nown)?|none|pending|tbd|redacted|not available|no case)$"
_ROUNDED_BY_SPREADSHEET = r"^\d(?:[.,]\d+)?[eE]\+\d\d$"
YES = ["1", "1.0", "y", "yes", "t", "true", "x", "-1"]  # Access writes true as -1
NO = ["0", "0.0", "n", "no", "f", "false"]


def mend(values: pl.Series, needs: pl.Series, repair: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a costly repair to only the cells that need it."""
    at = needs.fill_null(False).arg_true()
    return values.clone().scatter(at, repair(values.gather(at))) if len(at) else values


def text(values: pl.Series) -> pl.Series:
    """Trimmed, single-spaced and in one Unicode form; null where a cell is blank or says that it is."""
    values = mend(values, values.str.contains(r"[^ -~]|^[ =']| $|  "), _tidy)
    absent = values.is_in(["", *_ABSENT, *_SPREADSHEET_ERRORS])
    return values.set(absent, None) if absent.any() else values


def _tidy(values: pl.Series) -> pl.Series:
    return (
        values.str.replace_all("½", " 1/2", literal=True)
        .str.normalize("NFKC")
        .str.replace_many(_TYPOGRAPHY)
        .str.replace_all(r"[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u00ad]", "")
        .str.replace_all(r"\s\s+|[^\S ]", " ")
        .str.strip_chars()
        .str.replace(r"""^="(.*)"$|^'(\d[^']*)$""", "$1$2")  # the two ways to keep leading zeros in a spreadsheet
    )


def label(values: pl.Series) -> pl.Series:
    """A code that passed through a column of numbers: "4.0" is "4"."""
    return mend(values, values.str.contains(r"[.,]0+$"), _without_zero_fraction)


def _without_zero_fraction(values: pl.Series) -> pl.Series:
    return values.str.replace(r"^(\d+)(?:\.0|,0|\.0{4,})$", "$1")


def identifier(values: pl.Series) -> pl.Series:
    """A label that names one thing, so that "UNKNOWN" or "0" on many rows joins none of them."""
    return label(values).set(values.str.contains(_PLACEHOLDER).fill_null(False), None)


def ungrouped(values: pl.Series) -> pl.Series:
    """Whole numbers without the thousands separators that a spreadsheet's format added."""
    grouped = values.str.contains(r"^[1-9]\d{0,2}(?:(?:,\d{3})+|(?:[. ]\d{3}){2,})$")
    return mend(values, grouped, lambda v: v.str.replace_all(r"\D", ""))


def is_rounded(values: pl.Series) -> pl.Series:
    """Long identifiers that a spreadsheet has rewritten, as 4.20E+15, losing their last digits."""
    return values.str.contains(_ROUNDED_BY_SPREADSHEET).fill_null(False)


def decimal_mark(sample: pl.Series, when_unsure: str = ".") -> str:
    """By the cells that can be read only one way: "1,5" and "1.234.567" against "1.5" and "1,234,567"."""

    def votes(mark: str, other: str) -> int:
        sure = rf"[{mark}](?:\d{{1,2}}|\d{{4,}})$|(?:\d{{4}}|^-?0|\D\d{{3}})[{mark}]\d+$|[{other}]\d{{3}}[{other}]"
        return int((sample.str.contains(sure) & ~sample.str.contains(rf"[{mark}].*[{mark}]")).sum())

    point, comma = votes(".", ","), votes(",", ".")
    return when_unsure if point == comma else "." if point > comma else ","


def number(values: pl.Series, mark: str = ".") -> pl.Series:
    """Finite numbers, else null. `mark` settles only the cells that could be read both ways, such as "1,234"."""
    plain = values.cast(pl.Float64, strict=False)
    doubtful = plain.is_null() & values.is_not_null()
    if mark == ",":
        doubtful |= values.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").fill_null(False)
    if doubtful.any():
        plain = plain.scatter(doubtful.arg_true(), _written_number(values.filter(doubtful), mark))
    return plain.set(~plain.is_finite().fill_null(True), None)


def _written_number(values: pl.Series, mark: str) -> pl.Series:
    bare = values.str.replace_all(r"[$€£%°' ]|\+$", "").str.replace(r"^\((.*)\)$|^(.*)-$", "-$1$2")
    cell = pl.col("cell")
    commas_group = cell.str.contains(r"^[-+]?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?$")
    if mark == ",":
        commas_group &= ~cell.str.contains(r"^[^,.]*,\d{3}$")
    points_group = cell.str.contains(r"^[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?$")
    if mark == ".":
        points_group &= ~cell.str.contains(r"^[^,.]*\.\d{3}$")
    plain = (
        pl.when(commas_group)
        .then(cell.str.replace_all(",", ""))
        .when(points_group)
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .otherwise(cell.str.replace(",", "."))
    )
    return bare.to_frame("cell").select(plain.cast(pl.Float64, strict=False)).to_series()


def integer(numbers: pl.Series) -> pl.Series:
    return numbers.set((numbers != numbers.round()).fill_null(False), None).cast(pl.Int32, strict=False)


def share(sample: pl.Series, pattern: str) -> float:
    """The part of a column's filled cells that match."""
    filled = sample.drop_nulls()
    return int(filled.str.contains(pattern).sum()) / len(filled) if len(filled) else 0.0


def fill(sample: pl.Series) -> float:
    return sample.count() / len(sample) if len(sample) else 0.0


def is_flag(sample: pl.Series) -> bool:
    return bool(sample.drop_nulls().str.to_lowercase().is_in(YES + NO).all())
