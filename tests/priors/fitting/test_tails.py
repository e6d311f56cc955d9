import numpy as np
import pytest
from scipy import optimize, special

from baserate.priors import InputError, Observations
from baserate.priors.fitting.tail_search import log_scaled_zeta
from baserate.priors.tails import fit_tail

values = Observations.from_values


@pytest.mark.parametrize(
    ("name", "x_min", "gamma", "n_tail", "discrete", "p_value"),
    [("words", 7, 1.9527, 2958, True, 0.49), ("blackouts", 230_000, 2.2726, 59, False, 0.62)],
)
def test_the_answers_of_clauset_shalizi_and_newman(shared, name, x_min, gamma, n_tail, discrete, p_value):
    found = fit_tail(values(np.loadtxt(shared / "samples" / "fits" / f"csn_{name}.txt")), resamples=200)
    assert (found.x_min, round(found.gamma, 4), found.n_tail, found.discrete) == (x_min, gamma, n_tail, discrete)
    assert found.p_value == pytest.approx(p_value, abs=0.25)
    assert "plausible" in found.verdict


def exhaustive(x, discrete):
    def at(x_min):
        tail = np.sort(x[x >= x_min])
        distinct, below = np.unique(tail, return_index=True)
        gamma = 1 + 1 / np.log(tail / x_min).mean()
        reach = (distinct / x_min) ** (1 - gamma)
        if discrete:
            gamma = optimize.minimize_scalar(
                lambda g: g * np.log(tail).mean() + np.log(special.zeta(g, x_min)),
                bounds=(1.01, 40),
                options={"xatol": 1e-8},
            ).x
            reach = special.zeta(gamma, distinct) / special.zeta(gamma, x_min)
        return np.abs(reach - 1 + below / len(tail)).max(), x_min, gamma

    return min(at(x_min) for x_min in np.unique(x)[:-2] if (x >= x_min).sum() >= 10)


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("seed", range(9))
def test_the_search_gives_the_exhaustive_answer(seed, discrete):
    random = np.random.default_rng(seed)
    x = [1 + random.pareto(1.5, 600), random.pareto(1.0, 600), random.lognormal(0, 1, 600)][seed % 3]
    x = np.ceil(3 * x) if discrete else x
    found = fit_tail(values(x), resamples=0)
    assert found.discrete == discrete
    assert (found.distance, found.x_min, found.gamma) == pytest.approx(exhaustive(x, discrete), rel=1e-5)


def test_scaled_zeta():
    gamma, first = np.meshgrid([1.01, 2, 7, 30], [1, 2, 40, 1e5])
    expected = np.log(special.zeta(gamma, first)) + gamma * np.log(first)
    assert log_scaled_zeta(gamma, first) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("discrete", [False, True])
def test_true_power_laws_are_seldom_rejected(discrete):
    random = np.random.default_rng(0)
    samples = [random.zipf(2.2, 300) if discrete else 1 + random.pareto(1.2, 300) for _ in range(20)]
    p_values = np.array([fit_tail(values(x), resamples=30, seed=seed).p_value for seed, x in enumerate(samples)])
    assert (p_values < 0.1).sum() <= 4
    assert 0.3 < p_values.mean() < 0.7


def test_a_tail_that_is_not_a_power_law_is_called_so():
    random = np.random.default_rng(0)
    cut_off = 1 + random.pareto(0.5, 20_000)
    found = fit_tail(values(cut_off[cut_off < 1000]), resamples=30)
    assert found.verdict == "not a power law; a lognormal tail fits better"
    assert fit_tail(values(random.uniform(1, 100, 3000)), resamples=30).verdict.startswith(("too short", "not a"))


def test_units_weights_rounding_and_zeros_leave_the_tail_as_it_is():
    x = np.random.default_rng(0).zipf(2, 2000).astype(float)
    plain = fit_tail(values(x), resamples=20)
    distinct, counts = np.unique(x, return_counts=True)
    assert fit_tail(values(distinct, weight=counts), resamples=20) == plain
    assert fit_tail(values(x, resolution=1), resamples=20) == plain
    assert fit_tail(values([0, 0, *x]), resamples=0).gamma == plain.gamma
    for unit in (1e-9, 1 / 60, 1e9):
        scaled = fit_tail(values(x * unit), resamples=20)
        assert (scaled.x_min / unit, scaled.gamma, scaled.p_value) == pytest.approx(
            (plain.x_min, plain.gamma, plain.p_value)
        )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (values([1, 2, 3]), "at least 10"),
        (values([4] * 20), "3 of them different"),
        (values(np.arange(1, 21), np.arange(20) < 15), "still running"),
        (Observations.from_intervals(np.arange(1, 21), np.arange(1, 21) * 2), "differ in width"),
    ],
)
def test_rows_that_cannot_show_a_tail_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        fit_tail(data)
