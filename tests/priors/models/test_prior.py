import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from baserate.priors import InputError, Observations, build_prior
from baserate.sources.baseline import load_baseline

QUANTILES = [0.1, 0.5, 0.9]


def awkward_sample(seed):
    """Any mix of scale, size, censoring, rounding, late entry and weights."""
    random = np.random.default_rng(seed)
    rows, scale = random.choice([8, 40, 400]), 10.0 ** random.integers(-6, 7)
    totals = random.lognormal(0, random.uniform(0.05, 2), rows) * scale
    step = random.choice([0, np.median(totals) / 20])
    totals = np.round(totals / step) * step if step else totals
    finished = (random.random(rows) < random.choice([0.5, 1])) | (np.arange(rows) < 5)
    entry = totals * random.random(rows) * random.choice([0, 0.8])
    weight = random.uniform(0.5, 3, rows) if random.random() < 0.3 else None
    return Observations.from_values(totals, finished, entry=entry, weight=weight, resolution=step), scale


@given(st.integers(0, 10_000), st.sampled_from(["survival", "uniform"]), st.sampled_from(["best", "empirical"]))
def test_quantiles_are_finite_never_cross_and_never_fall(seed, sampling, model):
    data, scale = awkward_sample(seed)
    t = scale * np.geomspace(1e-4, 1e5, 200)
    found = build_prior(data, plateau=False).forecast(t, QUANTILES, sampling, model)
    assert np.isfinite(found.high).all()
    assert (found.total >= t[:, None]).all()
    assert (np.diff(found.total, axis=0) >= -1e-9 * found.total[1:]).all()
    assert (np.diff(found.total, axis=1) >= 0).all()
    assert (found.low <= found.total * (1 + 1e-9)).all()
    assert (found.total <= found.high * (1 + 1e-9)).all()


@pytest.mark.parametrize("factor", [1e-9, 3600, 1e9])
def test_unit_and_row_order_do_not_matter(factor):
    values = np.random.default_rng(2).gamma(2, 3, 60)
    t = np.array([0, 4, 50])
    expected = build_prior(Observations.from_values(values)).predict(t, QUANTILES)
    assert build_prior(Observations.from_values(values[::-1] * factor)).predict(t * factor, QUANTILES) == pytest.approx(
        expected * factor, rel=1e-4
    )


def test_best_follows_dense_data_that_no_family_fits():
    random = np.random.default_rng(3)
    values = random.choice([1, 10, 100], 9000) * random.uniform(1, 1.5, 9000)
    expected = np.quantile(values[values >= 5], [0.25, 0.75])
    assert build_prior(Observations.from_values(values)).predict(5, [0.25, 0.75])[0] == pytest.approx(
        expected, rel=0.01
    )


def test_beyond_censoring_the_fitted_tail_answers_and_is_marked():
    totals = np.random.default_rng(4).exponential(10, 5000)
    prior = build_prior(Observations.from_values(np.minimum(totals, 8), totals < 8))
    for model in ("best", "empirical"):
        found = prior.forecast([0, 8], [0.5], model=model)
        assert found.total[:, 0] == pytest.approx([6.93, 14.93], rel=0.08)
        assert found.extrapolated[:, 0].tolist() == [False, True]


@pytest.mark.parametrize("sampling", ["survival", "uniform"])
def test_intervals_and_error_bars_cover_what_they_claim(sampling):
    random, t = np.random.default_rng(5), np.array([0.3, 1, 2.5])
    truth = stats.lognorm(1, scale=1 if sampling == "survival" else np.exp(-1))
    true = truth.isf(truth.sf(t)[:, None] * (1 - np.array(QUANTILES)))
    found = [
        build_prior(Observations.from_values(random.lognormal(0, 1, 200))).forecast(t, QUANTILES, sampling)
        for _ in range(40)
    ]
    assert 0.77 < np.mean([(truth.sf(f.total[:, 0]) - truth.sf(f.total[:, 2])) / truth.sf(t) for f in found]) < 0.83
    assert 0.92 < np.mean([(f.low <= true) & (true <= f.high) for f in found]) < 0.998


def test_error_bars_shrink_with_the_root_of_the_sample():
    values = np.random.default_rng(6).gamma(3, 1, 40_000)
    small, large = (build_prior(Observations.from_values(values[:n])).forecast(2) for n in (400, 40_000))
    assert (small.high - small.low) / (large.high - large.low) == pytest.approx(10, rel=0.3)


