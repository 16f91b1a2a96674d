"""The tile server that an agency may name in place of DMAP's own base map. Only browsers ask it for anything."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

from dmap.errors import Refusal

_HOST = re.compile(r"([a-z0-9-]+\.)*[a-z0-9-]+(:[0-9]{1,5})?", re.IGNORECASE)


def named(environ: Mapping[str, str]) -> dict[str, object]:
    """What `basemap.js` needs, and the `origin` for the content security policy. Empty if no server is named."""
    if not (url := environ.get("DMAP_BASEMAP", "").strip()):
        return {}
    fault = Refusal(
        "DMAP_BASEMAP is not a tile server. Give https://HOST/PATH/{z}/{x}/{y}.png, or a WMS address with its layers: "
        "https://HOST/PATH?layers=NAME"
    )
    try:
        parts = urlsplit(url)
    except ValueError:
        raise fault from None
    if parts.scheme not in ("http", "https") or not _HOST.fullmatch(parts.netloc):
        raise fault
    server: dict[str, object] = {"origin": f"{parts.scheme}://{parts.netloc}"}
    server["credit"] = environ.get("DMAP_BASEMAP_CREDIT", "")
    places = set(re.findall(r"\{(.*?)\}", url))
    if places in ({"z", "x", "y"}, {"z", "x", "-y"}):
        return server | {"url": url}
    pairs = parse_qsl(parts.query)
    standard = ("layers", "styles", "format", "version", "transparent", "service", "request")
    wms = {key.lower(): value for key, value in pairs if key.lower() in standard[:-2]}
    if places or not wms.get("layers"):
        raise fault
    others = urlencode([pair for pair in pairs if pair[0].lower() not in standard])
    return server | {"url": parts._replace(query=others).geturl(), "wms": wms}
