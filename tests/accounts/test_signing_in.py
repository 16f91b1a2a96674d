import base64
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connections
from django.test import Client, override_settings

from dmap.accounts import factor
from dmap.accounts.models import AuditEntry, User
from dmap.agency.models import Agency
from tests.accounts.visitors import (
    PASSWORD,
    STEP,
    code,
    enrolled,
    give_code,
    give_password,
    is_in,
    shown_key,
    shown_secrets,
    trail,
)


def at_once(actions):
    start = Barrier(len(actions))

    def run(action):
        start.wait()
        try:
            return action()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def test_codes_are_those_of_rfc_6238(monkeypatch):
    key = base64.b32encode(b"12345678901234567890").decode()
    for instant, typed in ((59, "287082"), (1111111109, "081 804"), (1234567890, "005924")):  # appendix B, last six
        for late_s, is_taken in ((0, True), (30, True), (60, False)):
            monkeypatch.setattr("django_otp.oath.time", lambda now=instant + late_s: now)
            assert factor.step_of(typed, key) == (instant // 30 if is_taken else None)
    assert factor.step_of("5924", key) is factor.step_of("٠٠٥٩٢٤", key) is factor.step_of("005924", "") is None


def test_a_first_sign_in_takes_the_notice_a_new_password_and_a_phone(db, dmap, wait):
    given = dmap("user", "add", "kim").split()[-1]
    assert "Read the notice" in give_password("kim", given, acknowledged="").answer.text
    client, rival = give_password("KIM", given, next="/map/?show=pins"), give_password("kim", given)
    for refused, reason in ((given, "you have now"), ("password1", "too common"), ("x7#kq", "too short")):
        assert reason in client.post(STEP, {"new_password": refused, "again": refused}).text
    assert not is_in(client)
    client.post(STEP, {"new_password": PASSWORD, "again": PASSWORD})
    assert rival.get(STEP).url == "/sign-in/"
    key = shown_key(client.get(STEP))
    assert "is wrong" in client.post(STEP, {"code": code(key, 5)}).text and not is_in(client)
    answer = client.post(STEP, {"code": code(key)})
    assert is_in(client) and 'href="/map/?show=pins"' in answer.text

    recovery = shown_secrets(answer)
    stored = str(User.objects.values().get()) + str(list(AuditEntry.objects.values()))
    assert len(set(recovery)) == 10 and not any(one in stored or one.replace("-", "") in stored for one in recovery)
    assert not is_in(give_code(code(key)))  # setting up spent it
    wait(1)
    assert is_in(give_code(code(key)))
    assert [subject for _, _, subject in trail(who="kim", action="sign in")] == [
        "second factor newly set up",
        "second factor given",
    ]


def test_a_code_works_once_even_if_sent_several_times_at_once(db, wait):
    kim = enrolled()
    for typed in (code(kim.factor_key), kim.codes[0].upper().replace("-", " ")):
        clients = [give_password() for _ in range(3)]
        at_once([lambda client=client, typed=typed: client.post(STEP, {"code": typed}) for client in clients])
        assert sum(map(is_in, clients)) == 1
    assert not is_in(give_code(code(kim.factor_key, -1)))  # unused, but older than one that was


def test_signing_in_leads_only_to_this_site_and_does_not_wait_for_ever(db, wait):
    kim = enrolled()
    for recovery, elsewhere in zip(kim.codes, ("https://example.org/", "//example.org", "/a\nb", "x"), strict=False):
        assert give_password(next=elsewhere).post(STEP, {"code": recovery}).url == "/"
    client = give_password()
    wait(16)
    assert client.post(STEP, {"code": code(kim.factor_key)}).url == "/sign-in/" and not is_in(client)


def test_five_failures_of_either_kind_lock_the_account_until_it_is_released(db, dmap, wait):
    kim, lee = enrolled(role="admin"), enrolled("lee")
    for name in ("kim", "KIM"):
        give_password(name, "wrong", Client(REMOTE_ADDR=f"10.0.0.{len(trail())}"))
    for _ in range(3):  # each begins with the right password
        assert User.objects.named("kim").may_act
        give_code("000000x")
    wait(24 * 60)
    assert not is_in(give_code(code(kim.factor_key))) and is_in(give_code(code(lee.factor_key), "lee"))
    assert trail(action="lock account") == [("(anonymous)", "lock account", "kim")]
    dmap("user", "unlock", "Kim")
    assert is_in(give_code(code(kim.factor_key)))


def test_failures_lapse_after_15_minutes_and_with_a_whole_sign_in(db, wait):
    kim = enrolled()
    for clear in (lambda: wait(15), lambda: give_code(code(kim.factor_key)), lambda: None):
        for _ in range(4):
            give_password(password="wrong")
        clear()
    assert User.objects.get().may_act


def test_guesses_sent_at_once_get_five_tries_in_all(db):
    enrolled()
    at_once([lambda: give_password(password="wrong")] * 8)
    assert [subject for _, _, subject in trail(outcome="failed")] == ["kim: wrong password"] * 5 + ["kim: locked"] * 3


def test_every_refusal_reads_the_same(db):
    enrolled("old", enabled_at="2020-01-01T00:00Z")
    enrolled("kim"), enrolled("off", is_active=False), enrolled("shut", locked_at="2026-01-01T00:00Z")
    tries = [("kim", "wrong"), ("mysecret", PASSWORD), ("old", PASSWORD), ("off", PASSWORD), ("shut", PASSWORD)]
    pages = {re.sub(r'value="\w+"|"\w{64}"', "", give_password(*one).answer.text) for one in tries}
    assert len(pages) == 1 and "password is wrong" in pages.pop()
    assert [subject for _, _, subject in trail(outcome="failed")] == [
        *("kim: wrong password", "(unknown account)", "old: dormant", "off: disabled", "shut: locked")
    ]


def test_an_account_unused_for_90_days_is_out_until_it_is_enabled(db, dmap, wait):
    kim = enrolled()
    for days, gets_in in ((89, True), (89, True), (90, False)):
        wait(days * 24 * 60)
        assert is_in(give_code(code(kim.factor_key))) == gets_in
    dmap("user", "unlock", "kim")
    assert is_in(give_code(code(kim.factor_key)))


def test_only_the_demo_on_loopback_goes_without_a_second_factor(db, dmap):
    given = dmap("user", "add", "kim").split()[-1]
    assert not is_in(give_password("kim", given))
    Agency.current()
    Agency.objects.update(is_demo=True)
    for elsewhere in (Client(REMOTE_ADDR="10.0.0.7"), Client(headers={"X-Forwarded-For": "127.0.0.1"})):
        assert not is_in(give_password("kim", given, elsewhere))
    for setting in ("SESSION_COOKIE_SECURE", "BEHIND_PROXY"):
        assert is_in(local := give_password("kim", given))
        with override_settings(**{setting: True}):
            assert not is_in(give_password("kim", given)) and not is_in(local)


def test_new_recovery_codes_and_a_new_phone_take_both_factors(db, wait):
    kim = enrolled()
    client, other = give_code(kim.codes[0]), give_code(kim.codes[1])
    assert client.get("/second-factor/phone/").url == "/second-factor/"
    for password, typed in (("wrong", code(kim.factor_key)), (PASSWORD, "123")):
        assert not shown_secrets(client.post("/second-factor/", {"password": password, "code": typed, "codes": ""}))
    proof = {"password": PASSWORD, "code": code(kim.factor_key)}
    renewed = shown_secrets(client.post("/second-factor/", proof | {"codes": ""}))
    assert not is_in(give_code(kim.codes[2]))

    key = shown_key(client.post("/second-factor/", {"password": PASSWORD, "code": renewed[0]}, follow=True))
    assert User.objects.get().factor_key == kim.factor_key
    assert len(shown_secrets(client.post("/second-factor/phone/", {"code": code(key)}))) == 10
    wait(1)
    assert is_in(client) and not is_in(other)
    assert not is_in(give_code(code(kim.factor_key))) and is_in(give_code(code(key)))


def test_a_reset_password_still_takes_the_phone_and_a_reset_phone_the_password(db, dmap, wait):
    kim = enrolled()
    client = give_password("kim", dmap("user", "reset", "kim").split()[-1])
    chosen = {"new_password": PASSWORD, "again": PASSWORD}
    assert "Enter your code" in client.post(STEP, chosen).text
    client.post(STEP, {"code": code(kim.factor_key)})
    assert not is_in(client)
    client.post(STEP, chosen)
    assert is_in(client)

    dmap("user", "reset", "kim", "--second-factor")
    assert not is_in(client) and not is_in(give_code(kim.codes[0]))
    assert shown_key(give_password().get(STEP)) != kim.factor_key
