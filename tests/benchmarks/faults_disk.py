"""The full-disk part of `dmap bench faults`, which runs this in a mount namespace of its own.

The data folder, the tables and the write-ahead log each get a small disk, so that each can be filled alone.
"""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.benchmarks.faults_data import PATIENCE_S, STUDY, Trial, as_file, month
from tests.deploying.visitor import notices
from tests.runtime.processes import dmap, until

ROWS, MANY_ROWS, SEED = 5000, 60_000, 1
LAST_BYTES = 110 << 20  # enough for a run to start, and quick to fill once it has


def move_to_small_disk(folder, size):
    folder.rename(before := folder.with_name("before"))
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "small", folder], check=True)
    subprocess.run(["cp", "-a", f"{before}/.", folder], check=True)
    shutil.rmtree(before)


@contextmanager
def full(*folders, but=0):
    fillers = [folder / f"filler-{but}" for folder in folders]
    for filler in fillers:
        with filler.open("ab", buffering=0) as file, suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, max(shutil.disk_usage(filler).free - but - (1 << 20), 1))
            while not but and file.write(bytes(4096)):
                pass
    try:
        yield
    finally:
        for filler in fillers:
            filler.unlink()


class Filling:
    def __init__(self, trial):
        self.trial, self.data = trial, trial.folder
        self.tables, self.wal = self.data / "postgres" / "base", self.data / "postgres" / "pg_wal"
        self.calls = month(2, MANY_ROWS, SEED)
        self.path = self.data.with_name("calls.csv")
        self.path.write_text(as_file(self.calls))

    def go(self):
        trial = self.trial
        trial.start()
        for title, case in (
            ("Data folder full: an upload", self.upload),
            ("Data folder full: an import by command", lambda: self.command(self.data, "import", "calls", self.path)),
            ("Data folder fills during an import by a worker", lambda: self.during(self.start_import, self.data)),
            ("Data folder fills during a study", lambda: self.during(self.start_study, self.data)),
            (
                "Tables' disk full: an import by command",
                lambda: self.command(self.tables, "import", "calls", self.path),
            ),
            ("Tables' disk fills during an import by a worker", lambda: self.during(self.start_import, self.tables)),
            ("Write-ahead log's disk fills during an import", self.log_fills),
            ("All three full: dmap up", self.restart),
        ):
            said = case()
            print(f"{title}\n    {said}")
            assert "disk" in said and "Traceback" not in said, "that is no clear error"
            trial.settle()
            trial.check()
        status, error, *_ = trial.ending(self.start_study())
        assert status == "done", error
        trial.load(self.calls)
        print("With space again, a study and an import are done.")
        print(f"{trial.check_fully():,} rows equal the planted truth and a fault-free load")

    def start_import(self):
        return self.trial.run_of(self.trial.visitor.upload("calls", "calls.csv", self.path.read_text()))

    def start_study(self):
        return self.trial.visitor.start("/studies/near-repeat/", **STUDY | {"permutations": 999})

    def upload(self):
        with full(self.data):
            answer = self.trial.visitor.post("/data/upload/", {"file": self.path.read_text()}, into="calls", at_once=1)
        return f"{answer.status_code} {notices(answer)}"

    def command(self, disk, *arguments):
        with full(disk):
            done = dmap(self.data, *arguments)
        assert done.returncode == 1, done.stderr
        return done.stderr if "Traceback" in done.stderr else done.stderr.splitlines()[-1]

    def during(self, start, disk):
        with full(disk, but=LAST_BYTES):
            run = start()
            until(lambda: self.trial.has_started(run), PATIENCE_S)
            with full(disk):
                status, error, *_ = self.trial.ending(run)
        assert status == "failed", f"the run is {status}"
        return error

    def log_fills(self):
        """PostgreSQL can only stop. Once there is room it recovers, and the import is done again, and then undone."""
        visitor, log = self.trial.visitor, self.data / "logs" / "postgres.log"
        with full(self.wal, but=4 << 20):  # less than one more segment
            batch = visitor.upload("calls", "calls.csv", self.path.read_text())
            until(lambda: "PANIC" in log.read_text(), PATIENCE_S)
            said = until(lambda: notices(visitor.get(f"/data/imports/{batch}/")), PATIENCE_S)
        if self.trial.ending(self.trial.run_of(batch))[0] == "done":
            self.trial.live[batch] = self.calls
            self.trial.settle()
            self.trial.check()
            visitor.start(f"/data/imports/{batch}/undo/")
            del self.trial.live[batch]
        return said

    def restart(self):
        self.trial.close()
        with full(self.data, self.tables, self.wal):
            done = dmap(self.data, "up", "--port=0")
        self.trial.start()
        assert done.returncode == 1, done.stderr
        return done.stderr.strip()


if __name__ == "__main__":
    data = Path(sys.argv[1]) / "filled"
    trial = Trial(data, month(0, ROWS, SEED))
    (data / "postgres" / "postgresql.auto.conf").write_text("wal_recycle = off\n")  # no spare segments to fall back on
    move_to_small_disk(data, "600m")
    for name in ("base", "pg_wal"):
        move_to_small_disk(data / "postgres" / name, "600m")
    with trial:
        Filling(trial).go()
