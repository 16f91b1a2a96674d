"""schemathesis on every route of the API, with valid and invalid requests, in one process and on a small town."""

import argparse
import os
import subprocess
import sys

from tests.runtime.processes import ROOT


def main(argv):
    parser = argparse.ArgumentParser(prog="dmap bench api_schema", description=__doc__)
    parser.add_argument("--examples", type=int, default=30, help="for each route, of each sort")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(argv)
    chosen = {"DMAP_SCHEMA_EXAMPLES": str(options.examples), "DMAP_SCHEMA_SEED": str(options.seed)}
    test = [sys.executable, "-m", "pytest", "tests/api/test_schema.py", "--quiet", "--capture=no", "--tb=short"]
    return subprocess.run(test, cwd=ROOT, env=os.environ | chosen).returncode
