"""`dmap`, which ends by printing how many SQL statements it sent and its peak memory in kB."""

import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import psycopg


@contextmanager
def statements():
    """Counts those that go round Django too."""
    sent, execute = [], psycopg.Cursor.execute

    def noting(cursor, query, *arguments, **options):
        sent.append(query)
        return execute(cursor, query, *arguments, **options)

    with patch.object(psycopg.Cursor, "execute", noting):
        yield sent


def peak_kb(pid="self"):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0])


if __name__ == "__main__":
    from dmap.cli import main

    with statements() as sent:
        status = main()
    if not status:
        print(len(sent), peak_kb(), file=sys.stderr)
    sys.exit(status)
