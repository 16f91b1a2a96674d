"""Expected counts are read off the rows in `town`."""

import io
import re

import pypdf
import pytest

from dmap.accounts.models import AuditEntry
from dmap.errors import Refusal
from dmap.geobase.models import Property
from dmap.jobs.models import Run
from dmap.outputs import pdf
from dmap.reports.dossier import cases, gathering
from tests.reports.town import MARKUP, layer, load, point, words

MARCH = ("from=2024-03-01", "to=2024-03-10")
CALLS = "call_id,case_number,date,call_type,address,disposition\n"
INCIDENTS = "case_number,date,offense,address,disposition\n"


@pytest.fixture
def ask(client_as, work):
    """Make a report through its pages, and return the run and the PDF's words."""

    def make(name, client, **given):
        page = client.post(f"/reports/{name}/", given).url
        work()
        run = client.get(page).context["run"]
        return run, words(client.get(f"/runs/{run.id}/download/").getvalue())

    return make


def test_each_case_is_listed_and_officers_own_calls_are_kept_apart(town, report):
    said = report("address", "address=100 oak street", *MARCH)
    assert "2 citizen calls, 1 offence report and 0 arrests at 100 OAK ST" in said
    counted, apart = said.split("Each call and case")[1].split("Officers' own checks and stops: not counted")
    assert "1 24-0001 Fri 1 Mar 2024, 22:10 Call C1 FIGHT Report taken" in counted
    assert "Arrest A1 BATTERY (elsewhere; not counted)" in counted and "NOISE COMPLAINT (unit 4)" in counted
    assert "C3" not in counted and "C4" not in counted and "C3 BUSINESS CHECK" in apart and "C4 OUT OF SERVICE" in apart
    assert "that name only the block (1)" in said and "C5" not in said
    # The seven other taverns have 3, 1 and no citizen calls. The business check at 102 is not among them.
    assert 'all 7 other addresses with the assessor\'s land use "Tavern"' in said
    assert "Citizen calls 2 0 3 6 0 1" in said


def test_licensed_places_are_compared_by_licence_type_without_those_that_cannot_be_counted(town, report, tmp_path):
    bars = [
        (point(0, 0), {"name": f"Bar {n}", "address": f"{n} Oak St", "licence": "Class B"}) for n in range(100, 112, 2)
    ]
    bars += [(point(0, 0), {"name": "Bar None", "address": "", "licence": "Class B"})]
    load(
        tmp_path / "bars.geojson",
        layer(*bars, (point(0, 0), {"name": "Shop", "address": "150 Oak St", "licence": "Class A"})),
    )
    said = report("address", "address=100 Oak St", *MARCH)
    assert 'all 5 other addresses with the licence type "Class B"' in said and "Left out: 1 with no sure" in said


def test_many_similar_places_are_counted_as_a_few_are(town, report, monkeypatch):
    monkeypatch.setattr("dmap.reports.dossier.similar.MOST_ASKED_FOR", 0)
    said = report("address", "address=100 Oak St", *MARCH)  # of the 7 other taverns, one has 1 call and one has 3
    assert "Citizen calls 2 0 3 6 0 1" in said


def test_no_records_and_no_data_are_told_apart_and_neither_reads_as_safe(town, report):
    quiet = report("address", "address=120 Oak St", *MARCH)
    assert "is recorded at 120 OAK ST. That does not show that nothing happened there" in quiet
    assert "No similar places are known" in quiet
    before = report("address", "address=100 Oak St", "from=2020-01-01", "to=2020-12-31")
    assert "There is no data for 100 OAK ST from 1 Jan 2020 to 31 Dec 2020" in before
    assert "Citizen calls no data" in before and "median" not in before


def test_a_sale_in_the_period_is_pointed_out(town, report):
    Property.objects.filter(parcel="P100").update(sale_date="2024-03-02")
    assert "The property was sold on 2 Mar 2024" in report("address", "address=100 Oak St", *MARCH)


def test_a_long_history_is_summed_or_refused(town, report, monkeypatch):
    monkeypatch.setattr(cases, "MOST_APART", 0)
    assert "Type Calls BUSINESS CHECK 1" in report("address", "address=100 Oak St")
    monkeypatch.setattr(gathering, "MOST_ENTRIES", 1)
    with pytest.raises(Refusal, match="has 2 calls and cases in this period"):
        report("address", "address=100 Oak St")


