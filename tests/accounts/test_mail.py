import os

import pytest

from dmap.accounts import mail
from dmap.errors import Refusal
from tests.mailbox import mailbox

TO = ["chief@police.example"]


def test_a_mail_is_its_subject_and_a_link(monkeypatch):
    with mailbox(monkeypatch) as received:
        mail.send(TO, "It is ready", "/reports/1/")
    [message] = received
    assert (message["To"], message["Subject"]) == (TO[0], "It is ready")
    assert message.get_content().split()[-1] == "https://dmap.police.example/reports/1/"


def test_mail_is_off_without_a_server(monkeypatch):
    with mailbox(monkeypatch) as received:
        monkeypatch.delenv("DMAP_SMTP_URL")
        mail.send(TO, "It is ready", "/")
    assert not received and not mail.is_on()


def test_nothing_is_sent_in_the_clear_unless_that_is_asked_for(monkeypatch):
    with mailbox(monkeypatch, "smtp") as received, pytest.raises(Refusal, match="STARTTLS"):
        mail.send(TO, "It is ready", "/")
    assert not received


def test_a_subject_cannot_add_a_header(monkeypatch):
    with mailbox(monkeypatch) as received, pytest.raises(Refusal, match="No mail was sent"):
        mail.send(TO, "Ready\nBcc: other@police.example", "/")
    assert not received


def test_a_mistyped_setting_is_explained_without_its_password(monkeypatch):
    with mailbox(monkeypatch):
        monkeypatch.setenv("DMAP_SMTP_URL", os.environ["DMAP_SMTP_URL"].replace("smtp+plain://", "smpt://ann:secret@"))
        with pytest.raises(Refusal, match="must read like") as refused:
            mail.send(TO, "It is ready", "/")
    assert "secret" not in str(refused.value)
