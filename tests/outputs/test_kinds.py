import json
import re
from datetime import date
from io import BytesIO

import polars as pl
import pytest
from matplotlib.image import imread

from dmap.outputs import drawing, scales
from dmap.outputs.kinds import Axis, Chart, Findings, Grid, Result, Series, Table
from dmap.outputs.maps import Map
from dmap.outputs.templatetags.outputs import output
from dmap.reports.weekly import added

TEXT = r"<b>$\bad$</b>"  # markup to a browser, and a broken formula to matplotlib
CHART = Chart(
    "c",
    TEXT,
    ["a", TEXT, "c"],
    [Series(TEXT, [-2, None, 6]), Series("line", [1, None, 3], "line", [0, None, 2], [2, None, 4])],
    TEXT,
    [TEXT],
)
GRID = Grid("g", TEXT, Axis("r", [TEXT, "y"]), Axis("c", ["p", TEXT]), [[0, 4], [None, 8]], TEXT, [[0, 1]], [TEXT])
FRAME = pl.DataFrame(
    {TEXT: ["0012003", None], "n": [-1, None], "x": [0.1, None], "is": [True, None], "on": [date(2024, 3, 4), None]}
)


def test_amounts_get_thousands_separators_and_years_and_ids_do_not():
    frame = pl.DataFrame({"count": [12345], "last_year": [2019], "year": [2024], "parcel_id": [70001], "cell": [8002]})
    table = Table("t", "T", frame)
    assert re.findall(r'<td class="number">(.*?)<', output(table)) == ["12,345", "2,019", "2024", "70001", "8002"]
    printed = added._printed(table)
    assert printed.rows == [["12,345", "2,019", "2024", "70001", "8002"]] and printed.right == [0, 1, 2, 3, 4]
    assert table.frame["count"][0] == 12345  # which is what is downloaded


def test_a_result_survives_json():
    outputs = [CHART, GRID, Map("m", "Map"), Table("t", "T", FRAME), Table("empty", "E", FRAME.clear())]
    result = Result(Findings(["So."], ["But."], ["Not."], {"n": 1}), outputs)
    back = Result.from_json(json.loads(json.dumps(result.to_json())))
    assert back.findings == result.findings
    assert [output(one) for one in back.outputs] == [output(one) for one in outputs]
    assert back.find(Table, "t").frame.equals(FRAME)
    assert back.find(Table, "empty").frame.schema == FRAME.schema


def test_what_is_not_finite_is_kept_as_no_data():
    kept = Table("t", "T", pl.DataFrame({"x": [float("nan"), float("inf"), 1.5]})).to_json()
    assert kept["frame"] == [["x", "Float64", [None, None, 1.5]]]


@pytest.mark.parametrize("one", [CHART, GRID, Table("t", TEXT, FRAME, [TEXT])])
def test_on_a_page_text_stays_text_and_no_data_is_not_zero(one):
    page = output(one)
    assert "<b>" not in page and "&lt;b&gt;" in page
    assert "no data" in page


def test_large_numbers_have_fewer_decimals_on_a_page():
    page = output(Table("t", "T", pl.DataFrame({"value": [-122.4194, -1234.567, 2345678.9]})))
    assert all(f">{text}<" in page for text in ("-122.419", "-1,234.6", "2,345,679"))


def test_bars_stand_on_zero_in_proportion():
    assert scales.ticks(CHART) == [-2, 0, 2, 4, 6]  # so zero is 75% of the way down
    assert 'd="M3.333,75.0V100.0h26.667V75.0zM70.000,75.0V0.0h26.667V75.0z"' in output(CHART)


def test_shades_run_from_zero_to_the_greatest():
    assert scales.cells(GRID) == [[(0, "0"), (4, "4")], [(None, "no data"), (7, "8")]]


@pytest.mark.parametrize(("one", "colour"), [(CHART, scales.COLOURS[0]), (GRID, scales.SHADES[7])])
def test_pictures_are_drawn_in_the_colours_of_the_page(one, colour):
    pixels = (imread(BytesIO(drawing.png(one, ["Caption."])))[..., :3] * 255).round()
    assert (pixels == list(bytes.fromhex(colour[1:]))).all(axis=2).mean() > 0.03


def test_a_grid_of_few_rows_has_room_between_its_title_and_its_headings():
    grid = Grid("g", "Title, with descenders", Axis("Row", ["a"]), Axis("Column", list("ABCD")), [[1, 2, 3, 4]], "")
    is_blank = (imread(BytesIO(drawing.png(grid)))[:, :, :3] > 0.98).all(axis=(1, 2))
    title_starts = is_blank.argmin()
    title_ends = title_starts + is_blank[title_starts:].argmax()
    assert is_blank[title_ends:].argmin() > drawing.DPI / 10
