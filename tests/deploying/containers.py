"""The services of docker-compose.yml as plain processes on loopback, with its commands and environments."""

import os
import re
import secrets
import signal
import socket
import subprocess
from contextlib import ExitStack

import yaml

from dmap.runtime import postgres, programs
from tests.runtime.processes import DMAP, ROOT, until

TEXT = (ROOT / "docker-compose.yml").read_text()
REQUIRED = set(re.findall(r"\$\{(\w+):\?", TEXT))
HOST = "maps.police.example"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Containers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.postgres_port, self.redis_port = folder, free_port(), free_port()
        self.given = {name: secrets.token_hex(32) for name in REQUIRED} | {"DMAP_HOSTS": HOST}
        text = re.sub(r"\$\{(\w+):[?-]([^}]*)\}", lambda found: self.given.get(found[1], found[2]), TEXT)
        text = text.replace("@postgres:5432", f"@127.0.0.1:{self.postgres_port}")
        text = text.replace("@redis:6379", f"@127.0.0.1:{self.redis_port}")
        self.services = yaml.safe_load(text.replace("/var/lib/dmap", str(folder)))["services"]
        for volume in ("files", "backups", "incoming"):
            (folder / volume).mkdir()

    def environ(self, service, replica=""):
        """Nothing of the test's own, but for where programs are. Each container has a data folder to itself."""
        stated = {name: value for name, value in self.services[service]["environment"].items() if value}
        return stated | {
            "DMAP_DATA": str(self.folder / f"{service}{replica}"),
            "DMAP_CACHE": str(programs.cache_folder()),
            "DMAP_NICE": "0",
            "PATH": f"{programs.installed()}:{os.defpath}",
            "PYTHONPATH": str(ROOT),
        }

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start(self, service, *more, replica=""):
        command = [*self.services[service]["command"], *map(str, more)]
        if "build" in self.services[service]:
            command = [*DMAP, *command]
        elif service == "postgres":
            command = postgres._command(*command)
        with (self.folder / f"{service}{replica}.log").open("w") as log:
            process = subprocess.Popen(
                command, env=self.environ(service, replica), cwd=self.folder, stdout=log, stderr=log
            )
        self.callback(process.wait, 60)
        self.callback(process.send_signal, signal.SIGINT if service == "postgres" else signal.SIGTERM)
        return process

    def is_healthy(self, service, *more, replica=""):
        _, program, *words = self.services[service]["healthcheck"]["test"]
        command = [*DMAP, *words, *map(str, more)] if program == "dmap" else [program, *map(str, more), *words]
        return subprocess.run(command, env=self.environ(service, replica), capture_output=True).returncode == 0

    def start_servers(self):
        """What the two images' entry points do."""
        self.start("redis", "--bind", "127.0.0.1", "--port", self.redis_port)
        cluster = self.folder / "cluster"
        cluster.mkdir()
        postgres._hand_over(cluster)
        password, port = self.environ("postgres")["POSTGRES_PASSWORD"], self.postgres_port
        (given := self.folder / "password").write_text(password)
        postgres._run("initdb", f"-D{cluster}", "-Upostgres", "--no-sync", "--auth=scram-sha-256", f"--pwfile={given}")
        place = ["--listen_addresses=127.0.0.1", f"--port={port}", "--unix_socket_directories="]
        small = ["--fsync=off", "--shared_buffers=32MB", "--dynamic_shared_memory_type=sysv"]
        self.start("postgres", "-D", cluster, *place, *small)
        until(lambda: self.is_healthy("postgres", f"--port={port}") and self.is_healthy("redis", "-p", self.redis_port))
        for script in (ROOT / "deploy" / "initdb").iterdir():
            psql = ["psql", "-Xq", "-vON_ERROR_STOP=1", "-Upostgres", "-h127.0.0.1", f"-p{port}", f"-f{script}"]
            subprocess.run(psql, env=self.environ("postgres") | {"PGPASSWORD": password}, check=True)
