"""Using a running site over HTTP as a browser does, and things to ask it for."""

import gzip
import http.client
import json
import re
import time
from dataclasses import dataclass
from datetime import date, timedelta
from html import unescape
from urllib.parse import urlencode

from django.utils.html import strip_tags

from dmap.outputs.basemap.view import TILE, View, to_degrees, to_world
from tests.sites import command

SCREEN = (1330, 930)  # pixels asked for by a window of 1366 by 800
SHOWS = ("pins", "categories", "repeats", "density", "grid", "streets", "areas")
CSRF = "a" * 32  # Django asks only that the cookie and the header agree
BOUNDARY = "next-part-of-this-form"
MOST_TRIES = 30


def within(folder, **calls):
    """Call functions of `facts` in that data folder's own environment, each with its list of arguments."""
    results = ", ".join(f"facts.{name}(*{list(arguments)!r})" for name, arguments in calls.items())
    script = f"import json; from tests.benchmarks import facts; print(json.dumps([{results}]))"
    return json.loads(command(folder, "shell", "-v0", "-c", script))


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes
    seconds: float  # until the last byte
    tries: int


class Visitor:
    def __init__(self, site, cookie="", token=""):
        self.host = site.url.removeprefix("http://")
        self.headers = {"Cookie": f"{cookie}; csrftoken={CSRF}", "X-CSRFToken": CSRF}
        self.headers = {"Authorization": f"Bearer {token}"} if token else self.headers

    def get(self, path, query=None):
        return self._ask("GET", f"{path}?{urlencode(query, doseq=True)}" if query else path)

    def post(self, path, fields=None, files=None):
        """`files` holds a name and bytes for each field."""
        if not files:
            return self._ask("POST", path, urlencode(fields or {}, doseq=True), "application/x-www-form-urlencoded")
        parts = [(f'name="{field}"', str(value).encode()) for field, value in (fields or {}).items()]
        parts += [(f'name="{field}"; filename="{name}"', content) for field, (name, content) in files.items()]
        body = b"".join(
            f"--{BOUNDARY}\r\nContent-Disposition: form-data; {naming}\r\n\r\n".encode() + content + b"\r\n"
            for naming, content in parts
        )
        return self._ask(
            "POST", path, body + f"--{BOUNDARY}--\r\n".encode(), f"multipart/form-data; boundary={BOUNDARY}"
        )

    def _ask(self, method, path, body=None, content_type=None):
        """As the map's script does, it asks again when the server says that it is busy."""
        headers = self.headers | {"Accept-Encoding": "gzip"} | ({"Content-Type": content_type} if content_type else {})
        began = time.perf_counter()
        for tries in range(1, MOST_TRIES + 1):  # noqa: B007
            connection = http.client.HTTPConnection(self.host, timeout=600)
            try:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                content = response.read()
            finally:
                connection.close()
            if response.status != 429 or not path.startswith("/map/"):
                break
            time.sleep(1)
        seconds = time.perf_counter() - began
        content = gzip.decompress(content) if response.getheader("Content-Encoding") else content
        return Answer(response.status, response.headers, content, seconds, tries)

    def is_over(self, run):
        return "HX-Refresh" in self.get(f"/runs/{run}/progress/").headers


def complaint(answer):
    """What a page or the API says is wrong."""
    text = answer.body.decode(errors="replace")
    found = re.search('(?s)class="errorlist.*?<li>(.*?)</li>', text) or re.search("(?s)<main.*?>(.*?)</main>", text)
    return " ".join(unescape(strip_tags(found[1]) if found else text).split())


def with_ids(extract, number):
    """A file of `facts.extract`, with ids and flats that differ for each number."""
    header, *lines = extract.splitlines()
    rows = (b"L%d-%d,%s" % (number, at, line.replace(b"@", b"%d" % (number % 900))) for at, line in enumerate(lines))
    return b"\n".join([b"id," + header, *rows])


def typed(text, dice):
    """As much of it as someone has typed so far."""
    return text[: dice.randint(min(2, len(text)), len(text))].lower()


def selection(known, dice, longest_days=None):
    """Of a week up to all dates; half have a category, and half hours, weekdays, an area or a circle."""
    kind = dice.choice(list(known["kinds"]))
    *ends, categories = known["kinds"][kind]
    first, through = map(date.fromisoformat, ends)
    span = (through - first).days + 1
    days = min(dice.choice([7, 28, 90, 365, longest_days or span]), span)
    last = through - timedelta(dice.randint(0, span - days))
    lon, lat = (dice.uniform(*known["bounds"][axis::2]) for axis in (0, 1))
    more = [
        *[{}] * 4,
        {"hours": "22-2"},
        {"weekdays": "Fri-Sun"},
        {"area": dice.choice(known["areas"])},
        {"within": f"1mi of POINT({lon:.5f} {lat:.5f})"},
    ]
    category = dice.choice(["", dice.choice(categories)])
    return {"records": kind, "from": last - timedelta(days - 1), "to": last, "category": category} | dice.choice(more)


def whole_city(known):
    return window(View.fitting(known["bounds"], *SCREEN, 18).zoom // 0.5 / 2, known["bounds"], 0.5, 0.5)


def somewhere(known, dice):
    return window(dice.randint(23, 36) / 2, known["bounds"], dice.uniform(0.2, 0.8), dice.uniform(0.2, 0.8))


def window(zoom, bounds, across, up):
    west, south, east, north = bounds
    x, y = to_world([west + across * (east - west), south + up * (north - south)])[0] * 2**zoom
    (west, north), (east, south) = to_degrees(View(zoom, x - SCREEN[0] / 2, y - SCREEN[1] / 2, *SCREEN).box())
    return {"box": f"{west:.6f},{south:.6f},{east:.6f},{north:.6f}", "zoom": f"{zoom:g}"}


def tile(known, point, zoom, beside=(0, 0)):
    """The path of the base map's tile under a point, or so many tiles from it."""
    x, y = (to_world(point)[0] * 2**zoom // TILE + beside).astype(int)
    return f"/tiles/{known['tiles']}/light/1/{zoom:g}/{x}/{y}.png"
