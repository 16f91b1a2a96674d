"""The map's views, asked as its script asks them."""

import re

VIEW = {"box": "-88.01,42.98,-87.95,43.02", "zoom": "14"}


def ask(client, view="marks", status=200, **query):
    defaults = VIEW | {"summary": 1} if view == "marks" else {}
    answer = client.get(f"/map/{view}", defaults | query, HTTP_ACCEPT="application/json")
    assert answer.status_code == status, answer.content
    return answer.json()


def opened(client, mark, **query):
    """The list that a click on this mark opens."""
    action, value = mark["link"][1:].split("/")
    return ask(client, "records", **query | {"box" if action == "records" else action: value})


def download(client, what, ending, **query):
    answer = client.get("/map/download", query | {"what": what, "format": ending})
    assert answer.status_code == 200, answer.content
    return answer.getvalue()


def marks(answer, layer=0):
    return answer["map"]["layers"][layer]["marks"]


def shading(answer, layer=0):
    return {mark["label"]: mark["value"] for mark in marks(answer, layer)}


def legend(answer):
    return [key["label"] for key in answer["map"]["legend"]["keys"]]


def words(answer):
    return re.sub(r"\s+", " ", re.sub("<.*?>", " ", answer["html"], flags=re.DOTALL))
