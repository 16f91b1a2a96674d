"""The risk model in PyMC, sampled by nutpie. This runs in the peer's own environment: `python risk_pymc.py FOLDER`.

It reads `given.npz` and `given.json` there, and writes `drawn.npz`.
"""

import json
import sys
import time
from pathlib import Path

import arviz
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt


def modes(count, edges):
    matrix = np.zeros((count, count))
    matrix[edges[:, 0], edges[:, 1]] = matrix[edges[:, 1], edges[:, 0]] = -1
    values, vectors = np.linalg.eigh(matrix - np.diag(matrix.sum(axis=1)))
    return np.where(values > 1e-9, values, np.inf), vectors


def plain(given, options, sd, walk):
    """Each term as the model states it, to check answers by."""
    (periods, areas), (a, b) = given["observed"].shape, given["edges"].T
    values, vectors = modes(areas, given["edges"])
    basis = (vectors / np.sqrt(values))[:, np.isfinite(values)]
    unit = pm.Flat("u", shape=(1 if options["form"] == "constant" else periods, basis.shape[1])) @ basis.T
    differences = [unit[:, a] - unit[:, b], *[unit[1:] - unit[:-1]] * (options["form"] == "linked")]
    pm.Potential("car", -sum((pt.abs(one) if options["laplace"] else one**2 / 2).sum() for one in differences))
    level = pm.Flat("alpha") + sd["g"] * (walk @ pm.Normal("g", shape=periods - 1))[:, None]
    noise = sd["v"] * pm.Normal("v", shape=areas) + sd["d"] * pm.Normal("d", shape=(periods, areas))
    fixed = sum(pm.Normal(f"beta_{j}", 0, 5) * x for j, x in enumerate(given["covariates"]))
    return level + sd["u"] * unit + noise + fixed


def tuned(given, options, sd, walk):
    """u + v merged in the graph's eigenbasis. The terms in `centred` are sampled as they are, the rest standardised."""

    def normal(name, scale, shape):
        if name in options["centred"]:
            return pm.Normal(name, 0, scale, shape=shape)
        return scale * pm.Normal(name, shape=shape)

    periods, areas = given["observed"].shape
    values, vectors = modes(areas, given["edges"])
    scales = pt.sqrt(sd["u"] ** 2 / values + sd["v"] ** 2)
    level = pm.Flat("alpha") + (walk @ normal("g", sd["g"], periods - 1))[:, None]
    free = np.isfinite(values)  # the level modes are v's alone, and have a funnel if they are centred
    smooth = level + vectors[:, free] @ normal("s", scales[np.flatnonzero(free)], int(free.sum()))
    smooth += vectors[:, ~free] @ normal("level", sd["v"], int((~free).sum()))
    if "d" in options["centred"]:
        return pm.Normal("d", smooth, sd["d"], shape=(periods, areas))
    return smooth + normal("d", sd["d"], (periods, areas))


def main(folder):
    given, options = dict(np.load(folder / "given.npz")), json.loads((folder / "given.json").read_text())
    periods = len(given["observed"])
    values, vectors = modes(periods, np.c_[: periods - 1, 1:periods])
    with pm.Model() as model:
        if options["gamma"]:
            sd = {t: pm.Deterministic(f"sd_{t}", pm.InverseGamma(f"var_{t}", *options["gamma"]) ** 0.5) for t in "uvgd"}
        else:
            sd = {term: pm.Exponential(f"sd_{term}", 3) for term in "uvgd"}
        build = plain if options["centred"] is None else tuned
        log_risk = pm.Deterministic("log_risk", build(given, options, sd, (vectors / np.sqrt(values))[:, 1:]))
        pm.Potential("counts", (given["observed"] * log_risk - given["expected"] * pt.exp(log_risk)).sum())
    names = ["alpha", *(f"beta_{j}" for j in range(len(given["covariates"]))), *(f"sd_{term}" for term in "uvgd")]
    compiled = nutpie.compile_pymc_model(model, var_names=[*names, "log_risk"])
    started = time.process_time()
    trace = nutpie.sample(compiled, chains=4, cores=1, seed=1, progress_bar=False, **options["sampler"])
    cpu_s = time.process_time() - started
    np.savez(
        folder / "drawn.npz",
        cpu_s=cpu_s,
        warm_up_steps=trace.warmup_sample_stats["n_steps"].values.sum(),
        steps=trace.sample_stats["n_steps"].values.sum(axis=0),
        divergences=trace.sample_stats["diverging"].values.sum(),
        parameters=np.stack([trace.posterior[name].values.T for name in names], axis=2),
        log_risks=trace.posterior["log_risk"].values.astype(np.float32).swapaxes(0, 1),
        arviz=[[float(measure(trace.posterior[name].values)) for name in names] for measure in (arviz.rhat, arviz.ess)],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
