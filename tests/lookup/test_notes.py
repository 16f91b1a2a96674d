"""Cautions and watches, on the street of conftest.py."""

import json
from datetime import timedelta

from dmap.agency.models import Agency
from dmap.geobase.models import Area
from dmap.lookup.models import Caution, Watch


def warn(officer, key, days=30, reason="Bit an officer"):
    form = {"text": "Large dog", "reason": reason, "expires": Agency.current().today + timedelta(days)}
    return officer.client.post(f"/cautions/new/?key={key}", form)


def test_a_caution_has_an_author_a_reason_and_an_expiry(street, reader):
    author, other = reader(), reader()
    assert warn(author, "100 OAK ST", reason="").context["form"].errors.keys() == {"reason"}
    assert warn(author, "100 OAK ST", days=-1).context["form"].errors.keys() == {"expires"}
    warn(author, "100 OAK ST", days=0)
    assert f"Caution: Large dog Bit an officer {author.user.username}" in other.read(q="100 oak #4")
    assert "Caution at 100 OAK ST: Large dog" in other.read(q="102 oak")  # the same parcel
    assert "Large dog" not in other.read(q="104 oak")
    Caution.objects.update(expires=Agency.current().today - timedelta(1))
    page = other.read(q="100 oak")
    assert "Caution:" not in page and "Past cautions (1)" in page


def test_only_its_author_or_an_analyst_ends_a_caution(street, reader):
    warn(reader(), "100 OAK ST")
    path = f"/cautions/{Caution.objects.get().id}/end/"
    assert reader().client.post(path).status_code == 403
    analyst = reader("analyst")
    analyst.client.post(path)
    assert f"ended by {analyst.user.username}" in analyst.read(q="100 oak")


def test_a_caution_follows_its_address_when_the_geobase_learns_it(street, reader, add, work):
    officer = reader()
    warn(officer, "9 PINE")
    assert "Caution: Large dog" in officer.read(q="9 pine")
    add("addresses", "9 W PINE AVE,P-9,-88.001,43.002\n")
    work()
    assert "Caution: Large dog" in officer.read(q="9 w pine ave")


def test_a_watch_reports_only_what_is_new_there(street, reader, add, work, dmap, tmp_path):
    ring = [[-88.01, 43.005], [-87.99, 43.005], [-87.99, 43.01], [-88.01, 43.01], [-88.01, 43.005]]
    beat = {"type": "Feature", "properties": {"name": "7"}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    (tmp_path / "beats.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [beat]}))
    dmap("import", "areas", tmp_path / "beats.geojson")
    officer = reader()
    for query in ("key=120 OAK ST", "key=120 OAK ST", "key=100 OAK ST", "lon=-87.9964&lat=43&radius=20m"):
        officer.client.post(f"/watches/new/?{query}")
    officer.client.post("/watches/new/", {"area": Area.objects.get().id})
    rows = {"120 OAK ST": "STABBING", "138 OAK ST": "THEFT", "10 N MAIN ST": "ALARM", "110 OAK ST": "FIGHT"}
    for _ in range(2):
        add("calls", "".join(f"N{n},,2024-03-11 10:00,{what},{at},\n" for n, (at, what) in enumerate(rows.items())))
        work()
    assert officer.user.unread == 3
    told = {one.title: officer.timeline(path=f"/inbox/{one.id}/") for one in officer.user.inbox}
    assert told == {
        "New activity: 120 OAK ST": [["STABBING"]],
        "New activity: within 66 ft of 43.00000, -87.99640": [["THEFT"]],
        "New activity: beats 7": [["ALARM"]],
    }
    assert officer.user.unread == 0
    stranger = reader().client
    assert stranger.get(f"/inbox/{officer.user.inbox[0].id}/").status_code == 404
    assert stranger.post(f"/watches/{Watch.objects.earliest('id').id}/stop/").status_code == 404


def test_a_notice_never_gives_away_a_restricted_record(street, reader, add, work):
    officer, cleared = reader(), reader(sees_restricted=True)
    for one in (officer, cleared):
        one.client.post("/watches/new/?key=136 OAK ST")
    add("incidents", "24-0010,2024-03-08 10:00,RAPE,136 OAK ST,Open\n")
    work()
    assert (officer.user.unread, cleared.user.unread) == (0, 1)
    add("incidents", "24-0011,2024-03-08 11:00,THEFT,136 OAK ST,Open\n")
    work()
    assert "1 citizen call or case" in officer.read("/inbox/")
    add("persons", "24-0011,Kit Young,2012-01-01,Suspect,130 OAK ST\n")  # a child, which restricts the case
    work()
    assert (officer.user.unread, cleared.user.unread) == (0, 2)
    cleared.user.sees_restricted = False
    assert cleared.user.unread == 0
