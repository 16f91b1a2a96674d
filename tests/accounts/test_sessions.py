from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from dmap.accounts.models import User
from tests.accounts.visitors import PASSWORD, enrolled, give_code, is_in, trail
from tests.signing_in import sign_in_client

OPENED = {"Sec-Fetch-Mode": "navigate", "Sec-Fetch-User": "?1"}


def test_only_what_a_person_does_puts_off_the_idle_sign_out(db, client_as, wait):
    requests = [
        (True, lambda client: client.get("/password/", headers=OPENED)),
        (True, lambda client: client.get("/password/")),
        (True, lambda client: client.post("/session/")),
        (False, lambda client: client.get("/password/", headers={"Sec-Fetch-Mode": "navigate"})),  # a script's reload
        (False, lambda client: client.get("/password/", headers={"Sec-Fetch-Mode": "cors"})),
        (False, lambda client: client.get("/password/", headers={"HX-Request": "true"})),
        (False, lambda client: client.get("/runs/1/progress/")),
        (False, lambda client: client.get("/session/")),
    ]
    for number, (is_activity, send) in enumerate(requests):
        client = client_as("officer")
        wait(29)
        send(client)
        wait(1)
        assert is_in(client) == is_activity, number
    assert "signed out after 30 idle minutes" in client.get("/sign-in/").text
    assert trail()[-1] == (client.user.username, "sign out", "after 30 idle minutes")


def test_a_session_ends_after_12_hours_however_busy_and_in_a_vehicle_too(db, client_as, wait):
    busy, parked = client_as("officer"), client_as("officer", in_vehicle=True)
    for _ in range(35):
        wait(20)
        busy.post("/session/")
    assert busy.get("/session/").json() == parked.get("/session/").json() == {"left": 1200, "idles": False}
    wait(20)
    assert not is_in(busy) and not is_in(parked)


def test_activity_is_written_about_once_a_minute(db, client_as, wait):
    client = client_as("officer")
    with CaptureQueriesContext(connection) as queries:
        for _ in range(20):
            wait(0.1)
            client.post("/session/")
    writes = [query for query in queries if query["sql"].startswith(("UPDATE", "INSERT"))]
    assert len(writes) == 2


def test_a_change_of_role_clearance_or_standing_ends_the_accounts_sessions_for_good(db, dmap, client_as):
    for change, back in (
        (["change", "--role", "analyst"], ["change", "--role", "officer"]),
        (["change", "--grant", "persons"], ["change", "--revoke", "persons"]),
        (["disable"], ["unlock"]),
        (["reset"], ["unlock"]),
    ):
        client = client_as("officer")
        dmap("user", "change", client.user.username, "--full-name", "Kim Roe")
        assert is_in(client)
        for action, *options in (change, back):
            dmap("user", action, client.user.username, *options)
        assert not is_in(client), change


def test_a_new_password_ends_other_sessions_and_guessing_the_old_one_locks(db):
    kim, other = enrolled(), Client()
    client = give_code(kim.codes[0])
    sign_in_client(other, kim)
    change = {"password": PASSWORD, "new_password": "slow river stones", "again": "slow river stones"}
    client.post("/password/", change)
    assert is_in(client) and not is_in(other) and User.objects.get().check_password("slow river stones")
    for _ in range(5):
        assert "password is wrong" in client.post("/password/", change).text
    assert not is_in(client)
