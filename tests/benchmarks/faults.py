"""Kills a site's processes during its work, and fills its disks. The site is this benchmark's own, on loopback."""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.faults_data import FIRST_MONTH, PATIENCE_S, STUDY, Trial, as_file, month
from tests.runtime.processes import ROOT, all_ended, family, living, until

VICTIMS = ("launcher", *("worker", "Redis", "PostgreSQL") * 3)  # a launcher takes longest to start again
# The runs whose claims are held, so that a process is at work on them
AT_WORK = """SELECT id FROM jobs_run JOIN pg_locks ON locktype = 'advisory' AND classid = 2 AND objid = id::oid
WHERE status = 'running'"""


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench faults", description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--rows", type=int, default=5000, help="in each monthly file")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-disk", action="store_true", help="leave out the full disks")
    chosen = parser.parse_args(argv)
    for name in ("DATABASE_URL", "DMAP_OWNER_DATABASE_URL", "REDIS_URL", "DMAP_FILES", "DMAP_INCOMING"):
        os.environ.pop(name, None)  # never an agency's own servers or folders
    with TemporaryDirectory(prefix="dmap-faults-") as scratch:
        if chosen.kills:
            with Trial(Path(scratch) / "killed", month(0, chosen.rows, chosen.seed)) as trial:
                Killing(trial, chosen.rows, chosen.seed).go(chosen.kills)
        return 0 if chosen.no_disk else fill_disks(scratch)


def fill_disks(scratch):
    """In a namespace of its own, where anyone may mount a small disk, and which takes the disk with it."""
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        print("Full disks were not tried: this machine allows no user namespace.")
        return 1
    return subprocess.run(
        [*private, sys.executable, "-um", "tests.benchmarks.faults_disk", scratch], cwd=ROOT
    ).returncode


class Killing:
    """Each turn starts an import or an undo, a study and an export, and kills something while one of them runs."""

    def __init__(self, trial, rows, seed):
        self.trial, self.rows, self.seed = trial, rows, seed
        self.chance, self.months = random.Random(seed), 1
        self.tally, self.recoveries = defaultdict(Counter), []

    def go(self, kills):
        self.trial.start()
        self.seconds = dict.fromkeys(("import", "undo"), self.trial.load(self.next_month()))
        study = self.trial.visitor.start("/studies/near-repeat/", **STUDY)
        status, error, *_ = self.trial.ending(study)
        assert status == "done", error
        self.seconds["study"] = self.seconds["import"]
        victims = [VICTIMS[number % len(VICTIMS)] for number in range(kills)]
        self.chance.shuffle(victims)
        for number, victim in enumerate(victims, 1):
            assert any(self.turn(victim) for _ in range(10)), "the work always ended before the moment came"
            print(f"{number} of {kills}: {victim}", file=sys.stderr)
        columns = ("kills", "during work", "runs", "cut off", "done", "failed")
        print(f"{'killed':<12}", *(f"{name:>12}" for name in columns))
        for name, counts in (*sorted(self.tally.items()), ("all", sum(self.tally.values(), Counter()))):
            print(f"{name:<12}", *(f"{counts[column]:>12}" for column in columns))
        waits = sorted(self.recoveries)
        print(f"From a kill until every run had ended: median {waits[len(waits) // 2]:.0f} s, most {waits[-1]:.0f} s")
        rows = self.trial.check_fully()
        print(f"{rows:,} rows equal the planted truth and a fault-free load: none lost, none doubled")

    def next_month(self):
        self.months += 1
        return month(self.months - 1, self.rows, self.seed)

    def turn(self, victim):
        """Says whether it killed: a turn whose work ends before the chosen moment is checked, and not counted."""
        trial, visitor = self.trial, self.trial.visitor
        undoes = len(trial.live) > 2 and self.chance.random() < 0.2
        change = "undo" if undoes else "import"
        aim, share, is_whole = self.chance.choice([change, change, "study"]), self.chance.random(), self.chance.random()
        calls = None if undoes else self.next_month()
        content = calls and as_file(calls)
        runs = {"study": visitor.start("/studies/near-repeat/", **STUDY)}
        if undoes:
            batch = visitor.start(f"/data/imports/{max(trial.live)}/undo/")
        else:
            batch = visitor.upload("calls", "calls.csv", content)
        runs |= {"export": visitor.start("/records/export/", **FIRST_MONTH), change: trial.run_of(batch)}
        pids = self.pids(victim, "studies" if aim == "study" else "imports", is_whole < 0.5)

        until(lambda: trial.has_started(runs[aim]), PATIENCE_S)
        time.sleep(share * self.seconds[aim])
        kills, moment = (runs[aim],) in trial.ask(AT_WORK), time.time()
        if kills:
            self.kill(victim, pids)
        trial.settle()

        tally = self.tally[victim] if kills else Counter()
        ended_later = "SELECT date_part('epoch', finished) > %s FROM jobs_run WHERE id = %s"
        tally.update({"kills": 1, "during work": trial.ask(ended_later, moment, runs[aim])[0][0]})
        self.recoveries += [time.time() - moment] * kills
        for kind, run in runs.items():
            status, error, attempts, seconds = trial.ending(run)
            assert status == "done" or (status == "failed" and error), f"run {run} is {status}"
            tally.update({"runs": 1, status: 1, "cut off": attempts > 1 or status == "failed"})
            if status == "failed":
                print(f"The {kind} failed when {victim} was killed: {error}")
                continue
            if attempts == 1:
                self.seconds[kind] = seconds
            self.confirm(kind, run, batch, calls)
        trial.check()
        return kills

    def confirm(self, kind, run, batch, calls):
        """What a run that is done must have left."""
        if kind == "import":
            self.trial.live[batch] = calls
        elif kind == "undo":
            del self.trial.live[batch]
        elif kind == "study":
            assert self.trial.visitor.get(f"/studies/results/{run}/").status_code == 200
        else:
            assert self.trial.visitor.get(f"/runs/{run}/download/").text.count("\n") == self.rows + 1

    def pids(self, victim, queue, is_whole):
        """A server's main process alone or with its children; a worker's children, as for lack of memory, or all."""
        launcher = self.trial.site.pid
        if victim == "launcher":
            return {launcher}
        if victim == "worker":
            is_it = f"--queues={queue}"
            (head,) = (pid for pid, parent, line in living() if parent == launcher and is_it in line)
            # Its shell is spared, since that is what ends it with the launcher.
            pool = {pid for pid, parent, line in living() if parent == head and not line.startswith("/bin/sh")}
            return family(head) if is_whole else pool
        head = int((self.trial.folder / "run" / f"{'redis' if victim == 'Redis' else 'postgres'}.pid").read_text())
        return family(head) if is_whole else {head}

    def kill(self, victim, pids):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        until(lambda: all_ended(pids))
        if victim == "launcher":
            self.trial.start()
