"""The private PostgreSQL with PostGIS: its cluster, roles and tuning."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

from dmap.errors import Refusal
from dmap.runtime import logs, programs
from dmap.runtime.folder import secret
from dmap.runtime.server import ENVIRON, Server, memory_mb

DATABASE = "dmap"
OWNER = "dmap_owner"
SITE = "dmap_site"
NOBODY = 65534

# The superuser is not listed, so it can be used only in single-user mode, with the server stopped.
ACCESS_RULES = f"local all {OWNER},{SITE} scram-sha-256\n"

# Membership in the site's role lets the owner end the site's connections; it gives the site nothing.
CREATE_ROLES = f"""\
SET scram_iterations = 1
CREATE ROLE {SITE} LOGIN PASSWORD '{{site_password}}'
CREATE ROLE {OWNER} LOGIN CREATEDB PASSWORD '{{owner_password}}' IN ROLE {SITE}
CREATE DATABASE {DATABASE} OWNER {OWNER} STRATEGY FILE_COPY
"""  # Stretching protects guessable passwords; these are 384 random bits, and it would slow every connection.

CREATE_SCHEMA = f"""\
CREATE EXTENSION postgis
ALTER DEFAULT PRIVILEGES FOR ROLE {OWNER} GRANT SELECT, INSERT, UPDATE, DELETE, MAINTAIN ON TABLES TO {SITE}
ALTER DEFAULT PRIVILEGES FOR ROLE {OWNER} GRANT USAGE, SELECT ON SEQUENCES TO {SITE}
"""


class Postgres(Server):
    name = "postgres"
    stop_signal = signal.SIGINT  # "fast" shutdown: roll back open transactions, checkpoint, exit

    def __init__(self, folder: Path, sockets: Path, durable: bool) -> None:
        super().__init__(folder, sockets / ".s.PGSQL.5432")
        self.cluster = folder / "postgres"
        self.durable = durable

    def environ(self) -> dict[str, str]:
        place = f"{quote(str(self.socket_path.parent), safe='')}:5432/{DATABASE}"
        return {
            "DATABASE_URL": f"postgresql://{SITE}:{secret(self.folder, SITE)}@{place}",
            "DMAP_OWNER_DATABASE_URL": f"postgresql://{OWNER}:{secret(self.folder, OWNER)}@{place}",
        }

    def prepare(self) -> list[str]:
        if not self.cluster.exists():
            self._create_cluster()
        _hand_over(self.cluster)
        # No server holds our lock, so these are stale, even if the process ids in them have been reused.
        (self.cluster / "postmaster.pid").unlink(missing_ok=True)
        Path(f"{self.socket_path}.lock").unlink(missing_ok=True)
        # Settings go in the main file, so that an admin's own, in postgresql.auto.conf, override them.
        lines = [f"{name} = '{value}'\n" for name, value in self._settings().items()]
        config = self.cluster / "postgresql.conf"
        text = "# Rewritten by DMAP. Put your own settings in postgresql.auto.conf.\n" + "".join(lines)
        if config.read_text() != text:
            config.write_text(text)
        return _command("postgres", "-D", str(self.cluster))

    def is_ready(self) -> bool:
        try:
            status = (self.cluster / "postmaster.pid").read_text().splitlines()[7]
        except (FileNotFoundError, IndexError):
            return False
        return status.strip() == "ready" and super().is_ready()

    def clear_remains(self) -> None:
        """A backend that is busy with a query outlives a killed server, and no new one may start beside it."""
        if self.send(0):
            super().clear_remains()
            return
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink() == self.cluster and (process / "comm").read_text() == "postgres\n":
                    os.kill(int(process.name), signal.SIGQUIT)

    def _settings(self) -> dict[str, object]:
        memory = memory_mb()
        settings: dict[str, object] = {
            "listen_addresses": "",
            "unix_socket_directories": self.socket_path.parent,
            "timezone": "UTC",
            "log_timezone": "UTC",
            # Memory is shared with the importer and the analyses, hence half the usual quarter.
            "shared_buffers": f"{min(max(memory // 8, 128), 4096)}MB",
            "effective_cache_size": f"{memory // 2}MB",
            "work_mem": f"{min(max(memory // 128, 16), 128)}MB",
            "maintenance_work_mem": f"{min(max(memory // 16, 64), 1024)}MB",
            "temp_buffers": "64MB",
            "random_page_cost": 1.1,
            "jit": "off",
            "wal_level": "minimal",
            "max_wal_senders": 0,
            "max_wal_size": "4GB",
            "checkpoint_timeout": "15min",
            "client_connection_check_interval": "2s",  # a killed command's query stops and frees its locks
            **logs.POSTGRES_SETTINGS,
            "log_checkpoints": "off",
        }
        if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").total < 1 << 30:
            settings["dynamic_shared_memory_type"] = "sysv"  # a container's 64 MB is too little for parallel joins
        if not self.durable:
            settings |= {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}
            settings["autovacuum"] = "off"  # the owner may not end its workers, and so could not drop a database
        return settings

    def _create_cluster(self) -> None:
        """Build it under another name and rename it last, so that an interrupted attempt is never taken for one."""
        for abandoned in self.lock_path.parent.glob("cluster-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = self.lock_path.parent / f"cluster-{os.getpid()}"
        draft.mkdir(mode=0o700)
        _hand_over(draft)
        locale = ("--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8")
        _run("initdb", "-D", str(draft), "--username=postgres", "--auth=reject", "--no-sync", *locale)
        (draft / "pg_hba.conf").write_text(ACCESS_RULES)
        single_user = ("postgres", "--single", "-D", str(draft), "-F", "-c", "exit_on_error=on", "-c", "jit=off")
        roles = CREATE_ROLES.format(site_password=secret(self.folder, SITE), owner_password=secret(self.folder, OWNER))
        _run(*single_user, "-c", "log_min_error_statement=panic", "postgres", script=roles)
        _run(*single_user, DATABASE, script=CREATE_SCHEMA)
        if self.durable:
            _run("initdb", "-D", str(draft), "--sync-only")
        draft.rename(self.cluster)


def _run(program: str, *arguments: str, script: str = "") -> None:
    done = subprocess.run(
        _command(program, *arguments), input=script, capture_output=True, text=True, env=ENVIRON, cwd="/"
    )
    if done.returncode:
        raise Refusal(f"Could not create the database: {' '.join(done.stderr.split())[-500:]}")


def _command(program: str, *arguments: str) -> list[str]:
    return [*_without_root()[0], str(programs.installed() / program), *arguments]


@cache
def _without_root() -> tuple[list[str], int]:
    """PostgreSQL refuses to run as root. Return a command prefix that avoids that, and who must own the cluster.

    A user namespace is preferred: files stay root's and the server has no capability. Containers often lack those,
    and there the server runs as nobody, keeping only the capability that gets it through root's private folders.
    """
    if os.geteuid() != 0:
        return [], os.geteuid()
    namespace = "unshare --user --map-user=1000 --map-group=1000"
    nobody = (
        f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups --securebits=+no_setuid_fixup "
        "--inh-caps=-all,+dac_override --ambient-caps=-all,+dac_override"
    )
    for line, owner in ((namespace, 0), (nobody, NOBODY)):
        program, *options = line.split()
        path = shutil.which(program)
        if path and subprocess.run([path, *options, "true"], capture_output=True, env=ENVIRON).returncode == 0:
            return [path, *options], owner
    raise Refusal("PostgreSQL does not run as root, and unshare and setpriv both failed. Run DMAP as an ordinary user.")


def _hand_over(cluster: Path) -> None:
    """PostgreSQL insists on owning its folder and on its being private; a plain copy can lose both."""
    owner = _without_root()[1]
    if os.geteuid() == 0 and cluster.stat().st_uid != owner:
        for path in [*cluster.rglob("*"), cluster]:
            os.chown(path, owner, owner, follow_symlinks=False)
    cluster.chmod(0o700)
