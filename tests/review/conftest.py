"""The hand-sized town of the import tests, and an analyst to work in it."""

import itertools

import polars as pl
import pytest

from tests.imports.conftest import _town, exported, load, town  # noqa: F401


@pytest.fixture
def report(load):  # noqa: F811
    """Import one incident at each address, and return their ids. Other columns are lists or single values."""
    numbers = itertools.count(1)

    def run(*addresses, source="reports", **columns):
        ids = [f"R{next(numbers):04}" for _ in addresses]
        given = {"id": ids, "start": "2024-05-13 10:30", "category": "THEFT", "address": list(addresses)} | columns
        flags = [flag for name in given for flag in ("--column", f"{name}={name}")]
        load(pl.DataFrame(given).write_csv(), "--source", source, *flags)
        return ids

    return run


class Desk:
    """The review queue's requests, as its page makes them."""

    def __init__(self, client):
        self.client = client

    def _json(self, method, path, values, status=200):
        answer = getattr(self.client, method)(f"/geocoding/{path}", values, HTTP_ACCEPT="application/json")
        assert answer.status_code == status, answer.content
        return answer.json()

    def listed(self, **query):
        items = self.client.get("/geocoding/", query).context["items"]
        return [(item["text"], item.get("records")) for item in items]

    def detail(self, text):
        return self._json("get", "text/", {"text": text})

    def search(self, text):
        return self._json("get", "suggest/", {"text": text})["options"]

    def rule(self, text, kind, status=200, **values):
        return self._json("post", "rule/", {"text": text, "kind": kind, **values}, status)

    def accept(self, text, option):
        return self.rule(text, "accept", target=option["label"], lon=option["lon"], lat=option["lat"])

    def undo(self, ruling, status=200):
        return self._json("post", f"corrections/{ruling['id']}/undo/", {"text": ruling["text"]}, status)


@pytest.fixture
def desk(town, client_as):  # noqa: F811
    return Desk(client_as("analyst"))
