"""The lock files, the checkout's environment and the wheel."""

import hashlib
import re
import subprocess
import tomllib
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dmap.errors import Refusal
from dmap.runtime import environment
from tests.runtime.processes import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


@pytest.mark.parametrize(
    ("lock", "wanted"),
    [
        ("requirements.lock", PROJECT["project"]["dependencies"]),
        ("requirements-dev.lock", PROJECT["dependency-groups"]["dev"]),
    ],
    ids=["site", "development"],
)
def test_lock_file_meets_pyproject_and_names_no_address(lock, wanted):
    text = (ROOT / lock).read_text()
    pinned = dict(re.findall(r"^([\w-]+)==(\S+)", text, re.MULTILINE))
    for requirement in map(Requirement, wanted):
        version = pinned.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement} is not locked. Run: bash .ci/lock"
    assert "://" not in text


def test_wheel_holds_every_file_that_the_site_needs():
    packed = {file.distribution_path for file in WheelBuilder(str(ROOT)).recurse_included_files()}
    needed = set()
    for name in ("analysis", "dmap", "geocoding", "docs", "static", "templates"):
        prefix = "dmap/" if name in ("docs", "static", "templates") else ""
        files = [path for path in (ROOT / name).rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        needed |= {f"{prefix}{path.relative_to(ROOT)}" for path in files}
    assert packed == needed


def publish(folder, version):
    """A wheel of one module, and a lock file that pins it."""
    wheel = folder / f"sample-{version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("sample.py", f"print({version})")
        info = f"sample-{version}.dist-info"
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: sample\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    (folder / "sample.lock").write_text(f"--no-index\n-f {folder}\nsample=={version} --hash=sha256:{digest}\n")
    return wheel


def test_environment_follows_its_lock_file_and_is_never_emptied(tmp_path):
    venv, locks = tmp_path / "venv", [tmp_path / "sample.lock"]
    use = [venv / "bin" / "python", "-B", "-c", "import sample"]
    publish(tmp_path, 1)
    environment.update(venv, locks)
    assert subprocess.check_output(use) == b"1\n"

    (venv / "mine").touch()
    wheel = publish(tmp_path, 2)
    genuine = wheel.read_bytes()
    wheel.write_bytes(genuine + b" ")
    with pytest.raises(Refusal, match="DO NOT MATCH THE HASHES"):
        environment.update(venv, locks)
    wheel.write_bytes(genuine)
    environment.update(venv, locks)
    assert subprocess.check_output(use) == b"2\n"
    assert (venv / "mine").exists()

    wheel.unlink()
    environment.update(venv, locks)  # up to date, so it does not look for the wheel
