import numpy as np
import pytest
from scipy import special, stats

from baserate.priors import InputError
from baserate.priors.coincidences import fit_power_transform, prior_from_answers, prior_from_ratings

STRENGTHS = np.array([-1.9, -2.1, -1.6, -0.5, 1.3, 6.1, 28.2, 60.1])


@pytest.mark.parametrize("prior", [0.0004, 0.23])
def test_a_simulated_persons_prior_is_recovered(prior):
    random, strengths = np.random.default_rng(0), np.linspace(-3, 12, 3000)
    posterior = special.expit(strengths + special.logit(prior))
    assert prior_from_answers(strengths, random.random(3000) < posterior).prior_probability == pytest.approx(
        prior, rel=0.2
    )
    assert prior_from_ratings(strengths, 100 * posterior, (0, 100)).prior_probability == pytest.approx(prior, rel=1e-5)


def test_a_sharp_threshold_puts_even_odds_midway_however_wide_the_gap():
    assert prior_from_answers([10, 2000], [0, 1]).log_prior_odds == pytest.approx(-1005)
    assert prior_from_ratings(STRENGTHS, [1] * 7 + [10]).log_prior_odds == pytest.approx(-44.15, abs=0.01)


def test_ratings_find_the_deepest_of_several_valleys():
    grid = np.linspace(-90, 30, 12_001)
    for ratings in np.random.default_rng(1).integers(1, 11, (20, 8)):
        errors = np.sqrt(((special.expit(STRENGTHS + grid[:, None]) - (ratings - 1) / 9) ** 2).mean(axis=1))
        assert prior_from_ratings(STRENGTHS, ratings).error == pytest.approx(errors.min(), abs=1e-5)


def test_unvarying_judgments_give_an_extreme_prior():
    assert prior_from_answers(STRENGTHS, [0] * 8).prior_probability == 0
    assert prior_from_ratings(STRENGTHS, [10] * 8).prior_probability == 1


def test_the_power_transform_is_recovered_from_mean_ratings():
    exact = 4 + 1.5 * np.sign(STRENGTHS) * np.abs(STRENGTHS) ** 0.32
    fitted = fit_power_transform(np.tile(STRENGTHS, 2), np.concatenate([exact + 1, exact - 1]))
    assert fitted == pytest.approx((0.32, 1, 1, 1.5, 4), abs=1e-5)
    tied = [2, 1, 2, 3, 3, 7, 9, 8]
    assert fit_power_transform(STRENGTHS, tied).rank_correlation == pytest.approx(stats.spearmanr(STRENGTHS, tied)[0])


def test_bad_judgments_are_refused():
    with pytest.raises(InputError, match="from 1 to 10, not 11"):
        prior_from_ratings([0, 1], [3, 11])
    with pytest.raises(InputError, match="not all equal"):
        fit_power_transform(STRENGTHS, [5] * 8)
