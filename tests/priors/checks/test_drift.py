from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.priors import Observations
from baserate.priors.checks.drift import Edition, compare
from baserate.priors.data.groups import Groups


def sample(rows, seed=0, sigma=1.0):
    return np.random.default_rng(seed).lognormal(3, sigma, rows)


def edition(values, labels=None, unreadable=0, **options):
    groups = None if labels is None else Groups.from_labels(labels, len(values))
    return Edition(Observations.from_values(values, **options), groups, unreadable)


def failed(old, new):
    return [(check.name, check.group) for check in compare(old, new) if not check.passed]


@pytest.mark.parametrize("factor", [1 / 60, 60, 2])
def test_a_change_of_unit_is_held(factor):
    assert failed(edition(sample(500)), edition(sample(500) * factor)) == [("distribution", "")]


def test_one_value_throughout_is_held():
    assert failed(edition(sample(100)), edition(np.full(100, 20.0))) == [("distribution", "")]


def test_a_certain_but_small_move_passes():
    assert failed(edition(sample(100_000)), edition(sample(100_000, 1) * 1.15)) == []


def test_a_large_move_within_noise_passes():
    assert failed(edition(sample(12)), edition(sample(12) * 2)) == []


@pytest.mark.parametrize(("kept", "expected"), [(500, [("rows", "")]), (790, [("rows", "")]), (810, [])])
def test_vanished_rows(kept, expected):
    assert failed(edition(sample(1000)), edition(sample(1000)[:kept])) == expected


@pytest.mark.parametrize(("unreadable", "expected"), [(30, []), (100, [("unreadable", "")])])
def test_unreadable_rows(unreadable, expected):
    assert failed(edition(sample(1000), unreadable=10), edition(sample(1000), unreadable=unreadable)) == expected


def test_a_ticket_log_that_grew_passes_although_its_raw_ages_moved():
    durations, starts = sample(20_000), np.random.default_rng(1).uniform(0, 400, 20_000)

    def export(day):
        age = (day - starts)[starts < day]
        return edition(np.minimum(durations[starts < day], age), event=durations[starts < day] <= age)

    early, late = export(15), export(400)
    assert np.median(late.observations.lower) > 2 * np.median(early.observations.lower)
    assert failed(early, late) == []


@pytest.mark.parametrize("finished", [0, 3])
def test_an_export_that_lost_its_end_dates_is_held(finished):
    values = np.sort(sample(300))
    reopened = np.where(np.arange(300) < finished, values, values + 200)
    assert failed(edition(values), edition(reopened, event=np.arange(300) < finished)) == [("distribution", "")]


def test_a_change_of_rounding_passes():
    heaped = np.random.default_rng(0).choice([30.0, 35.0, 40.0, 45.0], 5000)
    assert failed(edition(heaped), edition(heaped, resolution=1)) == []


def test_one_group_in_the_wrong_unit_is_held():
    labels = np.repeat(list("abcdefghijklmnopqrst"), 100)
    values = sample(2000)
    assert failed(edition(values, labels), edition(np.where(labels == "c", 60, 1) * values, labels)) == [
        ("distribution", "c")
    ]


def test_a_large_group_may_not_vanish_but_a_small_one_may():
    labels = np.repeat(["large", "rest", "small"], [150, 830, 20])
    old = edition(sample(1000), labels)
    assert failed(old, edition(sample(1000)[150:], labels[150:])) == [("rows", "large")]
    assert failed(old, edition(sample(1000)[:980], labels[:980])) == []


def test_only_a_practical_change_holds_a_population():
    ages = np.arange(110.0)

    def table(mode, radix):
        deaths = np.exp(-(((ages - mode) / 15) ** 2))
        return Edition(
            Observations.from_intervals(ages, ages + 1, weight=deaths / deaths.sum() * radix, population=True)
        )

    assert failed(table(80, 100_000), table(78, 1)) == []
    assert failed(table(80, 1), table(65, 1)) == [("distribution", "")]


@pytest.mark.parametrize("rows", [30, 1000])
def test_honest_samples_with_censoring_and_late_entry_are_seldom_held(rows):
    random = np.random.default_rng(rows)

    def draw():
        total, entry = random.lognormal(3, 1, 4 * rows), random.uniform(0, 20, 4 * rows)
        total, entry = total[total > entry][:rows], entry[total > entry][:rows]
        seen_until = entry + random.exponential(40, rows)
        return edition(np.minimum(total, seen_until), event=total <= seen_until, entry=entry)

    assert sum(bool(failed(draw(), draw())) for _ in range(100)) <= 1


@given(st.integers(1, 300), st.floats(0.01, 4), st.floats(1e-9, 1e9))
def test_data_always_passes_against_itself_and_its_double(rows, sigma, scale):
    same = edition(sample(rows, sigma=sigma) * scale)
    doubled = Edition(replace(same.observations, weight=same.observations.weight * 2))
    assert failed(same, same) == failed(same, doubled) == []
