"""Searches of a long audit trail, timed over HTTP on a running site, one request at a time."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from tests.signing_in import cookie_for
from tests.sites import command, serving

# Three years of 500 accounts. Each person is viewed a few times, and "Burst" is typed only in the oldest twentieth.
FILL = """
INSERT INTO accounts_auditentry (at, who, origin, action, subject, outcome)
SELECT '2023-01-01'::timestamptz + interval '3 years' * n / {entries}, 'user' || n % 499, '10.0.0.' || n % 250,
  (ARRAY['view person', 'view record', 'search', 'view address', 'view map'])[n % 5 + 1],
  (ARRAY['person ' || n % 100003, 'record ' || n, '', 'history', ''])[n % 5 + 1],
  CASE WHEN n % 997 = 0 THEN 'denied' ELSE 'done' END
FROM generate_series(1, {entries}) n;
INSERT INTO accounts_audittext (entry_id, text, is_restricted)
SELECT id, id % 9973 || ' Name' || id % 1009 || CASE WHEN id < {entries} / 20 THEN ' Burst' ELSE ' Street' END, false
FROM accounts_auditentry WHERE action IN ('search', 'view address');
VACUUM ANALYZE accounts_auditentry, accounts_audittext
"""
SEARCHES = {
    "The newest page": {},
    "One account": {"who": "user7"},
    "One account's refusals": {"who": "user7", "outcome": "denied"},
    "One action in an old month": {"action": "view person", "first": "2023-03-01", "last": "2023-03-31"},
    "Everyone who viewed one person": {"subject": "person 12345"},
    "A subject that is not there": {"subject": "person 999999"},
    "A rare typed word": {"text": "name77"},
    "A common typed word": {"text": "street"},
    "A common word, from one account": {"text": "street", "who": "user7"},
    "A word that was common long ago": {"text": "burst"},
}


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench audit", description=__doc__)
    parser.add_argument("--entries", type=int, default=3_000_000)
    entries = parser.parse_args(argv).entries
    with tempfile.TemporaryDirectory() as parent, serving(Path(parent) / "data") as site:
        statements = FILL.format(entries=entries).split(";")
        script = f"from django.db import connection; [connection.cursor().execute(one) for one in {statements!r}]"
        command(site.folder, "shell", "-c", script)
        cookie = cookie_for(site.folder, site.account("admin", "restricted", "persons"))

        def seconds(path, query):
            began = time.perf_counter()
            urlopen(Request(f"{site.url}{path}?{urlencode(query)}", headers={"Cookie": cookie})).read()
            return time.perf_counter() - began

        print(f"{entries:,} entries; the median of 7 requests")
        for name, query in SEARCHES.items():
            print(f"{name:36}{1000 * statistics.median(seconds('/audit/', query) for _ in range(7)):7.0f} ms")
        month = {"first": "2023-03-01", "last": "2023-03-31"}
        print(f"{'A month exported as CSV':36}{1000 * seconds('/audit/export.csv', month):7.0f} ms")
    return 0