def test_restricted_records_and_persons_leak_through_no_pdf(town, ask, client_as, report, tmp_path):
    officer, cleared = client_as("officer"), client_as("officer", sees_restricted=True, sees_persons=True)
    given = {"address": "100 Oak St", "from": "2024-03-01", "to": "2024-03-09"}

    def seen(client, name="address", **more):
        """Without who made it, and when."""
        said = ask(name, client, **(given if name == "address" else {"address": "100 Oak St"}), **more)[1]
        return re.sub(r"Prepared by .*? with DMAP|Run \d+", "", said)

    before = seen(officer), seen(officer, "school-zone")
    hidden = {
        "24-0777": "100 OAK ST APT 9",
        "24-0778": "104 OAK ST",
        "24-0779": "UNKNOWN",
        "24-0780": "100 BLOCK OAK ST",
    }
    rows = "".join(f"{case},2024-03-07 13:00,RAPE,{address},Open\n" for case, address in hidden.items())
    (tmp_path / "more").mkdir()
    load(tmp_path / "more/incidents.csv", INCIDENTS + rows)
    load(tmp_path / "more/calls.csv", CALLS + "C77,24-0777,2024-03-07 13:00,WELFARE CHECK,100 OAK ST APT 9,Report\n")
    assert (seen(officer), seen(officer, "school-zone")) == before
    assert (seen(cleared, restricted="no"), seen(cleared, "school-zone")) == before
    assert officer.post("/reports/address/", given | {"restricted": "yes"}).status_code == 400
    assert "RAPE" not in report("address", "address=100 Oak St")
    # Nothing at 102 is restricted, but a record at 104 is, and that is one of the places that it is compared with.
    assert "Includes restricted records" in report("address", "address=102 Oak St", "restricted=yes")

    run, said = ask("address", cleared, **given, restricted="yes")
    assert "24-0777" in said and "Includes restricted records" in said
    assert "Lindqvist" not in said and "250 OAK" not in said and "260 OAK" not in said
    for path in (f"/reports/made/{run.id}/", f"/runs/{run.id}/download/"):
        assert officer.get(path).status_code == 404
    assert not Run.objects.filter(kind=run.kind, sees_persons=True).exists()


def test_an_address_that_only_restricted_records_know_is_not_given_away(town, client_as, tmp_path):
    def answer():
        return client_as("officer").post("/reports/address/", {"address": "77 Hidden Ln"}).context["form"].errors

    before = answer()
    load(tmp_path / "incidents.csv", INCIDENTS + "24-0900,2024-03-07 13:00,RAPE,77 HIDDEN LN,Open\n")
    assert answer() == before and "is not one known place" in before["__all__"][0]


def test_making_viewing_and_downloading_are_audited(town, ask, client_as):
    officer = client_as("officer")
    run, said = ask("address", officer, address="100 Oak St")
    actions = AuditEntry.objects.filter(who=officer.user.username, subject=f"run {run.id}").values_list(
        "action", flat=True
    )
    assert set(actions) == {"start place report", "report address", "view report", "download"}
    assert f"Prepared by {officer.user.username}" in said


def test_an_address_typed_over_the_linked_one_replaces_it(town, client_as):
    officer, link = client_as("officer"), "/reports/address/?key=100+OAK+ST&unit=4&address=100+OAK+ST"
    for typed, title in (("100 OAK ST", "100 OAK ST, unit 4"), ("104 Oak St", "104 OAK ST")):
        page = officer.post(link, {"address": typed, "key": "100 OAK ST", "unit": "4"}, follow=True)
        assert page.context["run"].title == f"Address dossier: {title}"


def test_markup_in_imported_text_stays_text(town, report, tmp_path):
    quoted = '"' + MARKUP.replace('"', '""') + '"'
    load(tmp_path / "calls.csv", CALLS + f"C99,,2024-03-05 10:00,FIGHT,100 OAK ST,{quoted}\n")
    load(tmp_path / "schools.geojson", layer((point(0, 50), {"name": MARKUP})))
    assert MARKUP in report("address", "address=100 Oak St")
    assert MARKUP in report("school-zone", "address=100 Oak St")


def test_markup_stays_text_in_every_part_of_a_document(db, dmap):
    blocks = [
        MARKUP,
        pdf.Heading(MARKUP),
        pdf.Bullets([MARKUP]),
        pdf.Pairs([("a", MARKUP)]),
        pdf.Rows([MARKUP], [[MARKUP]]),
    ]
    document = pdf.Document(MARKUP, MARKUP, MARKUP, [*blocks, "nul\0" + "x" * 300], marking=MARKUP)
    letter = pdf.render(document)
    assert words(letter).count(MARKUP) == 11  # the title is at the foot too
    dmap("configure", "--timezone", "Europe/Paris", "--units", "metres")
    widths = [round(pypdf.PdfReader(io.BytesIO(one)).pages[0].mediabox.width) for one in (letter, pdf.render(document))]
    assert widths == [612, 595]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("address", [], "Give the address"),
        ("address", ["address=Oak St"], "not one known place"),
        ("address", ["address=100 Oak St", "from=2024-03-09", "to=2024-03-01"], "ends .* before it begins"),
        ("address", ["address=100 Oak St", "limit=5ft"], '"limit" is not a setting'),
        ("school-zone", ["address=100 Oak St", "limit=1000"], "Give a number and a unit"),
        ("school-zone", ["address=100 Oak St", "limit=50mi"], "Give a limit from"),
        ("adress", [], "There is no report"),
    ],
)
def test_bad_settings_are_refused_and_write_nothing(town, report, tmp_path, name, settings, message):
    with pytest.raises(Refusal, match=message):
        report(name, *settings)
    assert not list(tmp_path.iterdir())
