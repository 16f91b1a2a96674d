"""Backup and restore beside pg_dump, pg_restore and tar, with a check that the restored city is the same."""

import argparse
import os
import random
import re
import subprocess
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from dmap.runtime import programs
from dmap.runtime.services import Services, running
from tests.benchmarks import cities
from tests.runtime.processes import DMAP, environ
from tests.sites import command

# A restore adds an audit entry, ends the backup's own run and keeps no session.
DIFFERENT = ("accounts_auditentry", "accounts_audittext", "jobs_run", "django_session", "spatial_ref_sys")


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench backup", description=__doc__)
    parser.add_argument("--folder", type=Path, help="a stopped copy of a data folder, in place of Milwaukee")
    parser.add_argument("--kills", type=int, default=3, help="restores that are killed at a random moment")
    options = parser.parse_args(argv)
    source = cities.settled(options.folder.absolute() if options.folder else cities.real_folder("milwaukee"))
    with TemporaryDirectory(dir=source.parent) as name:
        scratch = Path(name)
        backup, dump, tar = scratch / "city.dmap", scratch / "city.dump", scratch / "files.tar.gz"
        ours, theirs = scratch / "ours", scratch / "theirs"
        for folder in (ours, theirs):
            with running(folder):
                pass  # making the cluster is no part of either restore
        print(f"{'':24}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}   (CPU includes the server; memory does not)")
        timed("dmap backup", source, [*DMAP, "backup", backup])
        pg_dump = [*client("pg_dump", source), "--format=custom", "--exclude-extension=postgis", "--file", dump]
        timed("pg_dump and tar", source, pg_dump, ["tar", "-czf", tar, "-C", source, "files"], serve=True)
        seconds = timed("dmap restore", ours, [*DMAP, "restore", backup])
        pg_restore = [*client("pg_restore", theirs), "--no-acl", "--exit-on-error", dump]
        analyze = [*client("vacuumdb", theirs), "--analyze", "--quiet"]
        timed("pg_restore, vacuum, tar", theirs, pg_restore, analyze, ["tar", "-xzf", tar, "-C", theirs], serve=True)
        print(f"Size: {megabytes(backup):.0f} MB, against {megabytes(dump) + megabytes(tar):.0f} MB")

        expected = fingerprint(source)
        compare(ours, expected)
        print(f"Restored alike: {sum(rows for rows, _ in expected[0].values()):,} rows, {len(expected[1])} files")
        dice = random.Random(1)
        for _ in range(options.kills):
            replace = [*DMAP, "restore", backup, "--replace"]
            with suppress(subprocess.TimeoutExpired):  # which kills it
                skipping = environ(ours, DMAP_NO_SAFETY_BACKUP="1")
                subprocess.run(replace, env=skipping, capture_output=True, timeout=dice.uniform(0.1, 1) * seconds)
            command(ours, "configure")
            compare(ours, expected)
        print(f"Still alike after {options.kills} killed restores")
    return 0


def client(program, folder):
    return [programs.installed() / program, "--dbname", Services(folder).environ()["DMAP_OWNER_DATABASE_URL"]]


def timed(label, folder, *commands, serve=False):
    """Each side's time includes starting and stopping the server, as a `dmap` command does for itself."""
    began, peak_kb = os.times(), 0
    with running(folder) if serve else nullcontext():
        for words in commands:
            with subprocess.Popen(words, env=environ(folder), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as one:
                while one.poll() is None:
                    with suppress(OSError, TypeError):
                        status = Path(f"/proc/{one.pid}/status").read_text()
                        peak_kb = max(peak_kb, int(re.search(r"VmHWM:\s+(\d+)", status)[1]))
                    time.sleep(0.02)
                assert one.returncode == 0, one.stderr.read()
    *_, user, system, wall = (now - then for now, then in zip(os.times(), began, strict=True))
    print(f"{label:24}{wall:8.1f}{user + system:8.1f}{peak_kb / 1024:9.0f}")
    return wall


def megabytes(path):
    return path.stat().st_size / 2**20


def compare(folder, expected):
    tables, files = fingerprint(folder)
    different = {name for name, _ in tables.items() ^ expected[0].items()} | set(files) ^ set(expected[1])
    assert not different, different


def fingerprint(folder):
    """The count and the sum of the hashes of each table's rows, and each file's checksum."""
    with running(folder) as services, psycopg.connect(services.environ()["DATABASE_URL"]) as database:
        names = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        summed = "SELECT count(*), sum(hashtextextended(whole::text, 0)) FROM {} AS whole"
        tables = {name: database.execute(summed.format(name)).fetchone() for (name,) in names if name not in DIFFERENT}
    sums = subprocess.check_output(["find", ".", "-type", "f", "-exec", "cksum", "{}", "+"], cwd=folder / "files")
    return tables, sorted(sums.splitlines())
