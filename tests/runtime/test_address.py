import socket

import pytest

from dmap.errors import Refusal
from dmap.runtime.address import Address


def test_other_machines_are_not_served_without_https():
    with pytest.raises(Refusal, match="needs HTTPS"):
        Address("0.0.0.0", 0)


def test_loopback_is_plain_http():
    address = Address("127.0.0.1", 0)
    with address.socket:
        assert address.url() == f"http://127.0.0.1:{address.port}/"
        assert "DMAP_HTTPS" not in address.environ()


def test_declared_proxy_turns_on_https(monkeypatch):
    monkeypatch.setenv("DMAP_BEHIND_PROXY", "1")
    monkeypatch.setenv("DMAP_HOSTS", "maps.example, maps")
    address = Address("127.0.0.1", 0)
    with address.socket:
        assert address.environ() == {"DMAP_HOSTS": "maps.example,maps", "DMAP_HTTPS": "1"}
        assert address.url().startswith("https://maps.example/ ")


def test_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(Refusal, match=f"Port {port} is in use"):
            Address("127.0.0.1", port)


def test_port_out_of_range():
    with pytest.raises(Refusal, match="no port 80000"):
        Address("127.0.0.1", 80000)


def test_certificate_is_checked_before_anything_starts(tmp_path, monkeypatch):
    (tmp_path / "site.pem").write_text("not a certificate")
    monkeypatch.setenv("DMAP_TLS_CERT", str(tmp_path / "site.pem"))
    with pytest.raises(Refusal, match="Only one of"):
        Address("127.0.0.1", 0)
    monkeypatch.setenv("DMAP_TLS_KEY", str(tmp_path / "site.pem"))
    with pytest.raises(Refusal, match=r"Cannot use the certificate .*site\.pem"):
        Address("127.0.0.1", 0)
