from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dmap.accounts.access import allow
from dmap.accounts.models import Role
from dmap.agency.models import Agency
from dmap.outputs import tiles


@allow(Role.OFFICER)
@require_safe
def tile(request: HttpRequest, edition: str, style: str, density: int, zoom: str, x: int, y: int) -> HttpResponse:
    if (
        style not in tiles.STYLES
        or density not in (1, 2)
        or zoom not in tiles.ZOOMS
        or max(x, y) >= 2 ** tiles.ZOOMS[zoom]
    ):
        raise Http404
    current = tiles.Edition.of(Agency.current())
    response = HttpResponse(tiles.png(current, style, density, tiles.ZOOMS[zoom], x, y), content_type="image/png")
    if edition == current.name:  # a page opened before an import still gets tiles, but must not keep them
        response["Cache-Control"] = "private, max-age=31536000, immutable"
    return response
