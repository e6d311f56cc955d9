import numpy as np
import pandas as pd
import pytest
from lifelines import AalenJohansenFitter

import baserate
from baserate.priors import InputError
from baserate.sources.readers import tables

from ...simulated_logs import NOW, export

TIMES = {"start": "Created", "end": "Resolved", "unit": "days"}


@pytest.fixture(scope="module")
def log(tracker):
    """Cancelled items last three times as long: 15% of the red team's, and half of the blue team's."""
    log = tracker(0, per_day=50, days=150)
    log.cancelled = np.random.default_rng(1).random(len(log.starts)) < np.where(log.teams == "red", 0.15, 0.5)
    log.totals[log.cancelled] *= 3
    log.table = log.export(150)
    log.table["Status"] = np.where(log.table.Resolved.isna(), "Open", np.where(log.cancelled, "Cancelled", "Done"))
    log.table["Resolution"] = log.table.Status.where(log.table.Resolved.notna())
    log.table["is_cancelled"] = log.table.Status == "Cancelled"
    return log


def quantiles(totals, t=10):
    return pytest.approx(np.quantile(totals[totals > t], [0.5, 0.9]), rel=0.08)


@pytest.mark.parametrize(
    "options",
    [
        {"where": "Status != 'Cancelled'"},
        {"where": "Status == 'Done'"},
        {"where": "Resolution in ('Done')"},
        {"where": "not is_cancelled"},
        {"where": "Status != 'Cancelled'", "event": "Status == 'Done'"},
    ],
)
def test_a_filter_on_the_ending_gives_the_totals_of_items_that_end_so(log, options):
    prior = baserate.build(log.table, **TIMES, **options)
    assert prior.predict(10, [0.5, 0.9])[0] == quantiles(log.totals[~log.cancelled])
    running = log.table.Status == "Open"
    assert (prior.whole.observations.n, prior.whole.observations.n_censored) == (
        (log.table.Status != "Cancelled").sum(),
        running.sum(),
    )
    assert baserate.forecast(prior).t.to_numpy() == pytest.approx(150 - log.starts[running], abs=0.05)


def test_groups_have_their_own_share_of_rejected_endings_and_other_filters_still_select(log, store):
    grouped = baserate.build(log.table, **TIMES, where="Status == 'Done'", by="Team")
    for team in ("red", "blue"):
        alone = baserate.build(log.table, **TIMES, where=f"Status == 'Done' and Team == '{team}'")
        assert set(baserate.forecast(alone).Team) == {team}
        for found in (grouped.predict(10, [0.5, 0.9], group=team), alone.predict(10, [0.5, 0.9])):
            assert found[0] == quantiles(log.totals[~log.cancelled & (log.teams == team)])
    baserate.save(alone, "t")
    assert baserate.forecast(baserate.load("t")).t.tolist() == baserate.forecast(alone).t.tolist()


