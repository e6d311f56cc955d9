"""Forecasts from simulated items, against the distributions that made them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import baserate

SIGMA = 0.6
QUANTILES = [0.1, 0.5, 0.9]
ASKED = pd.DataFrame({"kind": ["quick", "quick", "slow", "slow"], "size": [1.0, 3.0, 1.0, 3.0]})
DAY_ONE = pd.Timestamp("2025-01-06")


def median_of(table):
    return 3 * np.where(table["kind"] == "slow", 4, 1) * np.sqrt(table["size"].to_numpy())


def simulate(rows=2500, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"kind": random.choice(["quick", "slow"], rows), "size": random.lognormal(0.5, 0.7, rows)})
    return table.assign(total=median_of(table) * random.lognormal(0, SIGMA, rows)), random


def as_log(table, start, days):
    ended = start + table.total
    times = {"start": start, "end": ended.where(ended < days)}
    return table.assign(**{name: DAY_ONE + pd.to_timedelta(x, "D") for name, x in times.items()})


def build_log(log, **options):
    return baserate.build(log, start="start", end="end", unit="days", features=["kind", "size"], **options)


def totals(prior, table=ASKED, t=0, **options):
    return baserate.forecast(prior, table, t=t, quantiles=QUANTILES, **options).total.to_numpy().reshape(-1, 3)


def truth(t=0.0, log_shift=0.0):
    law = stats.lognorm(SIGMA, scale=median_of(ASKED)[:, None] * np.exp(log_shift))
    return law.isf(law.sf(t) * (1 - np.array(QUANTILES)))


@pytest.fixture(scope="module")
def prior():
    return baserate.build(simulate()[0], value="total", features=["kind", "size"])


@pytest.mark.parametrize("t", [0, 5])
def test_each_item_gets_its_own_distribution(prior, t):
    np.testing.assert_allclose(totals(prior, t=t), truth(t), rtol=0.12)


def test_the_uniform_rule_divides_a_lognormal_by_the_total(prior):
    np.testing.assert_allclose(totals(prior, t=2, sampling="uniform"), truth(2, -(SIGMA**2)), rtol=0.2)


def test_a_feature_that_is_left_out_is_averaged_over(prior):
    spread = np.hypot(SIGMA, 0.7 / 2)
    expected = stats.lognorm(spread, scale=12 * np.exp(0.25)).ppf(QUANTILES)
    np.testing.assert_allclose(totals(prior, {"kind": ["slow"]})[0], expected, rtol=0.1)
    # The rows learned from had no gaps, so a gap says nothing either.
    np.testing.assert_allclose(totals(prior, {"kind": ["slow"] * 2, "size": [np.nan, 1]})[0], expected, rtol=0.1)
    np.testing.assert_array_equal(totals(prior, {"other": [1]}), prior.predict(0, QUANTILES))


def test_the_average_is_over_items_like_the_one_asked_about():
    table, _ = simulate(1000)
    table["team"] = np.where(table["kind"] == "slow", "archive", "support")
    prior = baserate.build(table, value="total", features=["kind", "team", "size"])
    found = totals(prior, {"team": ["support", "support", "archive", "archive"], "size": ASKED["size"]})
    np.testing.assert_allclose(found, truth(), rtol=0.17)


def test_totals_are_proper_for_any_item_and_any_t(prior):
    odd = {"kind": ["slow", "unheard of", None, "quick"] * 3, "size": [1e300, -5, 0, np.nan] * 3}
    found = totals(prior, odd, t=np.repeat([0, 40, 1e5], 4))
    assert np.isfinite(found).all() and (np.diff(found) >= 0).all()
    assert (np.diff(found.reshape(3, 4, 3), axis=0) > 0).all()


def test_other_models_ignore_the_features(prior):
    for model in ("empirical", "lognormal"):
        np.testing.assert_allclose(
            totals(prior, model=model), np.tile(prior.predict(0, QUANTILES, model=model), (4, 1))
        )


def censored(table, random):
    watched = random.uniform(0, 40, len(table))
    return table.assign(total=np.minimum(table.total, watched), done=table.total < watched), {"event": "done"}


def late(table, random):
    table = table.assign(entry=random.uniform(-4, 12, len(table)).clip(0))
    return table[table.total > table.entry], {"entry": "entry"}


def in_intervals(table, random):
    step = random.choice([2, 5], len(table))
    low = table.total // step * step
    return table.assign(low=low, high=low + step), {"value": "", "lower": "low", "upper": "high"}


def counted(table, random):
    coarse = table.assign(total=np.exp(np.log(table.total).round(1)), size=np.exp(np.log(table["size"]).round(1)))
    return coarse.value_counts().reset_index(), {"weight": "count", "resolution": 0}


@pytest.mark.parametrize("hide", [censored, late, in_intervals, counted])
def test_every_kind_of_row_gives_the_same_answer(hide):
    table, options = hide(*simulate(3000))
    prior = baserate.build(table, **{"value": "total", "features": ["kind", "size"]} | options)
    np.testing.assert_allclose(totals(prior, t=2), truth(2), rtol=0.15)


def test_an_export_of_finished_items_alone_does_not_shorten_the_slow_kind():
    table, random = simulate(4000)
    log = as_log(table, random.uniform(0, 60, len(table)), 60).dropna()
    assert log.total[(log["kind"] == "slow") & (log["size"] > 3)].median() < 0.8 * median_of(ASKED)[3] * 1.2
    np.testing.assert_allclose(totals(build_log(log, finished_only=True)), truth(), rtol=0.15)


def test_a_new_mix_of_items_is_no_change_in_the_process():
    table, random = simulate(3000)
    start = 600 * random.random(len(table)) ** np.where(table["kind"] == "slow", 0.25, 1.5)
    prior = build_log(as_log(table, start, 600))
    assert prior.whole.recency is not None
    np.testing.assert_allclose(totals(prior), truth(), rtol=0.13)


def test_a_steady_process_is_no_change_where_like_items_rank_in_order_of_time():
    table, random = simulate(1200)
    log = as_log(table.assign(total=table.total / np.sqrt(table["size"])), random.uniform(0, 400, len(table)), 400)
    prior = build_log(log.assign(size=1))
    assert prior.features.recency is None
    np.testing.assert_allclose(totals(prior)[::2, 1], [3, 12], rtol=0.08)


def test_a_process_that_became_faster_is_followed_unless_told_not_to():
    table, random = simulate(4000)
    start = random.uniform(0, 900, len(table))
    log = as_log(table.assign(total=table.total * np.where(start > 700, 0.5, 1)), start, 900)
    np.testing.assert_allclose(totals(build_log(log))[:, 1], truth()[:, 1] / 2, rtol=0.2)
    assert (totals(build_log(log, half_life="none"))[:, 1] > 0.75 * truth()[:, 1]).all()


def test_items_that_never_end_keep_their_share_by_kind():
    table, random = simulate(2000)
    total = np.where(random.random(len(table)) < np.where(table["kind"] == "slow", 0.5, 0.1), np.inf, table.total)
    table = table.assign(total=np.minimum(total, 300), done=total < 300)
    prior = baserate.build(table, value="total", event="done", features=["kind", "size"], plateau=True)
    np.testing.assert_allclose(baserate.forecast(prior, ASKED, t=0).chance_never, [0.1, 0.1, 0.5, 0.5], atol=0.08)


def test_features_change_the_chance_of_each_outcome(tmp_path):
    table, random = simulate(1500)
    table["way"] = np.where(random.random(len(table)) < 1 / (1 + (3**0.5 / table["size"]) ** 2), "fixed", "dropped")
    baserate.save(
        baserate.build(table, value="total", outcome="way", features=["kind", "size"]), "ways", store=tmp_path
    )
    prior = baserate.load("ways", store=tmp_path)
    fixed, dropped = (baserate.forecast(prior, ASKED, t=0, outcome=way) for way in ("fixed", "dropped"))
    np.testing.assert_allclose(fixed.chance_in_the_end, [0.25, 0.75, 0.25, 0.75], atol=0.08)
    np.testing.assert_allclose(fixed.chance_in_the_end + dropped.chance_in_the_end, 1, atol=1e-3)
    np.testing.assert_allclose(fixed.total, truth()[:, 1], rtol=0.2)
    averaged = baserate.forecast(prior, {"kind": ["slow"]}, t=0, outcome="fixed").chance_in_the_end.item()
    assert averaged == pytest.approx(np.mean(table.way == "fixed"), abs=0.06)


def test_error_bars_hold_the_true_quantiles():
    held, widths = [], []
    for seed in range(12):
        prior = baserate.build(simulate(300, seed)[0], value="total", features=["kind", "size"])
        found = baserate.forecast(prior, ASKED, t=0, quantiles=QUANTILES)
        held.append((found.total_low <= truth().ravel()) & (truth().ravel() <= found.total_high))
        widths.append(found.total_high / found.total_low)
    assert np.mean(held) > 0.88 and np.median(widths) < 1.6


def test_thousands_of_labels_each_have_their_effect():
    random = np.random.default_rng(0)
    effects, who = random.normal(0, 1, 1500), random.integers(0, 1500, 7500)
    table = {"who": [f"user {x}" for x in who], "total": np.exp(effects[who] + random.normal(0, 0.5, len(who)))}
    prior = baserate.build(table, value="total", features="who")
    *known, new = np.log(totals(prior, {"who": [f"user {x}" for x in range(1501)]}))
    assert np.sqrt(np.mean((np.array(known)[:, 1] - effects) ** 2)) < 0.32
    assert abs(new[1]) < 0.2 and np.ptp(new) > 1.4 * np.median(np.ptp(known, axis=1))


def test_trees_find_what_no_single_feature_shows():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.choice(["p", "q"], 1500), "b": random.normal(0, 1, 1500)})
    table["total"] = np.where((table.a == "p") == (table.b > 0), 10, 2) * random.lognormal(0, 0.4, 1500)
    prior = baserate.build(table, value="total", features=["a", "b"])
    np.testing.assert_allclose(totals(prior, {"a": list("ppqq"), "b": [-1, 1, -1, 1]})[:, 1], [2, 10, 10, 2], rtol=0.15)


def test_a_feature_that_settles_the_total_gives_that_total():
    table, _ = simulate(400)
    table["total"] = np.where(table["kind"] == "slow", 5.0, 1.0)
    prior = baserate.build(table, value="total", features=["kind", "size"], resolution=0)
    np.testing.assert_allclose(totals(prior), np.repeat([1, 5], 6).reshape(4, 3), rtol=0.05)


def test_features_that_say_nothing_are_not_served():
    served = 0
    for seed in range(6):
        table, random = simulate(200, seed)
        table["total"] = random.permutation(table.total)
        served += baserate.build(table, value="total", features=["kind", "size"]).features is not None
    assert served <= 1


def test_beside_groups_the_features_must_add_something():
    table, random = simulate(800)
    prior = baserate.build(table, value="total", by="kind", features="size")
    np.testing.assert_allclose(totals(prior), truth(), rtol=0.2)
    assert baserate.forecast(prior, ASKED, t=0).group.tolist() == ASKED["kind"].tolist()
    table["size"] = random.permutation(table["size"])
    assert baserate.build(table, value="total", by="kind", features="size").features is None


def test_the_order_of_rows_and_of_features_changes_nothing(prior):
    shuffled = baserate.build(simulate()[0].sample(frac=1, random_state=1), value="total", features=["size", "kind"])
    np.testing.assert_array_equal(totals(shuffled), totals(prior))
