"""The base map as cached XYZ tiles."""

import hashlib
from dataclasses import dataclass

from django.core.cache import cache

from dmap import __version__
from dmap.agency.models import Agency
from dmap.geobase.models import Jurisdiction

DEEPEST_ZOOM = 19
# Half steps let a town fill the window, which whole ones can leave half empty.
ZOOMS = {f"{halves / 2:g}": halves / 2 for halves in range(2 * DEEPEST_ZOOM + 1)}
STYLES = ("light", "dark", "light-names", "dark-names")
CACHE_S = 30 * 86400


@dataclass(frozen=True)
class Edition:
    """All that the drawing depends on. Its name is in each tile's address, so a browser may keep tiles for good."""

    name: str
    bounds: tuple[float, float, float, float] | None

    @classmethod
    def of(cls, agency: Agency) -> "Edition":
        bounds = Jurisdiction.bounds()
        return cls(
            hashlib.sha256(repr((__version__, agency.geobase_revision, bounds)).encode()).hexdigest()[:12], bounds
        )


def png(edition: Edition, style: str, density: int, zoom: float, x: int, y: int) -> bytes:
    key = f"tile:{edition.name}:{style}:{density}:{zoom}:{x}:{y}"
    if (picture := cache.get(key)) is None:
        from dmap.outputs.basemap import drawing  # matplotlib is slow to import

        picture = drawing.tile(edition.name, style, density, zoom, x, y)
        cache.set(key, picture, CACHE_S)
    return picture
