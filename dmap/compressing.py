from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware


class Middleware(GZipMiddleware):
    """Spares the tiles, which are many and compressed already."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        return response if response.get("Content-Type") == "image/png" else super().process_response(request, response)
