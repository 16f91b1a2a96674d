"""A mail server on loopback that keeps what it is sent."""

import email
import email.policy
import socketserver
import threading
from contextlib import contextmanager


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(email.message_from_bytes(text, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def mailbox(monkeypatch, scheme="smtp+plain"):
    """Points DMAP at it, and gives the list of messages received. It offers no TLS."""
    with socketserver.TCPServer(("127.0.0.1", 0), _Session) as server:
        server.received = []
        monkeypatch.setenv("DMAP_SMTP_URL", f"{scheme}://127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("DMAP_MAIL_FROM", "dmap@police.example")
        monkeypatch.setenv("DMAP_SITE_URL", "https://dmap.police.example/")
        monkeypatch.setattr("django.core.mail.utils.DNS_NAME._fqdn", "localhost", raising=False)  # no name look-up
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.received
        finally:
            server.shutdown()
