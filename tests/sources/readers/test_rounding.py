import numpy as np
import pandas as pd
import pytest

import baserate
from baserate.priors import Observations
from baserate.priors.models.empirical import estimate
from baserate.priors.models.fits import fit
from baserate.sources.readers.rounding import Rounding, detect_rounding

TOTALS = np.random.default_rng(0).lognormal(3.5, 0.6, 2000)


def rounded(values, step):
    return np.round(values / step) * step


@pytest.mark.parametrize("step", [0.5, 1, 2, 5, 10, 15, 30])
def test_the_step_is_found(step):
    assert detect_rounding(rounded(TOTALS, step), "minutes") == Rounding(step)


def test_a_step_of_the_clock_is_found_in_another_unit():
    rounding = detect_rounding(rounded(TOTALS, 1) / 60, "hours")
    assert rounding == Rounding(1 / 60)
    assert "rounded to 1 minute," in rounding.describe("hours")


@pytest.mark.parametrize("values", [TOTALS, rounded(TOTALS, 0.001), rounded(TOTALS * 1e6, 1), np.zeros(3)])
def test_fine_values_are_exact(values):
    assert detect_rounding(values, "") == Rounding()


def test_two_values_do_not_prove_a_coarse_step():
    assert detect_rounding(np.array([10.0, 20.0]), "") == Rounding(1)


def test_heaps_get_the_coarse_step_and_the_rest_the_fine_one():
    rounding = detect_rounding(np.concatenate([rounded(TOTALS[:1500], 5), rounded(TOTALS[1500:], 1)]), "")
    assert rounding == Rounding(1, 5)
    lower, upper = rounding.intervals(np.array([0.0, 22, 25, 25]), np.array([0.0, 22, 25, np.inf]))
    assert (lower.tolist(), upper.tolist()) == ([0, 21.5, 22.5, 25], [0.5, 22.5, 27.5, np.inf])


def test_a_heap_is_found_among_exact_values():
    values = np.concatenate([rounded(TOTALS[:1500], 15), TOTALS[1500:], [30.0001]])
    assert detect_rounding(values, "minutes") == Rounding(0, 15)


def test_a_common_timeout_is_no_heap():
    assert detect_rounding(np.minimum(rounded(TOTALS, 1), 30), "minutes") == Rounding(1)


def test_recognised_rounding_removes_the_bias_of_a_fit(read):
    content = "v\n" + "\n".join(map(str, rounded(TOTALS, 30)))
    parsed = read(content, resolution=None)
    assert "rounded to 30" in parsed.notes[0]
    assert fit(parsed.observations, "lognormal").parameters["sigma"] == pytest.approx(np.log(TOTALS).std(), abs=0.02)
    assert read(content, resolution=0).observations.lower.tolist() == rounded(TOTALS, 30).tolist()


@pytest.mark.parametrize("limits", [[600], [300, 600, 900, 1800, 3600]])
@pytest.mark.parametrize("share", [0.6, 1])
@pytest.mark.parametrize(("unit", "size"), [("seconds", 1), ("hours", 3600)])
def test_timeouts_written_to_the_millisecond_are_not_rounded(limits, share, unit, size):
    random = np.random.default_rng(1)
    timeouts = random.choice(limits, 2000) + random.exponential(0.005, 2000)
    seconds = np.where(random.random(2000) < share, timeouts, random.uniform(10, 600, 2000)).round(3)
    rounding = detect_rounding(seconds / size, unit)
    assert max(rounding.step, rounding.heap) * size < 0.0011


@pytest.mark.parametrize("model", ["best", "empirical"])
@pytest.mark.parametrize("late", [False, True])
def test_whole_numbers_with_censoring_or_entry_forecast_the_truth(model, late):
    random = np.random.default_rng(2)
    totals, watched = 5 * random.weibull(1.3, 40_000), 6 * random.weibull(1.2, 40_000)
    entry = random.uniform(0, 5, 40_000) * late
    table = pd.DataFrame({"v": np.minimum(totals, entry + watched), "entry": entry}).round()
    table = table.assign(left=totals <= entry + watched)[totals > entry]
    prior = baserate.build(table, value="v", event="left", entry="entry")
    median = baserate.forecast(prior, t=2, model=model).total[0]
    assert median == pytest.approx(np.median(totals[totals > 2]), rel=0.02)


def test_rounded_values_given_as_arrays_are_estimated_as_a_life_table_is():
    data = Observations.from_values([1, 1, 1, 2, 2], [1, 0, 0, 1, 1], entry=[0, 0, 0, 0, 1], resolution=1)
    assert estimate(data).survival(1.5) == pytest.approx(1 - 1 / (4 - 2 / 2 + 1 / 2))
