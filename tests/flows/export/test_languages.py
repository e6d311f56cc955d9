"""The exported Stan, PyMC and R, run as Python against each tool's documented parameters, which SciPy supplies."""

import re
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, stats

from baserate.flows.export import languages, to_code
from baserate.priors import get_family, parse_spec

SHARES = np.array([0.01, 0.2, 0.5, 0.8, 0.99])
MATH = {"exp": np.exp, "log": np.log, "expm1": np.expm1, "log1p": np.log1p}

# From the Stan Functions Reference, which has positional arguments only.
STAN = {
    "normal": lambda mu, sigma: stats.norm(mu, sigma),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "loglogistic": lambda scale, shape: stats.fisk(shape, scale=scale),
    "pareto": lambda y_min, shape: stats.pareto(shape, scale=y_min),
    "pareto_type_2": lambda location, scale, shape: stats.lomax(shape, location, scale),
}
# From the docstrings of pymc.distributions. Gamma's beta is a rate, and Weibull's is a scale.
PYMC = {
    "Normal": lambda mu, sigma: stats.norm(mu, sigma),
    "LogNormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "Logistic": lambda mu, s: stats.logistic(mu, s),
    "Exponential": lambda lam=None, *, scale=None: stats.expon(scale=scale or 1 / lam),
    "Gamma": lambda alpha, beta: stats.gamma(alpha, scale=1 / beta),
    "Weibull": lambda alpha, beta: stats.weibull_min(alpha, scale=beta),
    "Pareto": lambda alpha, m: stats.pareto(alpha, scale=m),
}
# From R's package stats.
R = {
    "norm": lambda mean=0, sd=1: stats.norm(mean, sd),
    "lnorm": lambda meanlog=0, sdlog=1: stats.lognorm(sdlog, scale=np.exp(meanlog)),
    "logis": lambda location=0, scale=1: stats.logistic(location, scale),
    "exp": lambda rate=1: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate=1, scale=None: stats.gamma(shape, scale=scale or 1 / rate),
    "weibull": lambda shape, scale=1: stats.weibull_min(shape, scale=scale),
}


def ours(spec):
    """For the items that end: the quantiles at SHARES and the density there. Then the share that never ends."""
    name, _, listed = spec.rstrip(")").partition("(")
    parameters = {key: float(value) for key, value in (pair.split("=") for pair in listed.split(", "))}
    cure = parameters.pop("cure", 0)
    family, values = get_family(name.removesuffix("_cure")), parameters.values()
    totals = np.array([root(lambda x: -np.expm1(family.log_survival(x, *values)), share) for share in SHARES])
    return totals, np.exp(family.log_density(totals, *values)), cure


def root(distribution_function, share):
    return np.exp(optimize.brentq(lambda u: distribution_function(np.exp(u)) - share, -40, 40, xtol=1e-13))


def check_stan(spec):
    totals, density, cure = ours(spec)
    text = re.sub(r"//.*", "", to_code(parse_spec(spec), "stan"))
    assert not re.search(r"(?<![\w.])\d+ / \d+(?![\w.])", text), "Stan divides whole numbers as integers"
    names = MATH | {"total": totals, "target": 0, "square": np.square}
    names["log_mix"] = lambda share, one, two: np.log(share * np.exp(one) + (1 - share) * np.exp(two))
    names |= {f"{name}_lpdf": lambda y, *given, made=made: made(*given).logpdf(y) for name, made in STAN.items()}
    for statement in re.search(r"model \{(.*)\}", text, re.DOTALL)[1].split(";"):
        statement = re.sub(r"total ~ (\w+)\(", r"target += \1_lpdf(total | ", statement)
        exec(statement.strip().removeprefix("real ").replace(" |", ","), names)
    np.testing.assert_allclose(np.diff(names["target"]), np.diff(np.log(density)), atol=1e-6)
    support = {"gaussian": [], "power_law": ["3.0"]}.get(spec.partition("(")[0], ["0"])
    assert re.findall(r"real<lower=(.*)> total;", text) == support
    assert [float(share) for share in re.findall(r"real cure = (.*);", text)] == [cure] * bool(cure)


def check_pymc(spec):
    """A random variable stands as its quantiles. SHARES is symmetric, so a falling function only reverses them."""

    def variable(made):
        def quantiles(name, **given):
            return made(**given).ppf(SHARES)

        quantiles.dist = made
        return quantiles

    def mixture(name, w, comp_dists):
        return np.array([root(lambda x: np.dot(w, comp_dists.cdf(x)), share) for share in SHARES])

    pymc = SimpleNamespace(**{name: variable(made) for name, made in PYMC.items()}, Mixture=mixture)
    pymc.Model, pymc.Deterministic, pymc.math = nullcontext, lambda name, value: value, SimpleNamespace(**MATH)
    totals, _, cure = ours(spec)
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pymc", pymc)
        exec(to_code(parse_spec(spec), "pymc"), names)
    np.testing.assert_allclose(np.sort(names["total"]), totals, rtol=1e-6)
    assert names.get("cure", 0) == cure


def check_r(spec):
    def function(made, lower, upper):
        def call(x, *given, lower_tail=True, **named):
            return getattr(made(*given, **named), lower if lower_tail else upper)(x)

        return call

    kinds = {"d": ("pdf", None), "p": ("cdf", "sf"), "q": ("ppf", "isf")}
    names = MATH | {kind + name: function(made, *kinds[kind]) for name, made in R.items() for kind in kinds}
    names |= {"ifelse": np.where, "pmax": np.maximum, "c": lambda *given: given, "runif": lambda n: SHARES[:n]}
    names["sapply"] = lambda values, each: np.array([each(value) for value in values])
    names["uniroot"] = lambda f, interval, tol: SimpleNamespace(root=optimize.brentq(f, *interval, xtol=tol))
    text = re.sub(r"function\((\w+)\)", r"lambda \1:", to_code(parse_spec(spec), "r"))
    for in_r, in_python in {"^": "**", "<-": "=", "lower.tail": "lower_tail", "$": "."}.items():
        text = text.replace(in_r, in_python)
    exec(text, names)
    totals, density, cure = ours(spec)
    np.testing.assert_allclose(names["dprior"](totals), density, rtol=1e-6)
    np.testing.assert_allclose(names["pprior"](totals), SHARES, rtol=1e-6)
    np.testing.assert_allclose([names["qprior"](SHARES), names["rprior"](len(SHARES))], [totals] * 2, rtol=1e-6)
    assert names.get("cure", 0) == cure


@pytest.mark.parametrize("check", [check_stan, check_pymc, check_r])
def test_the_text_is_the_same_distribution_in_the_tools_own_parameters(check, spec):
    check(spec)


@pytest.mark.parametrize(
    ("check", "table", "wrong"),
    [
        (check_stan, languages.STAN, "total ~ gamma({shape}, {scale});"),
        (check_pymc, languages.PYMC, 'total = pm.Gamma("total", alpha={shape}, beta={scale})'),
        (check_r, languages.R, tuple(part.replace("scale =", "rate =") for part in languages.R["gamma"])),
    ],
)
def test_a_scale_given_as_a_rate_is_caught(check, table, wrong, monkeypatch):
    monkeypatch.setitem(table, "gamma", wrong)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        check("gamma(shape=0.6, scale=40)")
