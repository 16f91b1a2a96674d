import numpy as np
import pytest
from pytest import approx
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from analysis import aoristic, design
from analysis.aoristic import DAY_S, Blocks
from analysis.logit import effects, fitting
from analysis.logit.events import Events, is_known
from tests.analysis.windows import by_logit, in_hours

PLANTED = np.array([[0.3, 0.8, -0.2], [0.5, 0, -0.4], [0, 0.3, 0.3]])  # by term, for blocks 2 to 4


def sample(events, exact, areas=40, seed=1, planted=PLANTED, area_sd=0.0):
    random = np.random.default_rng(seed)
    x, area = random.normal(size=(areas, 2)), random.integers(0, areas, events)
    spans, block = by_logit(random, x, planted, area, exact, area_sd)
    return x, area, spans, block, Events.of(spans, area, areas, 4)


@pytest.mark.parametrize("base", [0, 2])
def test_known_times_match_statsmodels(base):
    x, area, _, block, events = sample(1500, exact=1, area_sd=0.3)
    x = x * [20_000, 0.01] + [50_000, 0.1]  # an income and a rate
    order = [base, *np.delete(np.arange(4), base)]
    model = MNLogit(np.argsort(order)[block], design.with_ones(x)[area])
    peer, clustered = model.fit(disp=0), model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": area})
    fit = fitting.fit(events, x, base)
    assert fit.coefficients[order[1:]] == approx(peer.params.T, rel=1e-6)
    assert fit.errors(fit.covariance)[order[1:]] == approx(peer.bse.T, rel=1e-6)
    assert fit.errors(fit.clustered)[order[1:]] == approx(clustered.bse.T, rel=1e-6)
    assert 1 - fit.log_likelihood / fitting.constant_only(events).log_likelihood == approx(peer.prsquared, rel=1e-5)
    assert effects.share_right(fit.expected, fit.shares) == approx(np.trace(peer.pred_table()) / 1500)
    effect = effects.effect(fit, x, 1)
    assert effect.per_unit[order] == approx(peer.get_margeff().margeff[1], rel=1e-6)
    held = [np.c_[model.exog[:, :2], np.full(1500, value)] for value in (effect.low, effect.high)]
    assert effect.difference[order] == approx(peer.predict(held[1]).mean(0) - peer.predict(held[0]).mean(0))


def test_the_fit_to_windows_maximises_their_likelihood_written_out_plainly():
    x, area, spans, _, events = sample(600, exact=0.2)
    overlap = aoristic.spread_by_group(spans, Blocks(4, DAY_S), np.arange(600), 600)

    def likelihood(flat):
        odds = np.exp(np.c_[np.zeros(600), design.with_ones(x)[area] @ flat.reshape(3, 3).T])
        return np.log((overlap / overlap.max(axis=1, keepdims=True) * odds).sum(axis=1) / odds.sum(axis=1)).sum()

    fit = fitting.fit(events, x)
    best = fit.coefficients[1:].ravel()
    assert fit.log_likelihood == approx(likelihood(best))
    assert approx_fprime(best, likelihood, centered=True) == approx(0, abs=1e-4)
    assert fit.covariance[3:, 3:] == approx(np.linalg.inv(-approx_hess(best, likelihood)), abs=1e-5)


def test_planted_coefficients_are_recovered_from_windows_alone():
    x, *_, events = sample(30_000, exact=0)
    fit = fitting.fit(events, x)
    errors = fit.errors(fit.covariance)[1:].T
    assert errors.max() < 0.04 and (abs(fit.coefficients[1:].T - PLANTED) < 3 * errors).all()


def test_the_jackknife_is_close_to_refitting_without_each_area():
    x, area, spans, _, events = sample(4000, exact=0.5, areas=15, area_sd=0.2)
    fit = fitting.fit(events, x)
    refits = [fitting.fit(Events.of(spans.among(area != at), area[area != at], 15, 4), x) for at in range(15)]
    moves = np.array([one.coefficients - fit.coefficients for one in refits])
    assert fit.errors(fit.jackknife) == approx(np.sqrt((moves**2).sum(axis=0)), rel=0.05)


def test_areas_with_habits_of_their_own_do_not_make_a_variable_matter():
    found = []
    for seed in range(100):
        x, *_, events = sample(4000, exact=1, seed=seed, planted=0 * PLANTED, area_sd=0.4)
        x = np.exp(2 * x) if seed % 2 else x  # like bars, most of which are in a few areas
        effect = effects.effect(fitting.fit(events, x), x, 0)
        found.append((effect.p < 0.05, effect.p_independent < 0.05))
    by_area, independent = np.mean(found, axis=0)
    assert by_area <= 0.1 and independent > 0.4


def test_a_count_weighs_as_that_many_records():
    x, area, spans, *_ = sample(300, exact=0.5)
    weight, (start, end) = 1 + np.arange(300) % 3, (np.array([spans.start_s, spans.end_s]) + 0.5) / 3600
    weighed = fitting.fit(Events.of(in_hours(start, end, weight * 1.0), area, 40, 4), x)
    repeated = fitting.fit(Events.of(in_hours(start.repeat(weight), end.repeat(weight)), area.repeat(weight), 40, 4), x)
    assert weighed.coefficients == approx(repeated.coefficients) and weighed.clustered == approx(repeated.clustered)


def test_a_time_is_known_within_one_hour_of_the_clock_and_blocks_may_start_at_any():
    spans = in_hours([10, 10.5, 10.5, 23, 6], [11, 10.5, 11.25, 33, 6])
    assert is_known(spans).tolist() == [True, True, False, False, True]
    shifts = Events.of(spans, np.zeros(5, int), 1, 3, first_hour=7)
    assert shifts.counts.tolist() == [[3, 0, 1]] and shifts.overlap.tolist() == [[2 / 8, 0, 1]]


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ([[1, 9]] * 4, [[1, 9]] * 4, (2, None)),  # nothing reaches the third block
        ([[1, 9, 15]] * 4, [[1, 9, 17]] * 4, (2, None)),  # and here nothing need lie in it
        ([[1, 9, 9]] * 3 + [[1, 9, 17]], [[1, 9, 9]] * 3 + [[1, 9, 17]], (2, 1)),  # only the greatest x has it
        ([[1, 8]] * 4, [[1, 24]] * 4, (None, None)),  # no window divides the second block from the third
    ],
)
def test_a_likelihood_with_no_maximum_gives_its_cause(start, end, cause):
    x, area = np.array([[0.0, 0], [2, 0], [-1, 0], [0, 1]]), np.arange(4).repeat(len(start[0]))
    with pytest.raises(fitting.NoEstimate) as raised:
        fitting.fit(Events.of(in_hours(np.ravel(start), np.ravel(end)), area, 4, 3), x)
    assert (raised.value.block, raised.value.variable) == cause
