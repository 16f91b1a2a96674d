"""One city's running site, and the time, memory and queries of whatever is asked of it."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psycopg

from dmap.runtime.services import Services
from tests.benchmarks import visiting
from tests.benchmarks.counted import peak_kb
from tests.benchmarks.visiting import Visitor
from tests.runtime.processes import environ, family, living

ANALYST = ("timed", "admin", True)


@dataclass
class Figure:
    seconds: float = 0
    megabytes: float | None = None
    queries: int | None = None

    def __str__(self):
        said = f"{1000 * self.seconds:.0f} ms" if self.seconds < 1 else f"{self.seconds:.1f} s"
        more = [self.megabytes and f"{self.megabytes:.0f} MB", self.queries and f"{self.queries} q"]
        return ", ".join(filter(None, [said, *more]))


class Stopwatch:
    def __init__(self, site, scratch, longest_s):
        self.site, self.scratch, self.longest_s, self.queries = site, scratch, longest_s, {}
        (cookie,), self.token, self.known, _ = visiting.within(
            site.folder, cookies=[[ANALYST]], token=[ANALYST[0]], city=[], forget=[]
        )
        self.browser, self.api = Visitor(site, cookie), Visitor(site, token=self.token)
        self.database = psycopg.connect(Services(site.folder).environ()["DATABASE_URL"], autocommit=True)

    def close(self):
        self.database.close()

    def visitor(self, path):
        return self.api if path.startswith("/api/") else self.browser

    def get(self, paths):
        """The median of these requests. Of several, the first two only wake the two web processes."""
        with self._watching() as figure:
            answers = [_good(self.visitor(path).get(path)) for path in paths]
        figure.seconds = median(answer.seconds for answer in answers[2:] or answers)
        figure.queries = self.queries.get(paths[-1])
        return figure

    def run(self, path, fields=None, files=None):
        """From sending a form until its run is done."""
        last = self.value("SELECT coalesce(max(id), 0) FROM jobs_run")
        with self._watching() as figure:
            _good(self.visitor(path).post(path, fields, files), (202, 302))
            run, deadline = self.value("SELECT min(id) FROM jobs_run WHERE id > %s", last), time.time() + self.longest_s
            assert run, "it started no run"
            while not self.value("SELECT finished FROM jobs_run WHERE id = %s", run):
                if time.time() > deadline:
                    self.browser.post(f"/runs/{run}/cancel/")
                    raise TimeoutError(f"over {self.longest_s} s")
                time.sleep(0.03)
        fault = self.value("SELECT status || ': ' || error FROM jobs_run WHERE id = %s AND status <> 'done'", run)
        assert not fault, fault
        return figure

    def command(self, *arguments):
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-P", "-m", "tests.benchmarks.counted", *map(str, arguments)],
            env=environ(self.site.folder),
            cwd=self.scratch,
            capture_output=True,
            text=True,
            timeout=self.longest_s,
        )
        seconds, last_line = time.perf_counter() - began, done.stderr.strip().rpartition("\n")[2]
        assert done.returncode == 0, last_line
        queries, kilobytes = map(int, last_line.split())
        return Figure(seconds, kilobytes / 1024, queries)

    def value(self, sql, *parameters):
        return (self.database.execute(sql, parameters).fetchone() or [None])[0]

    @contextmanager
    def _watching(self):
        """The time of the block, and the peak memory of whichever web or worker process worked most in it."""
        own, figure = family(self.site.pid), Figure()
        before = {}
        for pid, _, line in living():
            if pid in own and ("gunicorn" in line or "celery" in line):
                with suppress(OSError):
                    Path(f"/proc/{pid}/clear_refs").write_text("5")  # the peak starts again
                    before[pid] = _ticks(pid)
        began = time.perf_counter()
        yield figure
        figure.seconds, worked = time.perf_counter() - began, []
        for pid, ticks in before.items():
            with suppress(OSError, IndexError):  # a worker that has grown large is replaced
                worked.append((_ticks(pid) - ticks, peak_kb(pid) / 1024))
        figure.megabytes = max(worked)[1] if before and len(worked) == len(before) else None


def _ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def _good(answer, statuses=(200,)):
    assert answer.status in statuses, f"status {answer.status}: {visiting.complaint(answer)}"
    return answer
