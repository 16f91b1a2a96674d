import io
import re
from html import unescape

import polars as pl
import pytest

from dmap.accounts.models import AuditEntry
from dmap.errors import Refusal
from dmap.jobs.models import Run
from dmap.records.models import Record

FORM = "/studies/aoristic/"


@pytest.fixture(autouse=True)
def incidents(load):
    load(
        """
        id,start,end,category,lon,lat
        1,2024-07-05 22:00,2024-07-06 02:00,Burglary,-87.71,41.81
        2,2024-07-05 09:00,,Robbery,-87.69,41.81
        3,2024-07-05 09:30,,Robbery,,
        """,
        beats=True,
    )


def table(response):
    return pl.read_csv(io.BytesIO(response.getvalue()))


def test_a_selection_is_carried_from_the_index_to_the_form_and_back_from_the_result(client_as, work):
    analyst = client_as("analyst")
    link = re.search(f'href="({FORM}[^"]*)"', analyst.get("/studies/?category=burglary&hours=22-0&zoom=3").text)[1]
    page = analyst.get(unescape(link)).text
    assert re.search(r'value="burglary"[^>]* checked', page) and 'value="22,23"' in page
    assert '<details class="card" open>' in page  # the hours would otherwise be hidden

    url = analyst.post(FORM, {"category": "burglary", "hours": "22,23", "blocks": "4", "from": ""}).url
    assert "Waiting for a worker" in analyst.get(url).text
    work()
    result = analyst.get(url)
    assert "The busiest 4 hours are 22:00 to 02:00" in result.text
    again = analyst.get(f"{FORM}?{result.context['again']}").context["form"]
    assert (again.cleaned_data["blocks"], again.selection().hours) == (4, (22, 23))


def test_another_block_is_mapped_and_downloaded_without_another_run(client_as, work):
    analyst = client_as("analyst")
    url = analyst.post(FORM, {"block_hours": "22-0"}).url
    work()
    assert table(analyst.get(url + "block_by_area.csv"))["area", "sum"].rows() == [("West", 0.5), ("East", 0)]
    query = "?block_days=Fri&block_hours=9"
    page = analyst.get(url + query).text
    assert "Fri, 09:00 to 10:00, by beats" in page and "1 of 3 incidents could not be located" in page
    assert table(analyst.get(url + "block_by_area.csv" + query))["area", "sum"].rows() == [("East", 1), ("West", 0)]
    assert analyst.get(url + "block_map.png" + query).getvalue().startswith(b"\x89PNG")
    assert "is not an hour" in analyst.get(url + "?block_hours=25").text
    assert analyst.get(url + "result.json").status_code == 404
    assert Run.objects.filter(kind="study").count() == 1
    assert AuditEntry.objects.filter(action="download", who=analyst.user.username).count() == 3


def test_a_result_holds_and_opens_for_only_what_its_clearance_allows(client_as, work):
    Record.objects.filter(key="1").update(restricted=True)
    plain, cleared, officer = client_as("analyst"), client_as("analyst", sees_restricted=True), client_as("officer")
    open_url, closed_url = plain.post(FORM).url, cleared.post(FORM).url
    work()
    assert table(plain.get(open_url + "blocks.csv"))["sum"].sum() == 2
    assert table(cleared.get(closed_url + "blocks.csv"))["sum"].sum() == 3
    assert [plain.get(closed_url + name).status_code for name in ("", "blocks.csv", "summary.json")] == [404] * 3
    assert closed_url not in plain.get("/studies/").text
    assert [officer.get(url).status_code for url in ("/studies/", FORM, open_url)] == [403] * 3


def test_a_wrong_value_is_shown_in_place_and_an_unknown_key_is_refused(client_as):
    analyst = client_as("analyst")
    wrong = analyst.post(FORM, {"block_hours": "noon", "category": "Robbery"})
    assert wrong.status_code == 400 and "is not an hour" in wrong.text
    assert re.search(r'value="Robbery"[^>]* checked', wrong.text)
    assert "is not a setting" in analyst.post(FORM, {"catgory": "Robbery"}).text
    assert not Run.objects.filter(kind="study").exists()


def test_a_cancelled_run_has_no_result(client_as, work):
    analyst = client_as("analyst")
    url = analyst.post(FORM).url
    analyst.post(f"/runs/{Run.objects.latest('id').id}/cancel/")
    work()
    assert "was cancelled" in analyst.get(url).text
    assert analyst.get(url + "blocks.csv").status_code == 404


def test_the_command_refuses_a_wrong_name_or_folder_before_it_runs(dmap, tmp_path):
    with pytest.raises(Refusal, match=r"Choose from: .*aoristic"):
        dmap("analyze", "aorist", "--out", tmp_path)
    with pytest.raises(Refusal, match="cannot be made"):
        dmap("analyze", "aoristic", "--out", tmp_path / "incidents.csv")
    assert not Run.objects.filter(kind="study").exists()
