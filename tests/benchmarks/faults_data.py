"""Monthly files of calls with a known truth, and a site that is asked to hold them."""

import csv
import io
import random
import shutil
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import psycopg

from dmap.runtime.services import Services
from tests.deploying.visitor import Visitor, loading_script
from tests.imports.conftest import ADDRESSES, lon_of
from tests.runtime.processes import until
from tests.sites import command, serving

FIRST_DAY, DAYS = datetime(2015, 1, 1, tzinfo=UTC), 28
FIRST_MONTH = {"records": "calls", "from": "2015-01-01", "to": "2015-01-28"}
STUDY = FIRST_MONTH | {"distance": "100m", "days": 7, "permutations": 199, "seed": 1}
PATIENCE_S = 600


def month(number, rows, seed):
    """{id: (time, house number)}: new calls, and new times for a tenth of the month before."""
    chance = random.Random(f"{seed} {number}")
    calls = [(number, n) for n in range(rows)]
    calls += [(number - 1, n) for n in chance.sample(range(rows), rows // 10) if number]
    return {
        f"C{own}-{n}": (FIRST_DAY + timedelta(DAYS * own, minutes=chance.randrange(DAYS * 1440)), 100 + n % 150 * 2)
        for own, n in calls
    }


def as_file(calls):
    lines = (f"{key},{when:%Y-%m-%d %H:%M},ALARM,{house} OAK ST\n" for key, (when, house) in calls.items())
    return "Call Number,Date,Call Type,Address\n" + "".join(lines)


def set_up(folder, *months):
    """A stopped data folder with the town's addresses and these months. Gives an admin's cookie."""
    paths = [folder.with_name(f"{number:03}.csv") for number in range(len(months))]
    for path, calls in zip(paths, months, strict=True):
        path.write_text(as_file(calls))
    (addresses := folder.with_name("addresses.csv")).write_text(ADDRESSES)
    return command(folder, "shell", "-v0", "-c", loading_script("UTC", addresses, paths)).split()[-1]


class Trial(ExitStack):
    """`live` holds the months that should be in the database, by the ids of their imports."""

    def __init__(self, folder, first_month):
        super().__init__()
        self.folder, self.cookie, self.live = folder, set_up(folder, first_month), {0: first_month}
        self.connection = None
        self.url = Services(folder).environ()["DATABASE_URL"]

    def start(self):
        self.close()
        self.site = self.enter_context(serving(self.folder))
        self.visitor = Visitor(self.site.url, self.cookie)

    def ask(self, sql, *parameters):
        """The rows, once the database answers."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                if self.connection is None or self.connection.closed:
                    self.connection = self.enter_context(psycopg.connect(self.url, autocommit=True))
                return self.connection.execute(sql, parameters).fetchall()
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, "the database never came back"
                time.sleep(0.1)

    def run_of(self, batch):
        return self.ask("SELECT run_id FROM records_batch WHERE id = %s", batch)[0][0]

    def has_started(self, run):
        return self.ask("SELECT status != 'queued' FROM jobs_run WHERE id = %s", run)[0][0]

    def ending(self, run):
        """(status, error, attempts, seconds that the last attempt took)"""
        query = "SELECT status, error, attempts, date_part('epoch', finished - started) FROM jobs_run"
        return until(lambda: self.ask(f"{query} WHERE id = %s AND finished IS NOT NULL", run), PATIENCE_S)[0]

    def settle(self):
        until(lambda: not self.ask("SELECT 1 FROM jobs_run WHERE finished IS NULL"), PATIENCE_S)
        until(lambda: self.visitor.get("/health").status_code == 200, PATIENCE_S)

    def load(self, calls):
        """An import that meets no fault. Gives its seconds."""
        batch = self.visitor.upload("calls", "calls.csv", as_file(calls))
        status, error, _, seconds = self.ending(self.run_of(batch))
        assert status == "done", error
        self.live[batch] = calls
        return seconds

    def truth(self):
        return {key: call for calls in self.live.values() for key, call in calls.items()}

    def check(self):
        """Quick enough for every turn: the number of rows, and the sum of their times."""
        truth = self.truth()
        found = self.ask("SELECT count(*), sum(date_part('epoch', start)::bigint) FROM records_record")[0]
        expected = len(truth), sum(int(when.timestamp()) for when, _ in truth.values())
        assert found == expected, f"rows and sum of times are {found}, and should be {expected}"

    def check_fully(self):
        """Every row against the planted truth, and against the same files loaded with no fault. Gives the rows."""
        scratch = self.folder.with_name("fault-free")
        set_up(scratch, *self.live.values())
        survived, fault_free = _export(self.folder), _export(scratch)
        shutil.rmtree(scratch)
        assert survived == fault_free, "the export differs from that of a fault-free load"
        rows = list(csv.DictReader(io.StringIO(survived)))
        found = sorted((row["id"], row["start"][:16], float(row["lon"])) for row in rows)
        assert found == sorted((key, f"{when:%Y-%m-%dT%H:%M}", lon_of(n)) for key, (when, n) in self.truth().items())
        return len(rows)


def _export(folder):
    command(folder, "export", "calls", "--out", path := folder.with_name("export.csv"))
    return path.read_text()
