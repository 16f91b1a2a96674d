"""Expected values are planted in conftest.py."""

import random

from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry
from dmap.review import rulings


def test_each_kind_of_search_is_suggested_and_opens(street, reader):
    detective = reader(sees_persons=True)
    for typed, first in {
        "120 oa": ("Address", "120 OAK ST"),
        "120 oak st #2": ("Address", "120 OAK ST, unit 2"),
        "100 blk oak": ("Block", "100 BLOCK OAK ST"),
        "coper kettle": ("Place", "COPPER KETTLE"),
        "P-120": ("Parcel", "P-120"),
        "24-000": ("Case", "24-0001"),
        "c1006": ("Call", "C1006"),
        "55 riv": ("In the records", "55 RIVER RD"),
        "brandt, an": ("Person", "Anton Brandt"),
        "brandt a": ("Person", "Anton Brandt"),
        "anton brant": ("Person", "Anton Brandt"),
        "tolland": ("Owner", "Mira Tolland"),
    }.items():
        hit = detective.get("/search/suggestions/", q=typed).json()["hits"][0]
        assert (hit["kind"], hit["label"]) == first
        assert detective.client.get(hit["link"]).status_code == 200
    assert detective.timeline(q="P-120") == detective.timeline(q="Copper Kettle") == [["ROBBERY"], ["FIGHT"]]
    assert detective.timeline(q="55 river road") == [["ALARM"]]
    assert "Outcome Dispersed" in detective.read(q="c1006")


def test_an_ambiguous_address_is_never_guessed(street, reader):
    assert [hit.label for hit in reader().get(q="10 main st").context["hits"]] == ["10 N MAIN ST", "10 S MAIN ST"]


def test_a_correction_applies_to_searches(street, reader):
    officer = reader()
    assert "Nothing found" in officer.read(q="the old mill")
    rulings.accept(Actor.system(), "THE OLD MILL", "120 OAK ST", (-87.998, 43.0))
    assert officer.timeline(q="the old mill") == [["ROBBERY"], ["FIGHT"]]


def test_a_point_offers_the_nearest_addresses(street, reader):
    officer = reader()
    page = officer.get("/nearby/", lon="-87.99802", lat="43.0", radius="20m").context
    assert [(label, far) for label, _, far, _ in page["addresses"][:2]] == [
        ("120 OAK ST", "5 ft"),
        ("118 OAK ST", "48 ft"),
    ]
    assert "120 OAK ST" in [one.label for one in page["neighbours"]]
    assert "outside the jurisdiction" in officer.read("/nearby/", lon="2.35", lat="48.85")


def test_searches_and_views_are_audited(street, reader):
    detective = reader(sees_persons=True)
    for typed in ("120 o", "120 oa", "120 oak", "bran", "brandt"):
        hits = detective.get("/search/suggestions/", q=typed).json()["hits"]
    detective.get(hits[0]["link"])
    detective.get(q="120 oak")
    detective.get(key="120 OAK ST", tab="persons")
    detective.get("/case/", number="24-0003")
    detective.get("/owner/", name="Mira Tolland")
    detective.get("/nearby/", lon=-88, lat=43)
    detective.get(q="C1006")
    detective.get("/cautions/new/", key="120 OAK ST")
    detective.get("/inbox/")
    logged = AuditEntry.objects.filter(who=detective.user.username).exclude(action="sign in").order_by("id")
    assert list(logged.values_list("action", "typed__text")) == [
        ("suggest", "120 o"),  # and not the letters added to it, which showed only the geobase
        ("suggest", "bran"),
        ("suggest", "brandt"),
        ("view person", None),
        ("search", "120 oak"),
        ("view address", "120 OAK ST"),
        ("view persons at address", "120 OAK ST"),
        ("view case", "24-0003"),
        ("view owner", "Mira Tolland"),
        ("view nearby", "-88.000000, 43.000000"),
        ("search", "C1006"),
        ("view record", None),
        ("view address", "120 OAK ST"),
        ("view inbox", None),
    ]


def test_any_typing_gets_an_answer_and_stays_text(street, reader):
    detective, dice = reader(sees_persons=True, sees_restricted=True), random.Random(5)
    pieces = [
        "100",
        "oak",
        "st",
        "&",
        "#",
        "'",
        '"',
        "\\",
        "%",
        "_",
        ":*",
        "!",
        "(",
        "<b>",
        "ñ",
        "²",
        "٣",
        "blk",
        "vera",
        ",",
    ]
    for _ in range(40):
        typed = dice.choice(["", " "]).join(dice.choices(pieces, k=dice.randint(1, 5)))
        detective.suggested(typed)
        assert "<b><" not in detective.get(q=f"{typed}<b><").text + detective.get(key=f"{typed}<b><").text
    for query in (
        {"page": "x"},
        {"tab": "nearby", "radius": "9mi"},
        {"tab": "persons", "as_of": "May"},
        {"q": "a" * 999},
    ):
        assert detective.client.get("/address/", {"key": "100 OAK ST"} | query).status_code == 400
    assert detective.client.get("/nearby/", {"lon": "nan", "lat": "43"}).status_code == 400


def test_a_new_installation_says_what_to_do(db, reader):
    officer = reader()
    assert "No records have been imported yet" in officer.read("/search/")
    assert "Nothing found" in officer.read(q="12 oak st")
    assert "No records have been imported" in officer.read(key="12 OAK ST")
    assert "no data" in officer.read("/nearby/", lon=-88, lat=43)


def test_a_whole_name_is_found_among_many_that_begin_like_it(street, reader, add):
    names = [f"Anna Leeds{n}" for n in range(350)] + ["Ann Lee"]
    add("persons", "".join(f"24-0003,{name},1980-01-02,Witness,\n" for name in names))
    assert reader(sees_persons=True).suggested("ann lee")[0] == ("Person", "Ann Lee")
