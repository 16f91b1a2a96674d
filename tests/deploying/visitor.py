"""A signed-in user of one web server, over plain HTTP requests."""

import re
import secrets

import requests


class Visitor:
    def __init__(self, url, cookie, behind_proxy_as=None):
        """With `behind_proxy_as`, requests look as a proxy for that host name would pass them on."""
        token = secrets.token_hex(16)
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False
        headers = {"Cookie": f"{cookie}; csrftoken={token}", "X-CSRFToken": token, "Connection": "close"}
        if host := behind_proxy_as:
            headers |= {"Host": host, "Origin": f"https://{host}", "X-Forwarded-Proto": "https"}
        self.session.headers.update(headers)

    def get(self, path):
        return self.session.get(self.url + path, allow_redirects=False, timeout=120)

    def post(self, path, files=None, **fields):
        return self.session.post(self.url + path, data=fields, files=files, allow_redirects=False, timeout=120)

    def start(self, path, files=None, **fields):
        """Send a form that must lead to a new import or run, and give that one's id."""
        answer = self.post(path, files, **fields)
        assert answer.status_code == 302, f"{path} gave {answer.status_code}: {notices(answer)}"
        return int(re.search(r"\d+", answer.headers["Location"])[0])

    def upload(self, kind, name, content):
        return self.start("/data/upload/", {"file": (name, content)}, into=kind, at_once=1)


def loading_script(timezone, addresses, calls):
    """For `dmap shell`: loads a town, so that more of its calls need no preview, and prints an admin's cookie."""
    return f"""
from django.core.management import call_command
from tests.signing_in import session_cookie
call_command("configure", "--timezone", {timezone!r})
call_command("import", "addresses", {str(addresses)!r})
call_command("import", "calls", *{list(map(str, calls))!r})
print(session_cookie(User.objects.create(username="kim", role="admin", sees_restricted=True)))
"""


def notices(answer):
    """The errors on a page."""
    return " ".join(re.findall(r'(?:notice error"[^>]*|errorlist[^>]*><li)>([^<]+)', answer.text))
