import numpy as np
import pytest
from scipy import integrate

from baserate.flows.export import to_code, to_scipy
from baserate.priors import InputError, Observations, fit, parse_spec

SHARES = np.array([0.01, 0.1, 0.5, 0.6])


def check_against_ours(distribution, model, ending=1.0):
    """Ours are quantiles of totals above 0, which matters for the Gaussian."""
    ours = model.predict(0, SHARES)[0]
    below = distribution.cdf(0)
    shares = below + SHARES * (1 - below) / ending
    np.testing.assert_allclose(distribution.ppf(shares), ours, rtol=1e-6)
    np.testing.assert_allclose(distribution.cdf(ours), shares, rtol=1e-6)
    mass, _ = integrate.fixed_quad(distribution.pdf, ours[2], ours[3], n=20)
    assert mass == pytest.approx(shares[3] - shares[2], rel=1e-6)
    assert (distribution.rvs(size=2000, random_state=0) <= ours[2]).mean() == pytest.approx(shares[2], abs=0.04)


def test_scipy_distribution_has_our_quantiles(spec):
    check_against_ours(to_scipy(parse_spec(spec)), parse_spec(spec))


def test_scipy_text_runs_and_has_our_quantiles(spec, cli):
    pasted = {}
    exec(cli("export", spec, "--format", "scipy").stdout, pasted)
    check_against_ours(pasted["prior"], parse_spec(spec), 1 - pasted.get("cure", 0))


def test_share_that_never_ends_stays_in_the_distribution():
    cured = to_scipy(parse_spec("lognormal_cure(mu=1, sigma=1, cure=0.4)"))
    assert (cured.sf(1e9), cured.ppf(0.61), cured.mean()) == (pytest.approx(0.4), np.inf, np.inf)


def test_fit_becomes_the_same_distribution_in_every_language():
    fitted = fit(Observations.from_values([1.0, 2.0, 6.0]), "exponential")
    assert to_scipy(fitted).mean() == pytest.approx(3)
    assert 'pm.Exponential("total", scale=3.0)' in to_code(fitted, "pymc")
    assert "total ~ exponential(1 / 3.0);" in to_code(fitted, "stan")
    assert "qexp(p, rate = 1 / 3.0)" in to_code(fitted, "r")


@pytest.mark.parametrize("improper", ["gott", "power_law(gamma=2)", "power_law(gamma=0.8, x_min=1)"])
def test_improper_prior_is_no_distribution(improper, cli):
    assert "as SQL" in cli("export", improper, "--format", "r", status=2).stderr


def test_failed_fit_is_refused_with_its_reason():
    failed = fit(Observations.from_values([2.0, 2.0]), "weibull")
    with pytest.raises(InputError, match="could not be fitted"):
        to_scipy(failed)