def test_a_population_is_its_own_table_whatever_its_radix():
    deaths = np.array([5, 1, 2, 12, 40, 30, 10])
    for radix in (0.01, 1000):
        data = Observations.from_intervals(np.arange(7), [*range(1, 7), np.inf], weight=deaths * radix, population=True)
        found = build_prior(data).forecast(0, [0.2, 0.6, 0.95])
        assert found.total[0, :2] == pytest.approx([4, 5], rel=1e-3)
        assert found.extrapolated[0].tolist() == [False, False, True]
        assert np.isnan(found.low).all()


def test_the_men_of_channing_outlive_their_first_two_deaths(shared):
    rows = pd.read_csv(shared / "samples/fits/channing.csv").query("exit > entry")
    data = Observations.from_values(rows.exit, rows.cens, entry=rows.entry)
    prior = build_prior(data, rows.sex)
    medians = prior.predict([760, 800, 900, 1000], group="Male")[:, 0]
    assert (np.diff(medians) > 0).all()
    assert 920 < medians[0] < medians[-1] < 1100
    assert prior.forecast(100, group="Male").extrapolated.all()


def log_of_open_items(totals, random, span):
    ages = random.uniform(0, span, len(totals))
    return Observations.from_values(np.minimum(totals, ages), totals <= ages)


def test_a_plateau_is_served_only_when_it_is_declared():
    random = np.random.default_rng(7)
    totals = np.where(random.random(1500) < 0.3, np.inf, random.gamma(2, 2, 1500))
    data = log_of_open_items(totals, random, 100)
    assert build_prior(data).model().chance_never(40) == 0
    prior = build_prior(data, plateau=True)
    assert prior.model().chance_never(0) == pytest.approx(0.3, abs=0.03)
    assert prior.predict(40).item() == np.inf


def test_the_plateau_of_marriages():
    prior = build_prior(load_baseline("marriages").observations, plateau=True)
    assert prior.model().chance_never(0) == pytest.approx(0.557, abs=0.02)


@pytest.mark.parametrize(("sigma", "span"), [(0.5, 1), (1, 0.5), (2, 3), (3, 1000)])
@pytest.mark.parametrize("seed", range(4))
def test_many_open_rows_are_no_plateau(sigma, span, seed):
    random = np.random.default_rng(seed)
    prior = build_prior(log_of_open_items(random.lognormal(0, sigma, 800), random, span))
    assert np.isfinite(prior.predict(span, 0.99)).all()


@pytest.mark.parametrize(("spread", "most_error"), [(0, 0.5), (0.5, 0.8), (3, 1)])
def test_small_groups_gain_by_borrowing_however_much_they_differ(spread, most_error):
    random = np.random.default_rng(8)
    scales = np.exp(spread * random.normal(size=40))
    values = random.lognormal(0, 0.7, (40, 5)) * scales[:, None]
    prior = build_prior(Observations.from_values(values.ravel()), np.repeat(np.arange(40), 5))
    true = np.log(scales)[:, None] + 0.7 * stats.norm.ppf(QUANTILES)
    borrowed = np.log([prior.predict(0, QUANTILES, group=group)[0] for group in range(40)])
    alone = np.log([build_prior(Observations.from_values(rows)).predict(0, QUANTILES)[0] for rows in values])
    assert np.mean((borrowed - true) ** 2) < most_error * np.mean((alone - true) ** 2)


def test_groups_that_no_family_fits_still_get_forecasts():
    values = [*np.random.default_rng(9).gamma(3, 2, 100), 4, 4, 4, 30, 7, 0]
    labels = ["large"] * 100 + ["constant"] * 3 + ["open", "single", "new"]
    prior = build_prior(Observations.from_values(values, [1] * 103 + [0, 1, 0]), labels)
    for group in prior.groups:
        assert 1 < prior.predict(0, group=group).item() < 60
    with pytest.raises(InputError, match="censored"):
        prior.predict(1, model="weibull", group="open")
    with pytest.raises(InputError, match="Did you mean 'large'"):
        prior.predict(1, group="larg")


@pytest.mark.parametrize(
    ("values", "event", "cause"), [([3, 3, 3], None, "same|constant|equal"), ([1, 2], [0, 0], "censored")]
)
def test_data_that_say_nothing_are_refused(values, event, cause):
    with pytest.raises(InputError, match=cause):
        build_prior(Observations.from_values(values, event))
