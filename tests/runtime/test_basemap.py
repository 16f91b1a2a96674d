import pytest

from dmap.errors import Refusal
from dmap.runtime import basemap


def named(url):
    return basemap.named({"DMAP_BASEMAP": url})


def test_a_server_is_named_as_tiles_or_as_wms():
    assert basemap.named({}) == {}
    assert named("https://gis.example:8443/a/{z}/{x}/{y}.png")["origin"] == "https://gis.example:8443"
    wms = named("https://gis.example/wms?map=city&LAYERS=roads,water&SERVICE=WMS")
    assert (wms["url"], wms["wms"]) == ("https://gis.example/wms?map=city", {"layers": "roads,water"})


@pytest.mark.parametrize("start", ["ftp://gis.example", "https://{s}.example", "https://a; script-src *", "https://["])
def test_only_a_plain_host_reaches_the_content_security_policy(start):
    with pytest.raises(Refusal, match="DMAP_BASEMAP"):
        named(start + "/{z}/{x}/{y}.png")
