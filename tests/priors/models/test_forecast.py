import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from baserate.priors import InputError, family_model, parse_spec
from baserate.priors.families import FAMILIES

QUANTILES = [0.01, 0.5, 0.99]
SCIPY_TWINS = {
    "gaussian(mu=20, sigma=3)": stats.norm(20, 3),
    "gaussian(mu=20, sigma=0.02)": stats.norm(20, 0.02),
    "power_law(gamma=2.5, x_min=3)": stats.pareto(1.5, scale=3),
    "erlang(beta=6)": stats.gamma(2, scale=6),
    "exponential(scale=9)": stats.expon(scale=9),
    "gamma(shape=0.3, scale=30)": stats.gamma(0.3, scale=30),
    "weibull(shape=6, scale=20)": stats.weibull_min(6, scale=20),
    "loglogistic(shape=1.2, scale=8)": stats.fisk(1.2, scale=8),
    "lomax(shape=0.8, scale=5)": stats.lomax(0.8, scale=5),
    "lognormal(mu=2, sigma=2)": stats.lognorm(2, scale=np.exp(2)),
    "gompertz(shape=0.1, rate=0.02)": stats.gompertz(0.2, scale=10),
    "generalized_gamma(mu=2, sigma=0.5, q=1)": stats.weibull_min(2, scale=np.exp(2)),
    "lognormal_mixture(mu1=2, sigma1=1, mu2=2, sigma2=1, weight1=0.3)": stats.lognorm(1, scale=np.exp(2)),
}


def test_every_family_has_a_twin():
    assert {spec.partition("(")[0] for spec in SCIPY_TWINS} == set(FAMILIES)


def test_reference_predictions_through_the_command(shared, cli):
    for (spec, sampling), rows in pd.read_csv(shared / "reference/predictions.csv").groupby(["prior", "sampling"]):
        found = cli("predict", spec, *rows.t.unique(), "--sampling", sampling, "--json").rows
        totals = {(row["t"], row["quantile"]): row["total"] for row in found}
        assert [totals[key] for key in zip(rows.t, rows["quantile"], strict=True)] == pytest.approx(
            rows.total, rel=1e-8
        )


@pytest.mark.parametrize("spec", SCIPY_TWINS)
def test_survival_rule_agrees_with_scipy(spec):
    twin, t = SCIPY_TWINS[spec], np.array([0, 0.5, 7, 20])
    expected = twin.isf(twin.sf(t)[:, None] * (1 - np.array(QUANTILES)))
    assert parse_spec(spec).predict(t, QUANTILES, "survival") == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("spec", SCIPY_TWINS)
@pytest.mark.parametrize("t", [0.5, 20])
def test_uniform_rule_agrees_with_quadrature(spec, t):
    twin, model = SCIPY_TWINS[spec], parse_spec(spec)

    def mass_above(x):
        return integrate.quad(lambda share: 1 / twin.isf(share), 0, twin.sf(x), epsabs=0, epsrel=1e-8, limit=200)[0]

    median = model.predict(t, 0.5, "uniform").item()
    assert mass_above(median) / mass_above(t) == pytest.approx(0.5, abs=1e-6)
    assert model.chance_by(t, median, "uniform") == pytest.approx(0.5, abs=1e-8)


@pytest.mark.parametrize("spec", SCIPY_TWINS)
@pytest.mark.parametrize("sampling", ["survival", "uniform"])
def test_totals_are_finite_and_ordered_at_any_t(spec, sampling):
    t = np.geomspace(1e-9, 1e12, 43)
    totals = parse_spec(spec).predict(t, QUANTILES, sampling)
    assert np.isfinite(totals).all()
    assert (totals >= t[:, None]).all()
    assert (totals[:, 1:] >= totals[:, :-1] * (1 - 1e-9)).all()
    assert (totals[1:] >= totals[:-1] * (1 - 1e-9)).all()


@pytest.mark.parametrize("sampling", ["survival", "uniform"])
def test_many_t_give_the_answers_of_few(sampling):
    model, t = parse_spec("gamma(shape=3, scale=2)"), np.random.default_rng(0).lognormal(1, 2, 30_000)
    few = model.predict(t[:200], QUANTILES, sampling)
    assert model.predict(t, QUANTILES, sampling)[:200] == pytest.approx(few, rel=1e-5)


def test_a_very_narrow_family_is_solved_within_its_own_spread():
    totals = parse_spec("weibull(shape=3e6, scale=7)").predict(1, QUANTILES)[0]
    assert stats.weibull_min(3e6, scale=7).cdf(totals) == pytest.approx(QUANTILES, abs=1e-5)


def test_closed_forms():
    assert parse_spec("erlang(beta=10)").predict([0, 1e5], 0.5, "uniform")[:, 0] == pytest.approx(
        [6.931472, 100_006.931472]
    )
    assert parse_spec("power_law(gamma=2)").predict(3, 0.5, "uniform") == pytest.approx(3 * 2**0.5)
    for sampling in ("survival", "uniform"):
        assert parse_spec("Gott").predict(6, [0.5, 0.75], sampling)[0] == pytest.approx([12, 24])


def test_a_cure_fraction_never_ends():
    model = family_model("exponential_cure", {"scale": 1, "cure": 0.6})
    assert model.predict(0, [0.2, 0.5])[0] == pytest.approx([np.log(2), np.inf])
    assert model.chance_never([0, 100]) == pytest.approx([0.6, 1])
    with pytest.raises(InputError, match="never end"):
        model.predict(1, sampling="uniform")


@pytest.mark.parametrize(
    ("spec", "t", "sampling", "cause"),
    [
        ("power_law(gamma=1, x_min=1)", 2, "survival", "improper"),
        ("power_law(gamma=2)", 0, "uniform", "improper"),
        ("exponential(scale=1)", 0, "uniform", "improper"),
        ("gaussian(mu=75, sigma=16)", 0, "uniform", "improper"),
        ("gamma(shape=0.5, scale=1)", 0, "uniform", "improper"),
        ("gott", 0, "uniform", "t above 0"),
        ("erlang(beta=1)", -1, "uniform", "negative"),
        ("erlang(beta=1)", 1, "unifrom", "Did you mean 'uniform'"),
        ("erlang(9.34)", 1, "uniform", r"erlang\(beta=...\)"),
        ("erlang(beta=-1)", 1, "uniform", "beta"),
        ("erlang(beta=nan)", 1, "uniform", "beta"),
        ("erlang(beta=1, beta=2)", 1, "uniform", "twice"),
        ("erlang(beta=__import__)", 1, "uniform", "not a number"),
        ("erlng(beta=1)", 1, "uniform", "Did you mean 'erlang'"),
    ],
)
def test_refusals_name_the_cause(spec, t, sampling, cause):
    with pytest.raises(InputError, match=cause):
        parse_spec(spec).predict(t, 0.5, sampling)
