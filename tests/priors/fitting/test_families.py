"""Every family's formulas against SciPy's, and its derivatives against differences."""

import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

from baserate.priors import InputError, Observations
from baserate.priors.families import CURE_FAMILIES, FAMILIES, get_family
from baserate.priors.fitting.batch import Batch
from baserate.priors.fitting.jets import hessian_rows
from baserate.priors.fitting.likelihood import log_likelihood
from baserate.priors.fitting.search import starts_of

X = np.array([0.01, 0.7, 2.5, 9.0, 30.0])


def prentice(mu, sigma, q):
    return stats.gengamma(q**-2, q / sigma, scale=np.exp(mu) * (q * q) ** (sigma / q))


REFERENCES = [
    ("gaussian", (4, 3), stats.norm(4, 3)),
    ("power_law", (2.5, 0.5), stats.pareto(1.5, scale=0.5)),
    ("erlang", (3,), stats.gamma(2, scale=3)),
    ("exponential", (3,), stats.expon(scale=3)),
    ("gamma", (0.4, 3), stats.gamma(0.4, scale=3)),
    ("gamma", (40, 0.2), stats.gamma(40, scale=0.2)),
    ("weibull", (1.7, 3), stats.weibull_min(1.7, scale=3)),
    ("loglogistic", (1.7, 3), stats.fisk(1.7, scale=3)),
    ("lomax", (1.7, 3), stats.lomax(1.7, scale=3)),
    ("lognormal", (1, 0.8), stats.lognorm(0.8, scale=np.e)),
    ("gompertz", (0.1, 0.02), stats.gompertz(0.2, scale=10)),
    ("generalized_gamma", (1, 0.8, 0.6), prentice(1, 0.8, 0.6)),
    ("generalized_gamma", (1, 2.0, -0.7), prentice(1, 2.0, -0.7)),
    ("generalized_gamma", (1, 0.8, 0.0), stats.lognorm(0.8, scale=np.e)),
    ("lognormal_mixture", (0, 1, 2, 0.5, 0.3), None),
]
EXAMPLES = {name: parameters for name, parameters, _ in REFERENCES}
EXAMPLES |= {f"{name}_cure": (*parameters, 0.3) for name, parameters in EXAMPLES.items()}
EVERY = [*FAMILIES, *CURE_FAMILIES]


@pytest.mark.parametrize(("name", "parameters", "reference"), REFERENCES[:-1])
def test_formulas_agree_with_scipy(name, parameters, reference):
    family = get_family(name)
    assert family.log_density(X, *parameters) == pytest.approx(reference.logpdf(X), rel=1e-10)
    assert family.log_survival(X, *parameters) == pytest.approx(reference.logsf(X), rel=1e-9)


@pytest.mark.parametrize("name", EVERY)
def test_the_density_integrates_to_the_fall_in_survival(name):
    family, parameters = get_family(name), EXAMPLES[name]
    area = integrate.quad(lambda x: np.exp(family.log_density(x, *parameters)), 0.7, 9)[0]
    assert -np.diff(np.exp(family.log_survival([0.7, 9], *parameters))) == pytest.approx(area, rel=1e-8)


@pytest.mark.parametrize("name", EVERY)
def test_formulas_broadcast_and_hold_from_zero_to_infinity(name):
    family, x = get_family(name), np.array([0, 1e-200, 1e-9, 1, 1e3, 1e9, 1e200, np.inf])
    parameters = [np.full((3, 1), value) for value in EXAMPLES[name]]
    survival = family.log_survival(x, *parameters)
    assert survival.shape == (3, 8)
    assert not np.isnan(family.log_density(x, *parameters)).any()
    assert (survival[:, 1:] <= survival[:, :-1]).all()
    assert np.exp(survival[0, -1]) == pytest.approx(0.3 if name.endswith("cure") else 0)
    assert name.startswith("gaussian") or survival[0, 0] == 0


def test_gamma_survival_is_right_where_scipys_underflows():
    x = np.array([800.0, 1e4, 1e12])
    assert get_family("gamma").log_survival(x, 3, 1) == pytest.approx(np.log(1 + x + x * x / 2) - x, rel=1e-13)
    half = np.log(2) + special.log_ndtr(-np.sqrt(2 * x))
    assert get_family("gamma").log_survival(x, 0.5, 1) == pytest.approx(half, rel=1e-13)
    # With q < 0 the right tail is the gamma's left one: here 1 - exp(-1 / x).
    assert get_family("generalized_gamma").log_survival(1e305, 0, 1, -1) == pytest.approx(-305 * np.log(10))


@pytest.mark.parametrize("q", [-0.021, -0.019, 0.005, 0.019, 0.021])
def test_the_generalized_gamma_is_exact_on_both_sides_of_its_expansion(q):
    z = np.array([-6, -1, 0, 0.3, 4, 9])
    tail = (special.gammaincc if q > 0 else special.gammainc)(q**-2, np.exp(q * z) / q**2)
    assert get_family("generalized_gamma").log_survival(np.exp(z), 0, 1, q) == pytest.approx(np.log(tail), rel=1e-6)


@pytest.mark.parametrize("far_left", [False, True])
@pytest.mark.parametrize("name", EVERY)
def test_derivatives_agree_with_differences(name, far_left, every_kind):
    totals = np.random.default_rng(1).gamma(3, size=60)
    data = every_kind(totals)
    if far_left:
        ends = np.append(1000 + totals, 1)
        data = Observations.from_intervals(ends - 0.9, ends, weight=np.append(np.ones(60), 1e-9))
    family = get_family(name)
    for form in filter(None, (family.form, family.form.if_all_late)):
        with np.errstate(all="ignore"):
            sample = Batch.of(data).sample(form.logarithmic)
            theta = np.nan_to_num(starts_of(form, sample)[0, 0]) + 0.05
            theta[1:2] -= 0.2 * name.startswith("power_law")
            size, step = len(theta), 1e-4
            points = theta + step * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
            jets = log_likelihood(form, sample.take(np.zeros(len(points), int)), points)
        slopes = (jets[1 : size + 1] - jets[size + 1 :]) / (2 * step)
        assert jets[0, 1 : size + 1] == pytest.approx(slopes[:, 0], rel=1e-4, abs=1e-5)
        assert jets[0, hessian_rows(size)] == pytest.approx(slopes[:, 1 : size + 1], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("weibull", (-1, 2), "shape must be a positive number"),
        ("gaussian", (np.nan, 2), "mu must be a finite number"),
        ("erlang", (1, 2), "takes 1 parameters, not 2"),
        ("weibull_cure", (1, 2, 1), "cure must be at least 0 and below 1"),
    ],
)
def test_bad_parameters_are_named(name, parameters, message):
    with pytest.raises(InputError, match=message):
        get_family(name).check(*parameters)


def test_names_are_forgiving_and_families_pickle():
    assert pickle.loads(pickle.dumps(get_family("Log-Logistic"))) is FAMILIES["loglogistic"]
    with pytest.raises(InputError, match="Did you mean 'weibull'"):
        get_family("wiebull")
