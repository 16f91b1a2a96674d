"""Mail through the agency's own server. It is off unless DMAP_SMTP_URL is set, and holds a link and no record."""

import os
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from dmap.errors import Refusal

PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}  # smtp insists on STARTTLS
TIMEOUT_S = 20


def is_on() -> bool:
    return bool(os.environ.get("DMAP_SMTP_URL"))


def send(addresses: Sequence[str], subject: str, link: str) -> None:
    """`link` is a path on this site, where the reader must sign in. The subject names no person, place or record."""
    if not is_on() or not addresses:
        return
    sender, site = os.environ.get("DMAP_MAIL_FROM"), os.environ.get("DMAP_SITE_URL")
    if not sender or not site:
        raise Refusal("No mail was sent. Set DMAP_MAIL_FROM to the sender, and DMAP_SITE_URL to this site's address.")
    body = f"{subject}.\n\nSign in to read it: {site.rstrip('/')}{link}\n"
    try:
        with _server() as server:
            EmailMessage(subject, body, sender, addresses, connection=server).send()
    except (OSError, ValueError) as error:
        raise Refusal(f"No mail was sent ({error}). Check the mail server and DMAP_SMTP_URL.") from error


def _server() -> EmailBackend:
    try:
        url = urlsplit(os.environ["DMAP_SMTP_URL"])
        host, port = url.hostname, url.port or PORTS[url.scheme]
    except (KeyError, ValueError):  # whose own words might repeat the password
        host = None
    if not host or url.scheme not in PORTS:
        raise Refusal("No mail was sent. DMAP_SMTP_URL must read like smtp://USER:PASSWORD@HOST:PORT.")
    return EmailBackend(
        host,
        port,
        unquote(url.username or ""),
        unquote(url.password or ""),
        use_tls=url.scheme == "smtp",
        use_ssl=url.scheme == "smtps",
        timeout=TIMEOUT_S,
    )
