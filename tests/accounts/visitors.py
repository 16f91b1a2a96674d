"""People at the sign-in page, and a clock that can be put forward."""

import base64
import re
import time

from django.test import Client
from django_otp.oath import hotp

from dmap.accounts import factor
from dmap.accounts.audit import Actor
from dmap.accounts.models import AuditEntry, User

PASSWORD = "quiet harbour lantern"
STEP = "/sign-in/step/"


def enrolled(name="kim", **fields):
    """An account with a password of its own and a phone. Its recovery codes are `codes`."""
    user = User(username=name, **fields)
    user.set_password(PASSWORD)
    user.save()
    user.codes = factor.enrol(user, factor.new_key(), 0, Actor.system())
    return user


def code(key, steps_ahead=0):
    return f"{hotp(base64.b32decode(key), int(time.time()) // 30 + steps_ahead):06}"


def give_password(name="kim", password=PASSWORD, client=None, **more):
    client = client or Client()
    client.answer = client.post("/sign-in/", {"username": name, "password": password, "acknowledged": "1", **more})
    return client


def give_code(typed, name="kim"):
    client = give_password(name)
    client.answer = client.post(STEP, {"code": typed})
    return client


def is_in(client):
    return client.get("/session/").status_code == 200


def shown_key(answer):
    return re.search(r'id="key">([^<]+)', answer.text)[1].replace(" ", "")


def shown_secrets(answer):
    return re.findall(r"\b[a-z2-9]{5}-[a-z2-9]{5}-[a-z2-9]{5}\b", answer.text)


def trail(**conditions):
    return list(AuditEntry.objects.filter(**conditions).order_by("id").values_list("who", "action", "subject"))
