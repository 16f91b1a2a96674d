import re
from datetime import date, timedelta
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from dmap.accounts.models import User
from dmap.jobs import runner
from dmap.jobs.models import Run
from dmap.records.models import Code
from tests.hostile import town
from tests.hostile.marks import NEXT_HEADER, marked
from tests.signing_in import sign_in_client


class Admin(Client):
    def send(self, url, values=()):
        """Post a form that must be accepted, do the work that it queues, and give the path that it leads to."""
        answer = self.post(url, dict(values))
        assert answer.status_code == 302 or answer["Content-Type"] == "application/json", re.findall(
            r'class="(?:errorlist|notice error).*', answer.text
        )
        assert answer.status_code < 400, answer.text
        while run := Run.objects.filter(status="queued").order_by("id").first():
            runner.execute(run.id)
        assert not list(Run.objects.filter(status="failed").values_list("error"))
        return getattr(answer, "url", url)

    def upload(self, text):
        """A browser and Django between them drop quotes, entities and backslashes from a file's name."""
        return SimpleUploadedFile("='><img src=x>{{7*7}}#panic()$^$.csv", f"sep=,\n{text}".encode())


def quoted(*cells):
    return ",".join('"{}"'.format(str(cell).replace('"', '""')) for cell in cells) + "\n"


@pytest.fixture(scope="module")
def admin(database_copy, tmp_path_factory):
    """A client with every right, in the hostile town. Its tests add to one database, and none needs another's work."""
    with database_copy("dmap"):
        town.load(tmp_path_factory.mktemp("hostile"))
        client = Admin()
        client.user = User.objects.create(username="admin", role="admin", sees_restricted=True, sees_persons=True)
        sign_in_client(client, client.user)

        client.send("/data/categories/list/", {"name": town.CATEGORY, "groups": ["violent"]})
        codes = Code.objects.values_list("source__kind", "source__name", "text")
        rows = [quoted(*code, town.CATEGORY, "", "citizen" * (code[0] == "calls"), "yes") for code in codes]
        mapping = "kind,source,code,category,groups,initiator,reviewed\n" + "".join(rows)
        client.send("/data/categories/upload/", {"file": client.upload(mapping)})
        assert set(Code.objects.values_list("category__name", flat=True)) == {town.CATEGORY}

        client.home = client.get("/address/", {"q": town.HOME}).context["site"]
        caution = {"text": marked("caution"), "reason": marked("caution reason") + NEXT_HEADER}
        here = urlencode({"key": client.home.key})
        client.send(f"/cautions/new/?{here}", caution | {"expires": date.today() + timedelta(9)})
        client.send(f"/watches/new/?{here}")
        shaded = urlencode({"show": "areas", "layer": town.TRACTS, "category": town.CATEGORY})
        client.send("/map/saved", {"name": marked("saved view"), "query": shaded, "shared": "on"})
        yield client


@pytest.fixture
def drawn(monkeypatch):
    """Every piece of text that matplotlib draws. To read any as mathematics fails."""
    from matplotlib.backends.backend_agg import RendererAgg
    from matplotlib.mathtext import MathTextParser

    texts, draw = [], RendererAgg.draw_text

    def draw_text(self, gc, x, y, text, *others, **named):
        texts.append(text)
        return draw(self, gc, x, y, text, *others, **named)

    monkeypatch.setattr(RendererAgg, "draw_text", draw_text)
    monkeypatch.setattr(MathTextParser, "parse", lambda _, text, *__, **___: pytest.fail(f"Read as maths: {text}"))
    return texts
