"""Ids, categories, addresses and coordinates of records. The data is invented."""

import json
from hashlib import blake2s

import pytest
from pyproj import Transformer
from pytest import approx

from dmap.errors import Refusal
from dmap.imports.reading import RETRACTION, Layout, header_changes

MILWAUKEE = (-88.07, 42.92, -87.86, 43.19)


def table(header, *rows):
    return "\n".join([f"date,{header}", *(f"2024-05-13 22:30,{row}" for row in rows)]) + "\n"


@pytest.mark.parametrize("name", ["OBJECTID", "_id", "FID", "Agency ID", "Row"])
def test_a_row_number_is_not_an_id(load, name):
    assert load(table(f"{name},address", "7,1 OAK ST", "8,2 OAK ST"))["id"] == [None, None]


def test_a_case_number_is_preferred_to_an_id_that_counts_rows(load):
    assert load(table("ID,Case No,address", "1,24-7,1 OAK ST", "2,24-9,2 OAK ST"))["id"] == ["24-7", "24-9"]


def test_a_number_that_starts_again_each_year_is_not_an_id(load):
    rows = [f"{year}-01-0{n},10{n},{n}{year} OAK ST" for year in (2023, 2024) for n in range(1, 6)]
    loaded = load("\n".join(["date,Incident No,address", *rows]))
    assert set(loaded["id"]) == {None} and any("not used as the id" in note for note in loaded.layout.notes)


def test_rows_of_one_event_share_its_id(load):
    assert (
        load(table("Incident No,Offense,address", *["7.0,THEFT,1 OAK ST", "7,ARSON,1 OAK ST"] * 3))["id"] == ["7"] * 6
    )


def test_arrests_are_not_merged_by_their_case(load):
    arrests = load(table("Case No,Charge", "24-7,THEFT", "24-7,THEFT"), "arrests")
    assert arrests["id"] == [None, None] and arrests["case"] == ["24-7"] * 2


def test_placeholders_and_spreadsheet_damage_join_nothing(load):
    loaded = load(table("Case No,Parcel", "4.20E+15,0012003", "4.20E+15,4.20E+15", "UNKNOWN,1", "0,2", '"1,234,567",3'))
    assert loaded["id"] == [None, None, None, None, "1234567"] and loaded["parcel"][:2] == ["0012003", "4.20E+15"]
    assert loaded.counted('"Parcel" a spreadsheet has damaged') == 1


def test_the_fingerprint_follows_its_fixed_recipe(load):
    # 2024-05-14 03:30 UTC is minute 28,594,290 since 1970; the coordinates are in steps of 0.0001 degrees.
    line = "28594290\t\t-879100\t430400\tTHEFT\t\t\t1 OAK ST\t\t\t"
    loaded = load(table("type,address,lon,lat,count", *(f"Theft,1 Oak St,-87.91,43.04,{n}" for n in (1, 1, -1))))
    expected = blake2s(line.encode()).hexdigest()[:24]
    assert loaded["fingerprint"] == [expected, expected, expected + RETRACTION] and loaded["count"] == [1, 1, -1]


@pytest.mark.parametrize(
    ("header", "row", "codes"),
    [
        ("Offense 1,Offense 2,Offense 3", "THEFT,ARSON,", ["THEFT", "ARSON"]),
        ("Theft,Arson,Robbery", "1,1,0", ["Arson", "Theft"]),
        ("Crime Code,Crime Description,Premise Type", "510,THEFT,STREET", ["THEFT"]),
        ("Offenses", "2701 Assault / 2706 Threats", ["2701 Assault", "2706 Threats"]),
        ("Offense", "BURGLARY / BREAKING", ["BURGLARY / BREAKING"]),
    ],
)
def test_codes(load, header, row, codes):
    assert load(table(f"{header},address", f"{row},1 OAK ST"))["codes"] == [codes]


@pytest.mark.parametrize(
    ("header", "row", "address"),
    [
        ("HSE_NBR,SFX,DIR,STREET,STTYPE", "14,A,N,OAK,ST", "14A N OAK ST"),
        ("Street Number,Street Name,Cross Street", "0,OAK ST,2ND AVE", "OAK ST & 2ND AVE"),
        ("Location,Cross Street", "14   OAK ST,2ND AVE", "14 OAK ST"),
        ("Location,Cross Street", "2ND AVE,OAK ST", "2ND AVE & OAK ST"),
        ("Block,Street Name,Suffix", "400,OAK ST,NW", "400 BLOCK OAK ST NW"),
        ("PropertyHouseNum,PropertyAddress", "14,OAK ST", "14 OAK ST"),
        ("address_number_primary,address_road_primary,address_sfx_primary", "14,OAK,AVE", "14 OAK AVE"),
        ("100 Block Address", "400 OAK ST", "400 BLOCK OAK ST"),
        ("Victim Address,Location Type,Location", "9 ELM ST,STREET,14½ OAK ST", "14 1/2 OAK ST"),
        ("Location", '"14 OAK ST\n(43.04, -87.91)"', "14 OAK ST"),
    ],
)
def test_address(load, header, row, address):
    assert load(table(header, row))["address"] == [address]


