"""What a request asks for, checked."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django.http import HttpRequest

from dmap.accounts.access import signed_in
from dmap.accounts.models import Clearance
from dmap.agency import projection
from dmap.agency.models import Agency
from dmap.errors import Refusal
from dmap.lookup import timeline
from dmap.lookup.history import History
from dmap.lookup.scopes import Scope

LONGEST_TEXT = 600
WIDEST_M = 1000
RADII = {"feet": ("250ft", "500ft", "1000ft"), "metres": ("75m", "150m", "300m")}
PERIODS = {"30": "30 days", "90": "90 days", "365": "12 months"}
STREAMS = {
    "main": "Citizen calls and reports",
    "alerts": "Violent or weapons",
    "reports": "Reports and arrests",
    "officer": "Officer-initiated",
    "administrative": "Administrative",
}


@dataclass(frozen=True)
class Asking:
    request: HttpRequest
    clearance: Clearance
    agency: Agency

    @classmethod
    def of(cls, request: HttpRequest) -> "Asking":
        return cls(request, signed_in(request).clearance, Agency.current())

    def exact(self, name: str) -> str:
        text = self.request.GET.get(name, "")
        if len(text) > LONGEST_TEXT:
            raise Refusal(f"That is over {LONGEST_TEXT} characters long. Search for one address, name or number.")
        return text

    def text(self, name: str) -> str:
        return " ".join(self.exact(name).split())

    def choice(self, name: str, choices: dict[str, Any], usual: str) -> str:
        """A link from another place may name a choice that this one lacks."""
        return chosen if (chosen := self.text(name)) in choices else usual

    def page(self) -> int:
        text = self.text("page") or "1"
        if not (text.isdecimal() and len(text) < 8 and int(text)):
            raise Refusal(f'"{text}" is not a page number. Give one from 1 up.')
        return int(text)

    def day(self, name: str) -> date:
        try:
            return date.fromisoformat(text) if (text := self.text(name)) else self.agency.today
        except ValueError:
            raise Refusal(f'"{self.text(name)}" is not a date. Write it as 2024-03-31.') from None

    def point(self) -> tuple[float, float]:
        try:
            lon, lat = float(self.text("lon")), float(self.text("lat"))
            if abs(lon) <= 180 and abs(lat) <= 89:
                return lon, lat
        except ValueError:
            pass
        raise Refusal("The link has no usable longitude and latitude. Click on the map again.")

    def radius(self) -> tuple[str, float]:
        """As written, and in metres."""
        text = self.text("radius") or RADII[self.agency.units][1]
        if not 0 < (metres := projection.parse_length(text)) <= WIDEST_M:
            widest = projection.show_length(WIDEST_M, self.agency)
            raise Refusal(f'"{text}" is not a radius from 0 to {widest}. For a wider view, use the map.')
        return text, metres

    def timeline(self, scope: Scope, known: History, usual: str = "main") -> dict[str, Any]:
        """The context of timeline.html."""
        stream, number = self.choice("show", STREAMS, usual), self.page()
        leading = timeline.leading(scope, known, self.clearance, self.agency, stream, number)
        shown = [name for name in STREAMS if known.entries[name] or name in ("main", stream)]
        return {
            "stream": stream,
            "streams": [(name, STREAMS[name], known.entries[name]) for name in shown],
            "entries": timeline.entries(leading, self.clearance, self.agency),
            "number": number,
            "has_more": number * timeline.PAGE < known.entries[stream],
            "known": known,
        }
