import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmap.imports.withholding import marks, spelling


def known(terms):
    return marks.Marks(b"key", [(marks.digest(b"key", *parts), spelling.hint(word)) for word, parts in terms])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("aZ09 -/'’_éÑßЖ中Ａ", min_size=1, max_size=12))
def test_the_quick_search_of_a_column_misses_no_word_that_the_exact_one_would_see(text):
    for word in {spelling.squash(text), *map(spelling.squash, spelling.words(text))} - {""}:
        assert spelling.hinted(pl.Series([text, None]), pl.Series([spelling.hint(word)])).to_list() == [True, False]


@pytest.mark.parametrize(
    ("text", "is_mention"),
    [
        ("O'BRIEN, SEAN P", True),
        ("saw Seán Patrick OBrien's car", True),
        ("Sean Smith met Ann Kelly and Pat O'Brien", False),
        ("ref-24.001234.csv", True),
        ("0024001234", True),
        ("24-0012345", False),
        ("24.001234", False),
        ("2024-0512", True),
        ("closed 2024-05-12", False),
    ],
)
def test_a_mention_is_found_in_any_spelling(text, is_mention):
    sealed = known(marks.of_name("Sean O'Brien") + marks.of_case("24-001234") + marks.of_case("20240512"))
    assert sealed.mentioned(pl.Series([text])).to_list() == [is_mention]


def test_a_name_is_found_across_cells():
    assert known(marks.of_name("Sean O'Brien")).naming(["OBRIEN", "theft of a car", "x", "SEAN"]) == {0, 3}
