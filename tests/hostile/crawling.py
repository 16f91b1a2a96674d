"""Follows every link, and notes whose hostile text arrives in each format and what goes wrong on the way."""

import re
from collections import Counter, defaultdict, deque
from urllib.parse import parse_qsl, urljoin, urlsplit

from django.urls import Resolver404, URLResolver, get_resolver, resolve

from tests.hostile import marks, reading

# Of links to one view that differ only in an id or in what they select, one is followed; but of these views, all.
EACH = ("imports:batch", "imports:rejected", "imports:source", "studies:download", "studies:form", "weekly:picture")
CHOOSING = ("tab", "what", "format")  # keys whose value picks what is shown


def routes(resolver=None, prefix="/"):
    """Each route's path, with 1 for whatever it takes."""
    for entry in (resolver or get_resolver()).url_patterns:
        path = prefix + str(entry.pattern)
        yield from routes(entry, path) if isinstance(entry, URLResolver) else [re.sub(r"<[^>]+>", "1", path)]


class Crawler:
    def __init__(self, client, headers, drawn):
        self.client, self.headers, self.drawn = client, headers, drawn
        self.arrived, self.faults = defaultdict(set), []
        self._seen, self._alike = set(), Counter()
        self._within = ("/",)

    def stay_within(self, *prefixes):
        self._within = prefixes

    def follow(self, urls, must_open=True):
        queue = deque((url, must_open) for url in urls)
        while queue:
            url, must_open = queue.popleft()
            if url not in self._seen:
                self._seen.add(url)
                links = (urljoin(url, link).partition("#")[0] for link in self._open(url, must_open))
                queue.extend((link, True) for link in links if self._is_new(link))

    def _is_new(self, link):
        parts = urlsplit(link)
        if (
            link in self._seen
            or not link.startswith(self._within)
            or link.startswith(("/static/", "/sign-", "/tiles/"))
        ):
            return False
        try:
            view = resolve(parts.path).view_name
        except Resolver404:
            return True
        chosen = frozenset(pair for pair in parse_qsl(parts.query) if pair[0] in CHOOSING)
        kind = (parts.path if view in EACH else view, chosen, bool(parts.query))
        self._alike[kind] += 1
        return self._alike[kind] == 1

    def check(self, **expected):
        """Nothing went wrong, and in each named format the text of these places arrived whole."""
        self.arrived["png"] = marks.arrived("".join(self.drawn))
        assert not self.faults, "\n".join(self.faults)
        assert not {form: missing for form, places in expected.items() if (missing := places - self.arrived[form])}

    def _open(self, url, must_open):
        try:
            answer = self.client.get(url, headers=self.headers if url.startswith("/api/v1/") else {})
            content = answer.getvalue()
            assert "X-Planted" not in answer and not re.search(r"[\r\n]", "".join(answer.headers.values()))
            assert answer.status_code < (400 if must_open else 500), f"{answer.status_code} {content[-400:]}"
            if answer.status_code == 302:
                return [answer.url]
            if url.endswith("/original/"):  # the file as it was sent, byte for byte
                return []
            form, texts, links = reading.read(content, answer["Content-Type"])
            self.arrived[form] |= marks.arrived("\0".join(texts))
            return links
        except Exception as error:
            self.faults.append(f"{url}: {error!r}"[:900])
            return []