def test_outcomes_of_groups_as_stored_and_asked(log, store, cli):
    baserate.save(baserate.build(log.table, **TIMES, outcome="Status", by="Team"), "t")
    ask = ["predict", "t", 10, "--group", "blue", "--by-time", 30, "--quantiles", "0.5,0.9"]
    rows = cli(*ask, "--outcome", "cancelled", "--json").rows
    reached = (log.teams == "blue") & (log.totals > 10)
    assert [row["total"] for row in rows] == quantiles(log.totals[reached & log.cancelled])
    assert rows[0]["total_low"] < rows[0]["total"] < rows[0]["total_high"]
    assert rows[0]["chance_in_the_end"] == pytest.approx(log.cancelled[reached].mean(), abs=0.02)
    assert rows[0]["chance_by_time"] == pytest.approx((log.cancelled & (log.totals < 30))[reached].mean(), abs=0.02)
    any_way = cli(*ask, "--json").rows[0]
    assert sum(way["chance_by_time"] for way in any_way["outcomes"]) == pytest.approx(any_way["chance_by_time"], 1e-3)
    assert sum(way["chance_in_the_end"] for way in any_way["outcomes"]) == pytest.approx(1, 1e-3)
    assert "in the end [extrapolated]" in cli(*ask).stdout
    assert "Did you mean 'Done'" in cli(*ask, "--outcome", "Dnoe", status=2).stderr

    stored = store.tables("t")["outcomes"].to_pandas().query("group == 'red' and outcome == 'Done'")
    new_items = {"t": 0, "group": "red", "outcome": "Done"}
    middle, last = stored.iloc[len(stored) // 2], stored.iloc[-1]
    asked = baserate.forecast(baserate.load("t"), by_time=middle.by_time, **new_items).iloc[0]
    assert (middle.chance_by_time, last.chance_by_time) == pytest.approx(
        (asked.chance_by_time, asked.chance_in_the_end)
    )
    assert (last.by_time, last.extrapolated, middle.extrapolated) == (np.inf, True, False)
    assert last.n == ((log.table.Status == "Done") & (log.table.Team == "red")).sum()


@pytest.mark.parametrize("model", ["best", "empirical", "weibull"])
@pytest.mark.parametrize("sampling", ["survival", "uniform"])
def test_the_ways_of_ending_add_up_to_any_ending(log, model, sampling):
    prior = baserate.build(log.table[::10], **TIMES, outcome="Status")
    ask = {"t": [1, 20, 400], "by_time": 450, "model": model, "sampling": sampling}
    ways = [baserate.forecast(prior, outcome=way, **ask).chance_by_time for way in ("Done", "Cancelled")]
    assert sum(ways).to_numpy() == pytest.approx(baserate.forecast(prior, **ask).chance_by_time, abs=0.005)


def test_with_features_each_item_has_its_own_chances(log):
    table = log.table[::3].assign(Size=(log.totals * np.random.default_rng(2).lognormal(0, 0.5, len(log.totals)))[::3])
    prior = baserate.build(table, **TIMES, outcome="Status", features=["Size"])
    ask = {"table": {"Size": [2.0, 60.0]}, "t": 1, "by_time": 20}
    done, cancelled = (baserate.forecast(prior, outcome=way, **ask) for way in ("Done", "Cancelled"))
    assert cancelled.chance_in_the_end[1] > 2 * cancelled.chance_in_the_end[0]
    both = done.chance_by_time + cancelled.chance_by_time
    assert both.to_numpy() == pytest.approx(baserate.forecast(prior, **ask).chance_by_time, abs=0.005)


@pytest.fixture(scope="module")
def sized():
    """Large items last longer and are cancelled far more often. With the log, the fates of many such items."""
    random = np.random.default_rng(0)
    is_large = np.arange(200_000) % 2 == 0
    is_done = random.random(200_000) < np.where(is_large, 0.4, 0.9)
    totals = random.lognormal(np.log(np.where(is_large, 30, 8) * np.where(is_done, 1, 2)), 0.8)
    fates = pd.DataFrame({"Size": np.where(is_large, "L", "S"), "is_done": is_done, "total": totals})
    table = export(random.uniform(NOW - 150, NOW, 4000), totals[:4000], Size=fates.Size[:4000])
    status = np.where(table.Resolved.isna(), "Open", np.where(is_done[:4000], "Done", "Cancelled"))
    return table.assign(Status=status, Desk=random.choice(["a", "b"], 4000)), fates


def test_a_feature_that_moves_both_the_total_and_the_outcome_is_not_counted_twice(sized, store):
    table, fates = sized
    baserate.save(baserate.build(table, **TIMES, outcome="Status", features=["Size", "Desk"], half_life="none"), "t")
    for known, alike in (({"Size": ["S"]}, fates[fates.Size == "S"]), ({"Desk": ["a"]}, fates)):
        found = baserate.forecast(baserate.load("t"), table=known, t=10, outcome="Done")
        assert found.chance_in_the_end.item() == pytest.approx(alike.is_done[alike.total > 10].mean(), abs=0.035)


def test_a_filter_on_the_ending_judges_open_items_by_their_features(sized):
    table, fates = sized
    prior = baserate.build(table, **TIMES, where="Status == 'Done'", features=["Size"], half_life="none")
    waiting = prior.open_items
    for size in "SL":
        ages = waiting.observations.lower[np.array(waiting.open_columns["Size"]) == size]
        alike = fates[fates.Size == size]
        truth = np.mean([alike.is_done[alike.total > age].mean() for age in ages[::5]])
        kept = ~waiting.ends_otherwise[np.array(waiting.open_columns["Size"]) == size]
        assert kept.mean() == pytest.approx(truth, abs=0.08)


@pytest.mark.filterwarnings("ignore:Tied event times")
def test_a_real_trackers_chances_are_aalen_and_johansens(shared):
    table = pd.read_parquet(shared / "yardsticks/logs/timob.parquet")
    prior = baserate.build(table, start="start", end="end", outcome="outcome", half_life="none", unit="days")
    days = (table.end.fillna(max(table.start.max(), table.end.max())) - table.start) / pd.Timedelta(days=1)
    for way in ("Fixed", "Duplicate", "Won't Fix"):
        events = np.where(table.end.isna(), 0, np.where(table.outcome == way, 1, 2))
        fitted = AalenJohansenFitter(calculate_variance=False, seed=0).fit(days.clip(lower=1e-3), events, 1)
        for by_time in (1, 30, 365, 3000):
            found = baserate.forecast(prior, t=0, by_time=by_time, outcome=way).chance_by_time.item()
            assert found == pytest.approx(fitted.cumulative_density_.loc[:by_time].iloc[-1, 0], abs=0.01)


def test_a_tallied_table_gives_the_same_answers(log, monkeypatch):
    def answers():
        chosen = baserate.build(log.table, **TIMES, where="Status == 'Done'", half_life="none")
        ways = baserate.build(log.table, **TIMES, outcome="Status", by="Team", half_life="none")
        return [*baserate.forecast(chosen).total, *baserate.forecast(ways, outcome="Done").chance_in_the_end]

    one_by_one = answers()
    monkeypatch.setattr(tables, "BINNED_ABOVE", 1000)
    assert answers() == pytest.approx(one_by_one, rel=0.05, abs=0.02)


@pytest.mark.parametrize("column", ["Status", "Resolution", "is_cancelled"])
def test_a_column_known_only_at_the_end_is_no_group(log, column):
    with pytest.raises(InputError, match=f"'{column}' is known only when an item ends.*--outcome"):
        baserate.build(log.table, **TIMES, by=column)


def test_outcomes_that_cannot_be_are_refused(log):
    with pytest.raises(InputError, match="limit for --outcome"):
        baserate.build(log.table, **TIMES, outcome="Key")
    with pytest.raises(InputError, match=r"--event \"`Status` != 'Open'"):
        baserate.build({"days": log.totals, "Status": log.table.Status}, value="days", outcome="Status")
    with pytest.raises(InputError, match="has no outcomes"):
        baserate.forecast(baserate.build({"days": [1, 2, 3]}), t=1, outcome="Done")


@pytest.mark.parametrize("shape", ["resolved", "an unknown word", "no date", "updated", "amounts", "events"])
def test_items_that_ended_in_another_way_are_not_open(log, shape):
    table, options = log.table[::10], TIMES | {"event": "Status == 'Done'"}
    running = table.Key[table.Status == "Open"].tolist()
    if shape == "an unknown word":
        table = table.replace({"Status": {"Cancelled": "Verworfen"}})
    elif shape == "no date":
        table = table.assign(Resolved=table.Resolved.where(table.Status == "Done"))
    elif shape == "updated":
        table = table.assign(Updated=table.Resolved.fillna(table.Created)).replace({"Status": {"Open": "Triage"}})
        options["end"] = "Updated"
    elif shape == "amounts":
        table = table.assign(Age=np.minimum(log.totals, 150 - log.starts)[::10])
        options = {"value": "Age", "event": options["event"]}
    elif shape == "events":
        closings = table.dropna(subset="Resolved").assign(Created=table.Resolved.dropna())
        table = pd.concat([table.assign(Status="Open"), closings]).drop(columns="Resolved")
        options |= {"end": "", "key": "Key"}
    prior = baserate.build(table, **options)
    assert baserate.forecast(prior).Key.tolist() == running
    assert any("'Triage' count as open" in note for note in prior.items.notes) == (shape == "updated")
    assert prior.whole.observations.n == len(log.table[::10])


def test_fit_gives_the_chance_of_each_outcome(log, cli, tmp_path):
    log.table.to_csv(tmp_path / "log.csv", index=False)
    columns = ["--start", "Created", "--end", "Resolved", "--outcome", "Status"]
    said = cli("fit", tmp_path / "log.csv", *columns, "--family", "lognormal").stderr
    assert int(said.partition("Ends as Cancelled: ")[2][:2]) == pytest.approx(100 * log.cancelled.mean(), abs=2)
