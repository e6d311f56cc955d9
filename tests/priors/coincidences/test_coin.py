import math

import pytest
from scipy import stats

from baserate.priors import InputError
from baserate.priors.coincidences import Belief, score_coin


@pytest.mark.parametrize(("heads", "flips"), [(0, 1), (4, 4), (15, 23), (70, 100), (5010, 10_000)])
def test_equation_5_in_whole_numbers(heads, flips):
    expected = flips * math.log(2) - math.log(math.comb(flips, heads) * (flips + 1))
    assert score_coin(heads, flips).log_bayes_factor == pytest.approx(expected, abs=1e-9)


def test_any_chance_rate_and_alternative():
    by_chance = stats.binom.logpmf(9, 40, 0.05)
    score = score_coin(9, 40, chance=0.05, alternative=(2, 7))
    assert score.log_bayes_factor == pytest.approx(stats.betabinom.logpmf(9, 40, 2, 7) - by_chance)
    assert score.kind_probability == pytest.approx(math.exp(by_chance))
    assert score_coin(4, 4, alternative=0.9).log_bayes_factor == pytest.approx(math.log(1.8**4))
    assert score_coin([4, 3], 4, alternative=1).log_bayes_factor == pytest.approx([math.log(16), -math.inf])


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ((5, 4), {}, "from 0 to the number of flips, not 5"),
        (([1, 1.5], 4), {}, "index 1.*not 1.5"),
        ((0, 0), {}, "flips must be a whole number"),
        ((1, math.inf), {}, "flips must be a whole number"),
        ((1, 2), {"chance": 1}, "chance rate"),
        ((1, 2), {"alternative": (0, 1)}, "Beta prior"),
        ((1, 2), {"alternative": math.nan}, "alternative rate"),
    ],
)
def test_bad_counts_are_refused(counts, options, message):
    with pytest.raises(InputError, match=message):
        score_coin(*counts, **options)


@pytest.mark.parametrize(
    ("belief", "strength", "verdict"),
    [
        (Belief(0.99), 0, "no coincidence"),
        (Belief(0.01), math.log(10), "mere coincidence"),
        (Belief(0.01), math.log(99), "suspicious coincidence"),
        (Belief(0.01), math.log(1000), "evidence"),
        (Belief(0.01, mere_below=0.6), math.log(99), "mere coincidence"),
        (Belief(0.01, evidence_above=0.4), math.log(99), "evidence"),
    ],
)
def test_verdicts(belief, strength, verdict):
    assert belief.verdict(strength) == verdict


def test_non_events_lower_the_prior():
    assert Belief(0.5, non_events=3, non_event_ratio=0.5).posterior(math.log(8)) == pytest.approx(0.5)
    with pytest.raises(InputError, match="non-event ratio"):
        Belief(0.5, non_events=3)
