import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from dmap.accounts.models import AuditEntry
from dmap.jobs.models import Run
from dmap.maps import listing
from dmap.records.models import Record
from tests.maps.asking import VIEW, ask, marks, opened, shading, words


def ids(answer):
    return re.findall(r"<dt>(?:Id|Case)</dt><dd>(.*?)</dd>", answer["html"])


def test_the_default_is_the_last_28_days_and_every_record_is_accounted_for(hamlet, client_as):
    answer = ask(client_as("officer"))
    assert [answer["filters"]["values"][end] for end in ("from", "to")] == ["2024-06-03", "2024-06-30"]
    assert sorted(mark["value"] for mark in marks(answer)) == ["1 incident", "2 incidents", "3 incidents"]
    # 6 drawn, 1 unlocated and 1 retraction
    for said in (">6 incidents<", "1 of 6 incidents could not be located", "lowered by 1", "through 30 Jun 2024"):
        assert said in answer["summary"]


def test_a_pin_opens_just_its_records_and_that_is_audited(hamlet, client_as):
    client = client_as("officer")
    pin = next(mark for mark in marks(ask(client)) if mark["value"] == "2 incidents")
    listed = opened(client, pin)
    assert ids(listed) == ["A1", "A2"]
    assert "Sun 30 Jun 2024, 22:00 to Mon 1 Jul 2024, 02:00" in listed["html"]
    assert "&lt;b&gt;Open" in listed["html"]
    trail = AuditEntry.objects.filter(who=client.user.username).order_by("id")
    assert [entry.action for entry in trail if entry.action.startswith("view")] == ["view map", "view records"]
    assert trail.last().subject == "records " + ",".join(str(Record.objects.get(key=key).id) for key in ("A1", "A2"))


def test_unlocated_records_and_those_of_an_area_can_be_listed(hamlet, client_as):
    client = client_as("officer")
    assert ids(ask(client, "records", unlocated=1)) == ["LOST"]
    beat = next(mark for mark in marks(ask(client, layer="beats")) if mark["label"] == "B2")
    assert ids(opened(client, beat, layer="beats")) == ["MINUS", "A3"]


def test_restricted_records_are_in_no_count_option_or_list(hamlet, client_as):
    def seen(client):
        pins, areas = ask(client), ask(client, layer="beats")
        listed = ids(ask(client, "records", box=VIEW["box"]))
        named = [len(marks(ask(client, category=name))) for name in ("Arson", "restricted")]
        return (
            len(marks(pins)),
            len(pins["filters"]["categories"]["Categories"]),
            shading(areas)["B1"],
            len(listed),
            named,
        )

    # The cleared user goes first, so that whatever is cached holds the restricted records.
    assert seen(client_as("analyst", sees_restricted=True)) == (4, 4, "3", 6, [1, 1])
    assert seen(client_as("analyst")) == (3, 2, "2", 4, [0, 0])


def test_zero_no_data_and_no_residents_are_kept_apart(hamlet, client_as):
    client = client_as("officer")
    counts, rates = ask(client, layer="beats"), ask(client, layer="beats", measure="rate")
    assert shading(counts) == {"B1": "2", "B2": "2", "B3": "0", "Suburb": "No data"}
    assert shading(rates) == {"B1": "4", "B2": "No residents", "B3": "0", "Suburb": "No data"}  # 2 of 500
    assert "1 of 6 incidents lies in no area" in counts["summary"]
    cells = words(ask(client, "table", layer="beats", measure="rate"))
    assert "B1 2 500 4.00 B3 0 100 0.00 B2 2 No residents Suburb No data" in cells


def test_a_period_without_data_is_not_zero(hamlet, client_as):
    answer = ask(client_as("officer"), layer="beats", **{"from": "2020-01-01", "to": "2020-12-31"})
    assert set(shading(answer).values()) == {"No data"}
    assert ">No data<" in answer["summary"]


def test_only_analysts_are_offered_an_export_and_it_has_the_dates_shown(hamlet, client_as):
    assert "export" not in ask(client_as("officer"))["summary"]
    summary = ask(client_as("analyst"), category="Robbery")["summary"]
    assert 'name="from" value="2024-06-03"' in summary
    assert 'href="/studies/?records=incidents&amp;category=Robbery&amp;from=2024-06-03&amp;to=2024-06-30"' in summary


def test_the_export_form_starts_an_export_of_the_same_selection(hamlet, client_as):
    client = client_as("analyst")
    summary = ask(client, category="Robbery")["summary"]
    hidden = dict(re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', summary))
    assert client.post(re.search(r'action="(.*?)"', summary)[1], hidden | {"format": "csv"}).status_code == 302
    selection = Run.objects.get(kind="export").parameters["selection"]
    assert selection == "records=incidents&category=Robbery&from=2024-06-03&to=2024-06-30"


def test_a_bad_link_is_refused_by_name(hamlet, client_as):
    client = client_as("officer")
    bad = {"box": "1,2,nan,4", "zoom": "25", "last": "ever", "layer": "wards", "measure": "mean", "category": "Zz"}
    bad |= dict.fromkeys(("show", "classes", "breaks", "compare", "step", "cell", "frame", "weigh"), "1e99x")
    for key, value in bad.items():
        assert value in ask(client, status=400, **{key: value})["error"]
    assert "lower zoom" in ask(client, status=400, box="-180,-85,180,85")["error"]
    assert '"0" is not a page' in ask(client, "records", 400, page="0")["error"]


def test_paging_reaches_each_record_once(hamlet, client_as, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 3)
    client = client_as("officer")
    pages = [ask(client, "records", box=VIEW["box"], last="all", page=number) for number in (1, 2)]
    assert [ids(page) for page in pages] == [["A1", "A2", "AWAY"], ["A3", "OLD"]]
    assert ["Older" in page["html"] for page in pages] == [True, False]


def test_an_empty_installation_says_what_to_do(db, client_as):
    assert "Ask an admin" in client_as("officer").get("/map/").text
    assert marks(ask(client_as("officer"))) == []


@pytest.mark.parametrize(
    ("precision", "said"), [("day", "Fri 5 Jul 2024, time unknown"), ("month", "July 2024, day unknown")]
)
def test_an_unknown_time_is_not_shown_as_midnight(precision, said):
    record = Record(start=datetime(2024, 7, 5, 5, tzinfo=UTC), precision=precision)
    assert listing.when(record, ZoneInfo("America/Chicago")) == said
