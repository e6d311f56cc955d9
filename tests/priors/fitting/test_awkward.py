"""Inputs on which other tools go wrong in silence."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from baserate.priors import InputError, Observations
from baserate.priors.families import CURE_FAMILIES, FAMILIES
from baserate.priors.models.fits import fit, rank_fits
from baserate.priors.models.parametric import family_model

X = np.array([2, 3, 4, 6, 9, 14, 30.0])
values, intervals = Observations.from_values, Observations.from_intervals


@pytest.mark.parametrize("unit", [1e-250, 1e-9, 1e9, 1e250])
def test_no_fit_depends_on_the_unit(unit):
    assert fit(values(X * unit), "weibull").parameters["shape"] == pytest.approx(1.16, abs=0.005)
    assert fit(values(X * unit), "gamma").parameters["shape"] == pytest.approx(1.436, abs=0.0005)
    for plain, scaled in zip(rank_fits(values(X)), rank_fits(values(X * unit)), strict=True):
        assert (plain.family, plain.failure) == (scaled.family, scaled.failure)
        assert scaled.log_likelihood + 7 * np.log(unit) == pytest.approx(plain.log_likelihood, nan_ok=True)
        assert np.isnan([*plain.standard_errors.values()]).sum() == np.isnan([*scaled.standard_errors.values()]).sum()


def test_medians_far_into_the_tail():
    model = family_model("weibull", fit(values(X), "weibull").parameters)
    assert model.predict([300, 5000], [0.5], "survival").ravel() == pytest.approx([303.52, 5002.22], abs=0.005)


def test_late_entry():
    entry, event = [70, 72, 75, 78, 80, 82, 85, 88], [1, 0, 1, 1, 0, 1, 1, 0]
    found = fit(values([79, 84, 81, 90, 83, 95, 91, 93], event, entry=entry), "weibull")
    assert [*found.parameters.values(), found.log_likelihood] == pytest.approx([12.03, 89.38, -16.53], abs=0.005)


@pytest.mark.parametrize("family", FAMILIES)
def test_weights_are_rows_written_out(family):
    tallied, written = (
        fit(values([1, 2, 3], weight=[50, 30, 5]), family),
        fit(values(np.repeat([1, 2, 3], [50, 30, 5])), family),
    )
    assert tallied.failure == written.failure
    assert tallied.parameters == pytest.approx(written.parameters)
    assert tallied.standard_errors == pytest.approx(written.standard_errors, nan_ok=True)
    assert tallied.bic == pytest.approx(written.bic, nan_ok=True)


@pytest.mark.parametrize("factor", [1e-12, 0.37, 1e12])
def test_the_size_of_the_weights_moves_only_the_errors(factor):
    plain, weighted = fit(values(X), "gamma"), fit(values(X, weight=factor), "gamma")
    assert weighted.parameters == pytest.approx(plain.parameters)
    assert weighted.standard_errors["shape"] == pytest.approx(plain.standard_errors["shape"] / factor**0.5)


def test_no_hidden_bound_on_a_parameter():
    random = np.random.default_rng(0)
    assert fit(values(1 + random.pareto(3.5, 50_000)), "power_law").parameters["gamma"] == pytest.approx(4.5, abs=0.04)
    tight = 1e7 + random.normal(size=500)
    assert fit(values(tight), "gamma").parameters["shape"] == pytest.approx(1e14 / tight.var(), rel=1e-4)
    assert fit(values(random.weibull(0.03, 5000)), "weibull").parameters["shape"] == pytest.approx(0.03, rel=0.03)


@pytest.mark.parametrize("resolution", [0, 1])
def test_no_hump_collapses_onto_a_heap(resolution):
    heaped = np.append(np.full(300, 90), np.random.default_rng(0).lognormal(4.4, 0.5, 700))
    found = fit(values(heaped.round() if resolution else heaped, resolution=resolution), "lognormal_mixture")
    assert min(found.parameters["sigma1"], found.parameters["sigma2"]) > 0.15


@pytest.mark.parametrize(
    ("data", "family", "reason"),
    [
        (values(np.arange(1, 9)), "generalized_gamma", "no finite maximum"),
        (values(np.arange(1, 9)), "lomax", "no finite maximum: it tends to the exponential"),
        (values(X**3), "gompertz", "the hazard of these rows falls with age"),
        (values([1, 2, 3], [0, 0, 1]), "weibull", "no finite maximum: one value agrees"),
        (intervals([1, 2], [2, 3]), "lognormal", "no finite maximum: one value agrees"),
        (intervals([0, 0], [2, 3]), "exponential", "below a bound"),
        (intervals([0, 2], [1, np.inf]), "weibull", "no finite maximum"),
        (intervals([0, 1, 2], [1, 2, np.inf], weight=[5, 9, 3]), "lognormal_cure", "levels off"),
        (values(X, entry=X), "erlang", "lasted past its entry"),
        (values(np.exp(X), entry=2), "lognormal", "no finite maximum: it tends to a power law"),
        (values(np.exp(X), entry=7), "weibull", "no finite maximum: it tends to a power law"),
        (values([1, 2, 3]), "lognormal_mixture", "needs 6 different"),
        (values(1e6 + X), "gompertz", "rate is beyond the range"),
    ],
)
def test_a_family_without_a_maximum_says_why(data, family, reason):
    found = fit(data, family)
    assert reason in found.failure
    assert not found.parameters
    assert math.isnan(found.log_likelihood)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (values([5]), "constant"),
        (values([5, 5, 5], resolution=1), "constant"),
        (values([5, 5, 7], weight=[1, 1, 0]), "constant"),
        (values(X, np.zeros(7)), "all rows are censored"),
    ],
)
def test_what_no_family_can_fit(data, reason):
    assert all(reason in found.failure for found in rank_fits(data, [*FAMILIES, *CURE_FAMILIES]))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"values": [1, -2]}, "negative"),
        ({"values": [1, np.nan]}, "NaN"),
        ({"values": [1, 2], "weight": [1, -1]}, "weight.*negative"),
    ],
)
def test_bad_rows_never_reach_a_fit(given, message):
    with pytest.raises(InputError, match=message):
        fit(values(**given), "weibull")


def test_zeros_are_kept_below_the_smallest_step():
    data = values([0, 0, *X])
    assert data.zeros == 2
    assert fit(data, "weibull") == fit(intervals([0, 0, *X], [2, 2, *X]), "weibull")
    assert fit(data, "weibull").parameters["shape"] < 1


def test_one_zero_so_far_below_the_rest_that_its_probability_underflows():
    x = np.random.default_rng(0).normal(1000, 1, 9000)

    def loss(point):
        rest = FAMILIES["lognormal"].log_density(x, *point).sum()
        return -rest - special.log_ndtr((np.log(0.5) - point[0]) / point[1])

    best = optimize.minimize(loss, [6.9, 0.1], method="Nelder-Mead", options={"xatol": 1e-8})
    assert fit(intervals([0, *x], [0.5, *x]), "lognormal").log_likelihood == pytest.approx(-best.fun, abs=1e-4)


@pytest.mark.parametrize("family", ["gaussian", "weibull", "gamma"])
def test_a_huge_upper_bound_is_as_good_as_none(family):
    with_bound, running = (fit(intervals([*X, 5], [*X + 1, upper]), family) for upper in (1e15, np.inf))
    assert with_bound.parameters == pytest.approx(running.parameters, rel=1e-6)


@pytest.mark.parametrize("width", [1e-5, 1e-8, 1e-12])
def test_very_narrow_intervals_give_the_fit_of_exact_values(width):
    for family in ("gaussian", "weibull", "gamma", "generalized_gamma", "gompertz"):
        exact, narrow = fit(values(X), family), fit(intervals(X, X + width), family)
        assert narrow.parameters == pytest.approx(exact.parameters, rel=1e-3)
        assert narrow.log_likelihood - np.log(X + width - X).sum() == pytest.approx(exact.log_likelihood, abs=1e-4)


@pytest.mark.parametrize("family", ["weibull", "loglogistic", "gamma", "lognormal"])
def test_a_large_sample_with_nearly_all_rows_in_one_spot(family, problems):
    random = np.random.default_rng(0)
    data = values(np.append(random.normal(100, 1e-4, 9000), [0.01, 3, 5000]))
    found = fit(data, family)
    assert problems.score(family, data, found.parameters.values()) == pytest.approx(found.log_likelihood)


@pytest.mark.parametrize("family", ["weibull", "lognormal", "loglogistic", "gamma", "gaussian"])
@pytest.mark.parametrize("running", [1e4, 1e8])
def test_three_failures_among_very_many_survivors(family, running, problems):
    data = values([1, 2, 3, 4], [1, 1, 1, 0], weight=[1, 1, 1, running])
    found = fit(data, family)
    ended = -np.expm1(FAMILIES[family].log_survival(4, *found.parameters.values()))
    assert ended * running == pytest.approx(3, rel=0.01)


def test_a_population_has_no_sampling_error_and_is_ranked_by_likelihood():
    fits = [found for found in rank_fits(values(X, weight=1e5, population=True)) if not found.failure]
    assert np.isnan([[found.aic, found.bic, *found.standard_errors.values()][:3] for found in fits]).all()
    assert fits == sorted(fits, key=lambda found: -found.log_likelihood)


AMOUNTS = st.sampled_from([0, 1e-9, 0.5, 1, 2, 3, 7, 1e9]) | st.floats(0.01, 100)


@given(st.lists(st.tuples(AMOUNTS, st.sampled_from([0, 0, 1, np.inf]), st.sampled_from([0, 0, 0.5])), max_size=9))
def test_any_small_sample_gets_a_fit_or_a_reason(rows):
    lower, width, late = np.array([(1, 0, 0), *rows]).T
    for found in rank_fits(intervals(lower, lower + width, entry=lower * late), [*FAMILIES, "weibull_cure"]):
        assert bool(found.failure) != bool(found.parameters and math.isfinite(found.log_likelihood))


def test_the_generalized_gamma_looks_past_its_first_peak_on_few_or_wide_intervals(problems):
    """lifelines reaches -26.1907 on the first. On the second it passes the peak, on its way to a sharp edge."""
    assert fit(problems.problem(394).data, "generalized_gamma").log_likelihood == pytest.approx(-26.1907, abs=1e-4)
    assert "q grows without limit" in fit(problems.problem(74).data, "generalized_gamma").failure


@pytest.mark.parametrize("family", ["gamma", "weibull", "gompertz", "lognormal_mixture", "generalized_gamma"])
@pytest.mark.parametrize("width", [0.5, 0.002])
def test_condensing_a_long_sample_does_not_move_its_fit(family, width, problems, monkeypatch):
    """The narrow hump lies within one cell of the grid."""
    random = np.random.default_rng(0)
    totals = np.where(random.random(20_000) < 0.4, random.lognormal(0, width, 20_000), 4 * random.weibull(2, 20_000))
    stop = random.uniform(0, 12, 20_000)
    data = values(np.minimum(totals, stop), totals < stop)
    fits = []
    for rows in (0, np.inf):
        monkeypatch.setattr("baserate.priors.fitting.search._HUGE", rows)
        monkeypatch.setattr("baserate.priors.fitting.search._HUGE_IF_COSTLY", rows)
        fits.append(fit(data, family))
    condensed, whole = fits
    assert condensed.parameters == pytest.approx(whole.parameters, rel=1e-5)
    assert condensed.log_likelihood == pytest.approx(problems.score(family, data, whole.parameters.values()), abs=1e-4)
