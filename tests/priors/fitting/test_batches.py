"""Groups and resamples as a batch."""

import numpy as np
import pandas as pd
import pytest

from baserate.priors import InputError, Observations
from baserate.priors.bootstrap import bootstrap_fit
from baserate.priors.data.observations import concatenate
from baserate.priors.families import FAMILIES
from baserate.priors.models.fits import fit, fit_groups, rank_fits, rank_groups

NAMES = [*FAMILIES, "weibull_cure", "gamma_cure"]


@pytest.fixture(scope="module")
def grouped(every_kind):
    """Shuffled groups of very different sizes, units and kinds, some of which cannot be fitted."""
    random = np.random.default_rng(0)
    parts = [every_kind(10.0 ** (size % 7) * random.gamma(2, size=size), size) for size in (3, 8, 40, 500, 18_000)]
    parts += [
        Observations.from_values([4, 4, 4]),
        Observations.from_values([1, 2], [0, 0]),
        Observations.from_values(random.lognormal(3, 1, 300).round(), resolution=1),
        Observations.from_values(random.lognormal(3, 1, 900)),
        Observations.from_values(5 + random.gamma(2, size=50), entry=5),
    ]
    labels = np.arange(len(parts)).repeat([len(part) for part in parts])
    order = random.permutation(len(labels))
    return concatenate(parts).take(order), labels[order]


@pytest.mark.parametrize("family", NAMES)
def test_a_group_gets_the_same_fit_alone_as_in_a_batch(family, grouped):
    data, labels = grouped
    fits = fit_groups(data, labels, family)
    assert "constant" in fits[5].failure
    assert "censored" in fits[6].failure
    for label, together in fits.items():
        assert repr(fit(data.take(labels == label), family)) == repr(together)


def test_rankings_of_groups_agree_with_single_fits(grouped):
    data, labels = grouped
    for label, ranking in enumerate(rank_groups(data, labels)):
        assert repr(ranking) == repr(rank_fits(data.take(labels == label)))
        assert sorted(found.family for found in ranking) == sorted(FAMILIES)
        order = [np.inf if found.failure else found.aic for found in ranking]
        assert order == sorted(order)


@pytest.mark.parametrize("family", NAMES)
def test_no_fit_depends_on_the_row_order(family, every_kind):
    data = every_kind(np.random.default_rng(1).lognormal(size=700))
    assert fit(data.take(slice(None, None, -1)), family).parameters == pytest.approx(fit(data, family).parameters)


@pytest.mark.parametrize("kind", [list, np.array, lambda labels: np.array(labels, dtype=object)])
def test_labels_may_be_text(kind):
    fits = fit_groups(Observations.from_values([1, 10, 3, 30]), kind(["b", "a", "b", "a"]), "exponential")
    assert [(label, round(found.parameters["scale"], 9)) for label, found in fits.items()] == [("a", 20), ("b", 2)]


def test_bootstrap_intervals_match_the_exact_ones_of_a_mean():
    x = np.random.default_rng(0).exponential(5, 2000)
    found = bootstrap_fit(Observations.from_values(x), "exponential", 2000, level=0.9)
    assert found.intervals["scale"] == pytest.approx(
        x.mean() + np.array([-1.645, 1.645]) * x.std() / 2000**0.5, abs=0.02
    )


@pytest.mark.parametrize("weight", [1, 50, 2.5])
def test_bootstrap_resamples_items_not_rows(weight):
    x = np.random.default_rng(0).weibull(2, 400)
    data = Observations.from_values(np.minimum(x, 1.2), x < 1.2, weight=weight)
    spread = bootstrap_fit(data, "weibull", 500).parameters.std(axis=0)
    assert spread == pytest.approx(list(fit(data, "weibull").standard_errors.values()), rel=0.15)


def test_bootstrap_is_seeded_and_blind_to_row_order():
    x = np.random.default_rng(0).weibull(2, 50)
    first, reordered, reseeded = (
        bootstrap_fit(Observations.from_values(rows), "gamma", 50, seed=seed).intervals
        for rows, seed in ((x, 1), (x[::-1], 1), (x, 2))
    )
    assert first == reordered != reseeded


def test_bootstrap_counts_resamples_without_a_fit():
    found = bootstrap_fit(Observations.from_values([1, 2, 3]), "weibull", 900)
    assert found.failed == pytest.approx(100, abs=30)
    assert np.isnan(bootstrap_fit(Observations.from_values([1, 2, 3]), "lomax", 20).intervals["shape"]).all()
    with pytest.raises(InputError, match="whole population"):
        bootstrap_fit(Observations.from_values([1, 2, 3], population=True), "weibull")


def test_a_long_tally_is_sorted_and_merged_as_a_table_would_be():
    random = np.random.default_rng(0)
    lower = random.integers(2, 900, 5000).astype(float)
    upper = lower + random.choice([0, 0, 0, 1, np.inf], 5000)
    columns = {"lower": lower, "upper": upper, "entry": random.choice([0.0, 0.0, 0.0, 1.0], 5000)}
    weight = random.integers(1, 4, 5000).astype(float)
    expected = pd.DataFrame(columns | {"weight": weight}).groupby(list(columns), as_index=False).sum()
    tally = Observations.from_intervals(**columns, weight=weight).tally()
    assert {name: getattr(tally, name).tolist() for name in expected} == expected.to_dict("list")
