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
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the paths to try")
    options = parser.parse_args(argv)
    chosen = {f"DMAP_SCHEMA_{name.upper()}": str(value) for name, value in vars(options).items()}
    test = [sys.executable, "-m", "pytest", "tests/api/test_schema.py", "--quiet", "--capture=no", "--tb=short"]
    return subprocess.run(test, cwd=ROOT, env=os.environ | chosen).returncode
