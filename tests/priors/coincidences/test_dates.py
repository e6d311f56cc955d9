from datetime import date, datetime, timedelta

import numpy as np
import pytest
from scipy import special

from baserate.priors import InputError
from baserate.priors.coincidences import day_frequencies, score_date_groups, score_dates

YEAR = [date(2001, 1, 1) + timedelta(day) for day in range(365)]
BUSY_SUMMER = 1.2 - np.cos(np.arange(365) / 58)


@pytest.fixture(scope="module")
def members():
    """[filter, day], with the 773 that the paper favours first."""
    since = (np.arange(365) - np.arange(365)[:, None]) % 365
    months = [[day.month == month for day in YEAR] for month in range(1, 13)]
    dates = [[day.day == number for day in YEAR] for number in range(1, 32)]
    return np.vstack([months, dates, *(since < length for length in range(1, 32))])


def by_equations_9_and_10(members, days, alpha=(1, 1), base_rate=None, ablation=None):
    chance = np.full(365, 1 / 365) if base_rate is None else base_rate / base_rate.sum()
    favoured = np.where(np.arange(len(members)) < 773, 1, 1 / 10_585)
    prior = np.ones(len(members)) if ablation in ("uniform-prior", "unit-weights") else favoured
    boost = 365 if ablation in ("without-sizes", "unit-weights") else 1 / (members @ chance)[:, None]
    nodes, weights = special.roots_jacobi(len(days) // 2 + 1, alpha[1] - 1, alpha[0] - 1)
    share, hits = (nodes + 1) / 2, members[:, np.array(days) - 1].sum(axis=1)[:, None]
    logs = hits * np.log(1 - share + share * boost) + (len(days) - hits) * np.log(1 - share)
    return special.logsumexp(logs, b=np.outer(prior / prior.sum(), weights / weights.sum()))


MODELS = [
    {},
    {"alpha": (9.99, 0.01)},
    {"base_rate": BUSY_SUMMER},
    *({"ablation": name} for name in ("without-sizes", "uniform-prior", "unit-weights")),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("days", [[364, 365, 2, 200], [31, 90, 151, 151], [7] * 130 + list(range(1, 365, 5))])
def test_the_sum_is_that_of_the_papers_equations(members, days, model):
    expected = by_equations_9_and_10(members, days, **model)
    assert score_dates(days, **model).log_bayes_factor == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_many_cases_at_once_score_as_each_alone(model):
    random = np.random.default_rng(0)
    cases = [(350 + random.integers(0, width, n)) % 365 + 1 for n in (1, 2, 7) for width in (2, 9, 40, 365) * 3]
    cases.append(np.full(150, 9))
    order = random.permutation(sum(map(len, cases)))
    labels = np.repeat(np.arange(len(cases)), list(map(len, cases)))
    scores = score_date_groups(np.concatenate(cases)[order], labels[order], **model)
    alone = [score_dates(days, top=40, **model) for days in cases]
    assert scores.log_bayes_factor == pytest.approx([score.log_bayes_factor for score in alone], abs=1e-9)
    assert scores.probability == pytest.approx([score.filters[0].probability for score in alone])
    if "ablation" not in model:
        for *best, score in zip(scores.description, scores.hits, scores.probability, alone, strict=True):
            assert (best[0], best[1], pytest.approx(best[2])) in score.filters


def test_the_bayes_factor_averages_1_under_chance_even_with_impossible_days():
    base_rate = BUSY_SUMMER * (np.arange(365) % 7 < 5)
    days = np.flatnonzero(base_rate)
    scores = score_date_groups(days + 1, days, base_rate=base_rate)
    assert np.average(np.exp(scores.log_bayes_factor), weights=base_rate[days]) == pytest.approx(1)
    with pytest.raises(InputError, match="no count for 6 January"):
        score_dates(["Jan 6"], base_rate=base_rate)


def test_many_dates_show_a_faint_pattern_and_no_false_one():
    days = np.random.default_rng(1).integers(1, 366, 50_000)
    assert score_dates(days).log_bayes_factor < 0
    assert score_dates([*days, *[215] * 150]).filters[0].description == "on 3 August"


@pytest.mark.parametrize(
    ("dates", "words"),
    [
        ("Dec 31;Jan 1", "on 31 December or 1 January"),
        ("Jan 2;Jan 13;Jan 21;Jan 30", "in January"),
        ("Jan 22;Apr 22;Jun 22", "on the 22nd of a month"),
        ("Jun 27;Jun 29;Jul 1;Jul 3;Jun 25;Jul 5", "from 25 June to 5 July"),
    ],
)
def test_the_best_filter_in_words(dates, words):
    assert score_dates(dates.split(";")).filters[0].description == words


def test_spellings_of_a_date_and_the_leap_day():
    third = ["Aug 3", "august 3rd, 1990", "3 AUG.", "3rd of August", "3-Aug", "1988-08-03T23:30-08:00", "--08-03"]
    assert day_frequencies([*third, date(2024, 8, 3), datetime(1601, 8, 3, 12)])[214] == 9
    assert day_frequencies(np.array(["1960-02-29", "1960-02-28T23", "1960-03-01"], "datetime64[h]"))[
        58:60
    ].tolist() == [2, 1]


@pytest.mark.parametrize("text", ["03/08", "Feb 30", "2023-02-29", "Aug 1990", "Ma 3", ""])
def test_what_is_no_single_date_is_refused(text):
    with pytest.raises(InputError, match=r"index 1.*is not a date"):
        score_dates(["Aug 3", text])