@pytest.mark.parametrize("bounds", [MILWAUKEE, None])
def test_implausible_coordinates_give_no_dot_and_lose_no_row(load, bounds):
    points = ["-87.91,43.04"] * 6 + ["0,0", "43.04,-87.91", "2558156,397104", "-91.68,36.61", "inf,"]
    loaded = load(table("lon,lat", *points), bounds=bounds)
    assert loaded["lon"] == [-87.91] * 6 + [None] * 5
    assert (loaded.counted("swapped"), loaded.counted("far from"), loaded.counted("zero")) == (1, 2, 2)


@pytest.mark.parametrize("bounds", [MILWAUKEE, None])
def test_swapped_columns_are_named_and_read_the_right_way(load, bounds):
    loaded = load(table("X,Y", "43.04,-87.91"), bounds=bounds)
    assert (loaded["lon"], loaded["lat"]) == ([-87.91], [43.04])
    assert any('"X", "Y" are swapped' in note for note in loaded.layout.notes)


def test_a_place_that_would_also_exist_swapped_is_read_as_named(load):
    assert load(table("lon,lat", "36.82,-1.29"), timezone="UTC")["lon"] == [36.82]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("geo", '"(43.04, -87.91)"'),
        ("geo", "POINT (-87.91 43.04)"),
        ("lat,lon", "43.04 N,87.91 W"),
        ("lat,lon", "43°2'24\"N,87°54'36\"W"),
        ("lat,lon", '"43,040","-87,910"'),
    ],
)
def test_spellings_of_a_point(load, header, row):
    loaded = load(table(header, row))
    assert loaded["lon"] + loaded["lat"] == approx([-87.91, 43.04])


def test_projected_coordinates_are_never_guessed_silently(load):
    to_feet = Transformer.from_crs(4326, 32054, always_xy=True)
    text = table("x,y", *('"{:,.0f}","{:,.0f}"'.format(*to_feet.transform(-87.91, 43 + n / 100)) for n in range(12)))
    assert load(text).asked == ["crs"]
    (question,) = load(text, bounds=MILWAUKEE, known_crs=["EPSG:4326", "EPSG:26916"]).layout.questions
    assert "EPSG:32054" in question.choices and "--crs" in question.text
    known = load(text, bounds=MILWAUKEE, known_crs=["EPSG:26916", "EPSG:32054"])
    assert known["lon"] == approx([-87.91] * 12, abs=1e-5) and any("EPSG:32054" in n for n in known.layout.notes)
    assert load(text, bounds=MILWAUKEE, crs="EPSG:2263").asked == load(text, crs="4326").asked == ["crs"]


def test_where_keep_zone_and_restricted(load):
    text = table(
        "address,District,Weapon,Juvenile,Agency", "1 OAK ST,4.0,KNIFE,Y,PD", "2 OAK ST,4,,N,pd", "3 OAK ST,5,,,SO"
    )
    loaded = load(text, where={"agency": ["PD"]}, keep=["weapon"])
    assert loaded.skipped == 1 and loaded["zone"] == ["4", "4"] and loaded["restricted"] == [True, False]
    assert json.loads(loaded["extra"][0]) == {"Weapon": "KNIFE"} and loaded["extra"][1] is None


def test_a_file_without_a_header_takes_positions_from_one(load):
    loaded = load("A7,2024-05-13 22:30,NOISE,1 OAK ST\n", columns={"id": ["1"], "category": ["3"]})
    assert loaded.rows.select("row", "id", "codes", "address").row(0) == (1, "A7", ["NOISE"], "1 OAK ST")


def test_what_is_lacking_is_named(load):
    assert load(table("type", "THEFT")).asked == ["address"]
    assert load(table("type", "THEFT"), columns={"address": []})["address"] == [None]
    assert load("type,address\nTHEFT,1 OAK ST\n").asked == ["start"]
    assert '"Kind"' in load(table("address", "1 OAK ST"), columns={"category": ["Kind"]}).layout.questions[0].text
    with pytest.raises(Refusal, match='no field "colour"'):
        load(table("address", "1 OAK ST"), columns={"colour": ["address"]})


def test_a_saved_layout_reads_next_month_alike(load):
    may = load("When,Spot,What\n13/05/2024,1 OAK ST,NOISE\n", columns={"category": ["What"]})
    saved = Layout.from_json(json.loads(json.dumps(may.layout.to_json())))
    june = load("WHAT,when,spot,Case No\nDOG,01/06/2024,2 OAK ST,24-7\n", hints=saved.as_hints())
    assert saved == may.layout
    assert (june.local(), june["codes"], june["id"]) == (["2024-06-01 00:00"], [["DOG"]], [None])
    assert header_changes(saved.header, ["WHAT", "when", "Place"]) == [
        'The column "Spot" is gone.',
        'The column "Place" is new.',
    ]
