"""Fit a model while other cores fit those that it is checked against."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait

from threadpoolctl import threadpool_limits

from analysis.risk.comparison import Variant
from analysis.risk.fitting import Fit, fit
from analysis.risk.model import Model, Panel

CHECK_ITERATIONS = 2000  # a check that needs more is shown as unconverged
MOST_THREADS = 4


def fit_beside(
    panel: Panel, model: Model, checks: Sequence[Variant], seed: int, most: int, progress: Callable[[float, str], None]
) -> tuple[Fit, list[Fit]]:
    """There are no checks of a fit that has not converged. Only the calling thread reports progress."""
    shares, stop = [0.0] * (1 + len(checks)), threading.Event()

    def report(share: float, stage: str = "Fitting the model") -> None:
        shares[0] = share
        progress(0.08 + 0.8 * sum(shares) / len(shares), stage)

    def check(at: int, one: Variant) -> Fit:
        def note(share: float) -> None:
            if stop.is_set():
                raise CancelledError
            shares[at] = share

        found = fit(
            panel,
            one.model,
            seed + at,
            keep_risks=False,
            dispersion=one.dispersion,
            most_iterations=CHECK_ITERATIONS,
            progress=note,
        )
        note(1)
        return found

    # The limit is the process's, so it is held until every thread has ended.
    with threadpool_limits(1), ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        try:
            running = [pool.submit(check, at, one) for at, one in enumerate(checks, 1)]
            main = fit(panel, model, seed, most_iterations=most, progress=report)
            if not main.converged:
                return main, []
            while wait(running, 0.2).not_done:
                report(1, "Checking it against other models")
            return main, [one.result() for one in running]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
