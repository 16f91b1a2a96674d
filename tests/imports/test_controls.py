"""Pages name their own controls where the command names its flags."""

import pytest

from dmap.imports.pages import controls


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("If one does, pass --column category=COLUMN.", "If one does, set “Category”."),
        ("If it starts afresh, pass --column id=.", "If it starts afresh, set “Unique id” to None."),
        ('Or pass --column "start=Day of it" to go on.', "Or set “Date and time” to “Day of it” to go on."),
        ("Pass --crs with a code such as EPSG:2263.", "Set “Coordinate system” to a code such as EPSG:2263."),
        ("Pass another --crs.", "Set another “Coordinate system”."),
        ("Pass --date-order mdy or --date-order dmy.", "Set “Order of dates”."),
        ("Local; pass --times utc if they are.", "Local; set “Times are” to “UTC” if they are."),
        ("Name it with --population COLUMN.", "Name it under “Population column”."),
        ("Say so with --column x=", "Say so by setting “Longitude or easting” to None"),
        ("Give a later date (--as-of).", "Give a later date (“Extracted on”)."),
        ('Row 3: "--crs" and "a--b" are not dates.', 'Row 3: "--crs" and "a--b" are not dates.'),
    ],
)
def test_a_flag_becomes_its_control(said, shown):
    assert controls.named(said) == shown


def test_an_imports_page_names_no_flag(town, load, client_as):
    [batch] = load("id,date,address\n1,2024-03-04 10:00,100 OAK ST\n2,2024-03-05 10:00,100 OAK ST\n")["imports"]
    page = client_as("admin", sees_restricted=True, sees_persons=True).get(f"/data/imports/{batch}/").text
    assert "If one does, set “Category”." in page and " --" not in page
