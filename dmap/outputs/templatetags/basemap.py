from typing import Any

from django import template
from django.conf import settings
from django.urls import reverse

from dmap.agency.models import Agency
from dmap.outputs import map_keys, tiles

register = template.Library()


@register.simple_tag
def basemap_settings() -> dict[str, Any]:
    """What `createMap` needs to know."""
    agency = Agency.current()
    edition = tiles.Edition.of(agency)
    first = reverse("outputs:tile", args=[edition.name, "light", 1, 0, 0, 0])
    return {
        "tiles": first.removesuffix("light/1/0/0/0.png") + "{style}/{density}/{z}/{x}/{y}.png",
        "bounds": edition.bounds,
        "deepest": tiles.DEEPEST_ZOOM,
        "outside": settings.BASEMAP,
        "corners": map_keys.CORNERS,
        "units": agency.units,
    }
