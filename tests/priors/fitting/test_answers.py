"""Published answers on real data, closed forms, and SciPy's optimisers on random problems."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from baserate.priors import Observations
from baserate.priors.families import CURE_FAMILIES, FAMILIES
from baserate.priors.models.fits import fit


@pytest.fixture(scope="module")
def samples(shared):
    beef, salinity, lung, channing = (
        pd.read_csv(shared / "samples" / "fits" / f"{name}.csv")
        for name in ("groundbeef", "salinity", "lung", "channing")
    )
    channing = channing[channing.exit > channing.entry]
    return {
        "groundbeef": Observations.from_values(beef.serving),
        "salinity": Observations.from_intervals(salinity.left.fillna(0), salinity.right),
        "lung": Observations.from_values(lung.time, lung.event),
        "channing": Observations.from_values(channing.exit, channing.cens, entry=channing.entry),
    }


@pytest.mark.parametrize(
    ("sample", "family", "parameters", "log_likelihood", "within"),
    [
        ("groundbeef", "weibull", {"shape": 2.1856, "scale": 83.347}, -1255.2247, 1e-4),
        ("salinity", "lognormal", {"mu": 3.3854, "sigma": 0.4961}, -139.055, 1e-3),
        ("lung", "weibull", {"shape": 1.31684, "scale": 417.759}, -1153.8512, 1e-4),
        ("lung", "generalized_gamma", None, -1153.69, 5e-3),
        ("channing", "weibull", {"shape": 8.900, "scale": 1044.81}, -1079.5115, 1e-4),
        ("channing", "loglogistic", None, -1082.88, 5e-3),
        ("channing", "gompertz", None, -1079.369, 1e-3),
    ],
)
def test_published_answers(samples, sample, family, parameters, log_likelihood, within):
    found = fit(samples[sample], family)
    assert found.log_likelihood == pytest.approx(log_likelihood, abs=within)
    assert parameters is None or found.parameters == pytest.approx(parameters, rel=1e-4)


def test_a_hump_that_late_entry_hides_is_refused(samples):
    assert "before the first entry" in fit(samples["channing"], "lognormal_mixture").failure


def test_published_errors_and_criteria(samples):
    found = fit(samples["groundbeef"], "weibull")
    assert found.standard_errors == pytest.approx({"shape": 0.105, "scale": 2.53}, rel=5e-3)
    assert (found.aic, found.bic) == pytest.approx((2510.4494 + 4, 2510.4494 + 2 * np.log(254)))


@pytest.mark.parametrize("rows", [30, 20_000])
def test_closed_forms(rows):
    x = np.random.default_rng(0).gamma(2.5, 4, rows)
    shape, _, scale = stats.gamma.fit(x, floc=0)
    for family, expected in {
        "gaussian": (x.mean(), x.std()),
        "lognormal": (np.log(x).mean(), np.log(x).std()),
        "exponential": (x.mean(),),
        "erlang": (x.mean() / 2,),
        "gamma": (shape, scale),
        "power_law": (1 + 1 / np.log(x / x.min()).mean(), x.min()),
    }.items():
        found = fit(Observations.from_values(x), family)
        assert tuple(found.parameters.values()) == pytest.approx(expected, rel=1e-7)
        assert found.log_likelihood == pytest.approx(FAMILIES[family].log_density(x, *expected).sum(), abs=1e-6)
    assert found.parameters["x_min"] == x.min()


def totals_for(name, rows):
    random = np.random.default_rng(4)
    totals = random.gamma(3, size=rows)
    if name.startswith("lomax"):
        totals = random.pareto(2, rows)
    if name.startswith(("lognormal_mixture", "power_law")):
        totals = 1 + np.where(random.random(rows) < 0.6, random.lognormal(0, 0.3, rows), random.lognormal(2, 0.4, rows))
    return np.where(name.endswith("cure") & (random.random(rows) < 0.3), np.inf, totals)


@pytest.mark.parametrize("rows", [300, 6000])
@pytest.mark.parametrize("name", [*FAMILIES, *CURE_FAMILIES])
def test_each_family_finds_a_peak_with_the_right_errors_on_every_kind_of_row(name, rows, every_kind, problems):
    data = every_kind(totals_for(name, rows))
    found = fit(data, name)
    best, errors = np.array(list(found.parameters.values())), np.array(list(found.standard_errors.values()))
    assert problems.score(name, data, best) == pytest.approx(found.log_likelihood, abs=1e-6, rel=1e-9)

    is_free = np.isfinite(errors)
    steps = 0.002 * np.diag(np.nan_to_num(errors))[is_free]
    assert all(problems.score(name, data, best + step) < found.log_likelihood for step in [*steps, *-steps])
    if rows == 300:
        corners = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
        bends = [
            [sum(i * j * problems.score(name, data, best + i * one + j * two) for i, j in corners) for one in steps]
            for two in steps
        ]
        assert np.diag(np.linalg.inv(np.array(bends) / -(0.004**2))) == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("seed", range(0, 500, 7))
def test_no_other_optimiser_climbs_higher_on_a_random_problem(seed, problems):
    case = problems.problem(seed)
    found, family = fit(case.data, case.family), FAMILIES[case.family]
    is_real = np.array([name in ("mu", "q") for name in family.parameters])
    usual = {"shape": 1 / case.scale if case.family == "gompertz" else 1, "rate": 1 / case.scale, "q": 0.5}
    usual |= (
        {"mu": case.scale, "sigma": case.scale} if case.family == "gaussian" else {"mu": np.log(case.scale), "sigma": 1}
    )
    start = np.array([usual.get(name, case.scale) for name in family.parameters])
    unit = case.scale if case.family == "gaussian" else 1

    def loss(point):
        return -problems.score(case.family, case.data, np.where(is_real, start + unit * point, start * np.exp(point)))

    with warnings.catch_warnings(action="ignore"):
        simplex = np.eye(len(start) + 1, len(start))
        rival = -optimize.minimize(loss, simplex[-1], method="Nelder-Mead", options={"initial_simplex": simplex}).fun
        if found.failure or rival > found.log_likelihood + 1e-3:
            assert rival <= problems.supremum_at_limits(case) + 1e-3
        else:
            score = problems.score(case.family, case.data, found.parameters.values())
            assert score == pytest.approx(found.log_likelihood, abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_the_power_law_finds_x_min_among_overlapping_intervals(seed, problems):
    random = np.random.default_rng(seed)
    x = 2 + 2 * random.pareto(1.5, 40)
    data = Observations.from_intervals(x * random.uniform(0.5, 1, 40), x * random.uniform(1.1, 2, 40))
    grid = [(gamma, x_min) for gamma in np.linspace(1.8, 3.6, 19) for x_min in np.linspace(1.4, data.upper.min(), 30)]
    assert fit(data, "power_law").log_likelihood >= max(problems.score("power_law", data, point) for point in grid)


def test_a_cure_fraction_and_two_humps_are_recovered():
    random = np.random.default_rng(2)
    totals = np.where(random.random(20_000) < 0.56, np.inf, 9 * random.weibull(1.4, 20_000))
    stop = random.uniform(0, 50, 20_000)
    cured = fit(Observations.from_values(np.minimum(totals, stop), totals < stop), "weibull_cure")
    assert cured.parameters == pytest.approx({"shape": 1.4, "scale": 9, "cure": 0.56}, rel=0.03)

    humps = np.append(random.lognormal(7, 0.05, 2000), random.lognormal(1, 0.02, 3000))
    expected = {"mu1": 1, "sigma1": 0.02, "mu2": 7, "sigma2": 0.05, "weight1": 0.6}
    assert fit(Observations.from_values(humps), "lognormal_mixture").parameters == pytest.approx(expected, rel=0.04)
