"""Where the site listens, and the rule that only loopback goes without HTTPS."""

import errno
import http.client
import ipaddress
import os
import socket
import ssl
from pathlib import Path

from dmap.errors import Refusal


class Address:
    """The listening socket. It stays open while the web server restarts, so visitors wait and are not turned away."""

    def __init__(self, host: str, port: int, listen: bool = True) -> None:
        self.tls_files = _tls_files()
        self.behind_proxy = os.environ.get("DMAP_BEHIND_PROXY") == "1"
        self.https = bool(self.tls_files) or self.behind_proxy
        family, self._ip = _resolve(host)
        if not self._ip.is_loopback and not self.https:
            raise Refusal(
                f"Other machines can reach {host}, so the site needs HTTPS. Set DMAP_TLS_CERT and DMAP_TLS_KEY to your "
                "certificate and its key, or DMAP_BEHIND_PROXY=1 if a proxy in front of DMAP provides HTTPS."
            )
        named = [name.strip() for name in os.environ.get("DMAP_HOSTS", "").split(",") if name.strip()]
        own = [] if self._ip.is_unspecified else [f"[{host}]" if ":" in host else host]
        self.names = named or list(dict.fromkeys([*own, *([socket.gethostname()] if self.https else []), "localhost"]))
        self._own_name = self.names[0].lstrip(".").replace("*", "localhost") if self.https else own[0]
        if not self.https and self._own_name not in self.names:
            self.names.append(self._own_name)
        self.port = port
        if listen:
            self.socket = _listen(family, str(self._ip), port)
            self.port = self.socket.getsockname()[1]

    def environ(self) -> dict[str, str]:
        return {"DMAP_HOSTS": ",".join(self.names)} | ({"DMAP_HTTPS": "1"} if self.https else {})

    def url(self) -> str:
        if self.behind_proxy:
            return f"https://{self._own_name}/ (point your proxy at port {self.port})"
        return f"{'https' if self.https else 'http'}://{self._own_name}:{self.port}/"

    def health(self, seconds: float = 1) -> int | None:
        """The status that GET /health gives, if anything answers."""
        loopback = "127.0.0.1" if self._ip.version == 4 else "::1"
        place = (loopback if self._ip.is_unspecified else str(self._ip), self.port)
        client = http.client.HTTPConnection(*place, timeout=seconds)
        if self.tls_files:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # the other end is our own socket
            client = http.client.HTTPSConnection(*place, timeout=seconds, context=context)
        headers = {"Host": self._own_name} | ({"X-Forwarded-Proto": "https"} if self.https else {})
        try:
            client.request("GET", "/health", headers=headers)
            return client.getresponse().status
        except (OSError, http.client.HTTPException):
            return None
        finally:
            client.close()


def _tls_files() -> tuple[Path, Path] | None:
    certificate, key = os.environ.get("DMAP_TLS_CERT"), os.environ.get("DMAP_TLS_KEY")
    if not certificate and not key:
        return None
    if not certificate or not key:
        raise Refusal("Only one of DMAP_TLS_CERT and DMAP_TLS_KEY is set. HTTPS needs the certificate and its key.")
    files = Path(certificate).expanduser().absolute(), Path(key).expanduser().absolute()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*files, password="")
    except OSError as error:
        raise Refusal(
            f"Cannot use the certificate {files[0]} with the key {files[1]} ({error.strerror}). "
            "They must be readable PEM files that belong together, and the key must have no passphrase."
        ) from error
    return files


def _resolve(host: str) -> tuple[socket.AddressFamily, ipaddress.IPv4Address | ipaddress.IPv6Address]:
    try:
        family, *_, place = min(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))  # IPv4 if there is a choice
    except (OSError, UnicodeError) as error:
        raise Refusal(f'"{host}" is not a known address. Give --host one of this machine\'s addresses.') from error
    return family, ipaddress.ip_address(place[0])


def _listen(family: socket.AddressFamily, ip: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise Refusal(f"There is no port {port}. Give --port a number from 1 to 65535, or 0 for any free one.")
    try:
        return socket.create_server((ip, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(f"Port {port} is in use. Choose another with --port; --port 0 picks a free one.") from error
        reason = os.strerror(error.errno or 0)
        raise Refusal(f"Cannot listen on {ip}, port {port} ({reason}). Choose another --host or --port.") from error
