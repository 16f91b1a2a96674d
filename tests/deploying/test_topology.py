"""The layout of docker-compose.yml: parts that share a database, Redis and one folder of files, and nothing else."""

import csv
import io
import re
import socket
import subprocess
from pathlib import Path

import psycopg
import pytest

from tests.deploying.containers import HOST, Containers, free_port
from tests.deploying.visitor import Visitor, loading_script
from tests.imports.conftest import ADDRESSES, lon_of
from tests.runtime.processes import DMAP, until

PLANTED = "Zebulon"
HEADER = "Call Number,Date,Call Type,Address\n"
EARLIER = f"{HEADER}C1,2024-05-01 10:10,ALARM,120 OAK ST\n"
CALLS = f"{HEADER}C2,2024-05-02 11:10,ALARM,300 ELM ST\nC3,2024-05-03 12:10,ALARM,{PLANTED}\n"
LOST_RUN = 'Run.objects.create(kind="watches", status="running", attempts=1, who="killed")'


def test_upload_on_one_web_and_result_on_the_other(tmp_path):
    with Containers(tmp_path) as containers:
        containers.start_servers()
        assert containers.start("migrate").wait(300) == 0, containers.log("migrate")
        ports = {"1": free_port(), "2": free_port()}
        for replica, port in ports.items():
            web = containers.start("web", "--host=127.0.0.1", f"--port={port}", "--processes=1", replica=replica)
        for service in ("imports", "quick", "scheduler"):  # and nobody takes studies, as if long ones filled that queue
            containers.start(service)
        (addresses := tmp_path / "addresses.csv").write_text(ADDRESSES)
        (earlier := tmp_path / "earlier.csv").write_text(EARLIER)
        shell = [*DMAP, "shell", "-v0", "-c", loading_script("America/New_York", addresses, [earlier]) + LOST_RUN]
        cookie = subprocess.check_output(shell, env=containers.environ("migrate"), text=True).split()[-1]
        first, second = (Visitor(f"http://127.0.0.1:{port}", cookie, HOST) for port in ports.values())
        site = containers.enter_context(psycopg.connect(containers.environ("web")["DATABASE_URL"], autocommit=True))

        def ends(kind):
            query = "SELECT status, error FROM jobs_run WHERE kind = %s AND finished IS NOT NULL"
            return site.execute(query, [kind]).fetchall()

        batch = first.upload("calls", f"{PLANTED}.csv", CALLS)
        study = first.start("/studies/aoristic/", records="calls")
        until(lambda: len(ends("import")) == 3, 180)
        assert ends("import") == [("done", "")] * 3
        assert second.get(f"/data/imports/{batch}/original/").text == CALLS
        export = first.start("/records/export/", records="calls")
        assert until(lambda: ends("export"), 180) == [("done", "")]
        rows = csv.DictReader(io.StringIO(second.get(f"/runs/{export}/download/").text))
        assert {row["id"]: row["lon"] and float(row["lon"]) for row in rows} == {
            "C1": lon_of(120),
            "C2": lon_of(300),
            "C3": "",
        }
        assert until(lambda: site.execute("SELECT 1 FROM jobs_run WHERE who = 'killed' AND status = 'done'").fetchone())
        assert "Waiting for a worker" in second.get(f"/runs/{study}/progress/").text

        health = second.get("/health")
        assert (health.status_code, second.get("/health?all").status_code) == (200, 503)
        assert {name for name, is_well in health.json()["checks"].items() if not is_well} - {"disk"} == {"studies"}
        assert containers.is_healthy("web", f"--port={ports['2']}", replica="2")
        assert containers.is_healthy("imports") and not containers.is_healthy("studies")

        # Web processes are forked from one that has imported the site, and would wait for ever on its threads.
        threads = [path.read_text() for path in Path(f"/proc/{web.pid}/task").glob("*/comm")]
        assert threads and not [name for name in threads if re.match(r"polars-\d|tokio", name)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            site.execute("DROP TABLE jobs_schedule")
        plant_in_logs(site, second, ports["2"])
    logs = {log.stem: log.read_text() for log in tmp_path.glob("*.log")}
    assert '"GET /studies/<name>/" 404' in logs["web2"] and f'"GET /runs/{export}/download/" 200' in logs["web2"]
    assert f"Run {export} (export) is done" in logs["quick"]
    for secret in (PLANTED, *(value for value in containers.given.values() if value != HOST)):
        assert not [name for name, text in logs.items() if secret.lower() in text.lower()]
    assert not [*tmp_path.glob("*/files"), *tmp_path.glob("*/secrets/secret-key")]


def plant_in_logs(site, visitor, port):
    """Each of these is quoted by a log at its usual settings."""
    site.execute("CREATE TEMP TABLE planted (name text UNIQUE, age int)")
    for statement in (f"INSERT INTO planted VALUES ('{PLANTED}'), ('{PLANTED}')", f"SELECT '{PLANTED}'::int"):
        with pytest.raises(psycopg.Error, match=PLANTED):
            site.execute(statement)
    with pytest.raises(psycopg.Error, match=PLANTED), site.cursor().copy("COPY planted FROM STDIN") as copy:
        copy.write_row([PLANTED, PLANTED])
    for path in (f"/search/?q={PLANTED}", f"/{PLANTED}", f"/studies/{PLANTED}/", f"/static/{PLANTED}"):
        visitor.get(path)
    assert Visitor(visitor.url, "", PLANTED).get("/health").status_code == 400
    for line in (f"GET /?q={PLANTED} x HTTP/1.1", f"GET /?q={PLANTED} HTTP/1.1\r\n{PLANTED}"):
        with socket.create_connection(("127.0.0.1", port)) as raw:
            raw.sendall(f"{line}\r\n\r\n".encode())
            assert b" 400 " in raw.recv(100)
