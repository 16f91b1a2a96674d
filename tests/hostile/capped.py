"""Uploads a file through the site's pages and does the worker's part, in a process that the kernel holds to limits.

It reads a route and a path from each line of its input, forks for each, and answers with what the user is then shown.
"""

import json
import os
import re
import resource
import sys
import traceback
from html import unescape
from importlib import import_module
from pathlib import Path

import django

MEMORY_MB = 1024  # beyond what the loaded program holds
PROCESSOR_S = 10
ROUTES = {
    "records": ("/data/upload/", "file", {"into": "incidents"}),
    "areas": ("/data/upload/", "file", {"into": "areas"}),
    "geocoding": ("/geocoding/batch/", "file", {"ending": ".csv"}),
    "ready table": ("/studies/regression/", "table", {"using": "table"}),
    "neighbours": ("/studies/regression/", "edges", {"using": "table"}),
    "categories": ("/data/categories/upload/", "file", {}),
}


def _limit():
    held_kb = int(re.search(r"VmData:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_DATA, [(held_kb << 10) + (MEMORY_MB << 20)] * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_S, PROCESSOR_S + 1))
    resource.setrlimit(resource.RLIMIT_FSIZE, [MEMORY_MB << 20] * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _upload(route, path):
    from django.test import Client

    from dmap.accounts.models import User
    from dmap.jobs import runner
    from dmap.jobs.models import Run
    from tests.signing_in import sign_in_client

    client = Client(headers={"Host": "localhost"})
    sign_in_client(client, User.objects.get_or_create(username="uploader", role="admin")[0])
    url, field, others = ROUTES[route]
    with Path(path).open("rb") as file:
        answer = client.post(url, {field: file, **others})
    for run in Run.objects.filter(status="queued"):
        runner.execute(run.id)
    page = client.get(answer.url, follow=True) if answer.status_code == 302 else answer
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page.content.decode().partition("<main")[2])).split())


def _serve():
    django.setup()
    for name in ("django.test", "dmap.urls", "dmap.celery", "dmap.jobs.runner", "pyogrio"):
        import_module(name)
    for line in sys.stdin:
        if not (child := os.fork()):
            try:
                _limit()
                print(json.dumps(_upload(*json.loads(line))), flush=True)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(json.dumps(f"The process ended with status {status}."), flush=True)


if __name__ == "__main__":
    _serve()
