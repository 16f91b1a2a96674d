"""Template filters, available on every page."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django import template

from dmap import phrases
from dmap.agency.models import Agency

register = template.Library()


@register.filter
def local(instant: datetime | None, agency: Agency) -> str:
    """An instant on the agency's clock."""
    if not instant:
        return ""
    moment = instant.astimezone(ZoneInfo(agency.timezone or "UTC"))
    return f"{phrases.day(moment)}, {moment:%H:%M}" + ("" if agency.timezone else " UTC")
