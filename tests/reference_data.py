"""Real public data, read in place and never committed."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("DMAP_REFERENCE_DATA") or Path(__file__).parents[2] / "shared" / "data")


def reference(name):
    """The path of a reference file or folder. Without it the test skips; in CI it fails."""
    path = ROOT / name
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"Reference data {name} is not in {ROOT}; set DMAP_REFERENCE_DATA to its folder.")
    return path
