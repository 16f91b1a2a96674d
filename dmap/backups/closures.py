"""What a restore over the same installation must not open again: seals, revoked tokens and disabled accounts.

In SQL, because they are read from a database that may be of any age.
"""

from dataclasses import dataclass
from typing import Any, Self

from django.db import connection
from psycopg import Connection

from dmap.runtime.backup import tables

# By the table that each needs. An installation is known by its first audit entry, which nothing can change.
_READ = {
    "accounts_auditentry": "SELECT id, at FROM accounts_auditentry ORDER BY id LIMIT 1",
    "accounts_user": "SELECT username FROM accounts_user WHERE NOT is_active",
    "api_token": "SELECT revoked, digest FROM api_token WHERE revoked IS NOT NULL",
    "imports_hashkey": "SELECT id, key FROM imports_hashkey",
    "imports_mark": "SELECT seal, digest, hint, lasting, in_force FROM imports_mark",
    "records_source": "SELECT max(id) FROM records_source HAVING count(*) > 0",
    "sealing_seal": "SELECT id, created, of, reference, who, ordered, to_jsonb(seal) ->> 'finished' "
    "FROM sealing_seal AS seal WHERE status <> 'draft' ORDER BY id",
}
_ORDER = """INSERT INTO sealing_seal (created, of, reference, who, ordered, finished, status, counts, listed, reach)
VALUES (%s, %s, %s, %s, %s, %s, 'ordered', '{}', '{}', '{}') RETURNING id"""
_MARK = "INSERT INTO imports_mark (seal, digest, hint, lasting, in_force) VALUES (%s, %s, %s, %s, %s)"


@dataclass(frozen=True)
class Closures:
    rows: dict[str, list[Any]]

    @classmethod
    def of(cls, database: Connection) -> Self:
        present = tables.names(database)
        return cls({name: database.execute(read).fetchall() if name in present else [] for name, read in _READ.items()})

    def put_back(self, database: Connection) -> str:
        """Into the restored database. Says how many it lacked, if any. The seals are left to be finished."""
        restored = self.of(database).rows
        if restored["accounts_auditentry"] != self.rows["accounts_auditentry"]:
            return ""
        with database.cursor() as cursor:
            revoke = "UPDATE api_token SET revoked = %s WHERE digest = %s AND revoked IS NULL"
            disable = "UPDATE accounts_user SET is_active = false WHERE username = %s AND is_active"
            counts = {
                "seals": self._order_seals(database, restored),
                "revoked tokens": sum(cursor.execute(revoke, row).rowcount for row in self.rows["api_token"]),
                "disabled accounts": sum(cursor.execute(disable, row).rowcount for row in self.rows["accounts_user"]),
            }
        return ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count)

    def _order_seals(self, database: Connection, restored: dict[str, list[Any]]) -> int:
        known = {created for _, created, *_ in restored["sealing_seal"]}
        later = [seal for seal in self.rows["sealing_seal"] if seal[1] not in known]
        if not later or restored["imports_hashkey"] not in ([], self.rows["imports_hashkey"]):
            return 0
        with database.cursor() as cursor:
            cursor.executemany(
                "INSERT INTO imports_hashkey (id, key) VALUES (%s, %s) ON CONFLICT DO NOTHING",
                self.rows["imports_hashkey"],
            )
            # A mark may name a source that the backup lacks, whose number must not go to another.
            cursor.executemany(
                "SELECT setval(serial, greatest(%s, pg_sequence_last_value(serial::regclass))) "
                "FROM pg_get_serial_sequence('records_source', 'id') AS serial",
                self.rows["records_source"],
            )
            for old_id, *order in later:
                ((new_id,),) = cursor.execute(_ORDER, order).fetchall()
                marks = [(new_id, *mark) for seal, *mark in self.rows["imports_mark"] if seal == old_id]
                cursor.executemany(_MARK, marks)
        return len(later)


def has_unfinished_seal() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM sealing_seal WHERE status = 'ordered'")
        return cursor.rowcount > 0
