"""PyMC with nutpie, in an environment of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import platformdirs

from analysis.risk.diagnostics import summarise
from analysis.risk.model import Gamma

PACKAGES = ("pymc==5.28.*", "nutpie==0.16.*")
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def installed():
    folder = Path(os.environ.get("DMAP_CACHE") or platformdirs.user_cache_path("dmap")) / "pymc-5.28"
    if not any(folder.glob("lib/*/site-packages/nutpie")):
        print(f"Installing PyMC in {folder}...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *PACKAGES], check=True)
    return folder / "bin" / "python"


def sample(panel, model, centred=None, **sampler):
    """The plain model, or with `centred` the tuned one. Draws are by iteration, chain and quantity."""
    gamma = [model.sd_prior.shape, model.sd_prior.rate] if isinstance(model.sd_prior, Gamma) else None
    options = {"form": model.form, "laplace": model.laplace, "gamma": gamma, "centred": centred, "sampler": sampler}
    with tempfile.TemporaryDirectory(prefix="pymc") as name:
        folder = Path(name)
        np.savez(folder / "given.npz", **vars(panel))
        (folder / "given.json").write_text(json.dumps(options))
        script = Path(__file__).with_name("risk_pymc.py")
        subprocess.run([installed(), "-P", "-W", "ignore", script, folder], env=os.environ | ONE_THREAD, check=True)
        drawn = dict(np.load(folder / "drawn.npz"))
    return drawn | {"log_risks": drawn["log_risks"].reshape(*drawn["log_risks"].shape[:2], -1)}


def time_to_target(drawn):
    """CPU seconds up to the first draw, in steps of 12%, at which every risk and SD meets both targets; and whether
    that had to be extrapolated. Time is shared between warm-up and draws by their numbers of gradients."""
    total, length = len(drawn["steps"]), 250
    while True:
        shortfall = summarise(drawn["parameters"][:length, :, -4:]).shortfall.max()
        if shortfall <= 1 or length == total:
            shortfall = max(shortfall, summarise(drawn["log_risks"][:length], logs=True).shortfall.max())
        if shortfall <= 1 or length == total:
            steps = drawn["warm_up_steps"] + drawn["steps"][:length].sum() * max(shortfall, 1)
            return drawn["cpu_s"] * steps / (drawn["warm_up_steps"] + drawn["steps"].sum()), shortfall > 1
        length = min(round(1.12 * length), total)
