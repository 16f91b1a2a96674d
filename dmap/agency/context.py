from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from dmap.agency.models import Agency


def agency(request: HttpRequest) -> dict[str, object]:
    return {"agency": SimpleLazyObject(Agency.current)}
