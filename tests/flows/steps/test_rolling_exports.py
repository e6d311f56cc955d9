"""Exports of one log, one after another: the gate, the history, and what a refresh reports."""

import shutil

import numpy as np
import pandas as pd
import pytest

import baserate
from baserate.flows.steps import gate
from baserate.sources.readers.columns import Columns
from baserate.sources.readers.history import HISTORY
from baserate.sources.readers.tables import parse_table
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation

from ...tracker import SPAN, Tracker, csv

TRACKER = Tracker.steady(1500, 300)
CALMER = Tracker(*(column[(TRACKER.starts < 200) | (np.arange(1500) % 5 == 0)] for column in vars(TRACKER).values()))
SLOWER = Tracker(TRACKER.starts, TRACKER.totals * np.where(TRACKER.starts > 200, 3, 1))


def created_lately(day, tracker=TRACKER, days=90):
    return tracker.export(day, tracker.starts > day - days)


def resolved_lately(day, tracker=TRACKER):
    return tracker.export(day, tracker.ends > day - 90)


def finished(table):
    return table[table.Resolved != ""]


def failed_checks(*tables):
    old, new = (parse_table([Document("f", csv(table).encode())], Columns(**SPAN), Notation()) for table in tables)
    return {check.name for check in gate.compare(old, new) if not check.passed}


@pytest.mark.parametrize("export", [created_lately, resolved_lately, lambda *both: finished(resolved_lately(*both))])
@pytest.mark.parametrize("tracker", [TRACKER, CALMER, SLOWER])
@pytest.mark.parametrize("day", [201, 230, 260])
def test_a_window_that_moved_on_passes(export, tracker, day):
    assert not failed_checks(export(200, tracker), export(day, tracker))


@pytest.mark.parametrize("day", [200, 201, 230])
def test_an_export_without_its_open_rows_is_held(day):
    assert "open rows" in failed_checks(TRACKER.export(200), finished(TRACKER.export(day)))
    assert "open rows" in failed_checks(created_lately(200), finished(created_lately(day)))


def test_an_export_without_open_rows_is_held_though_the_old_ones_have_ended():
    quick = Tracker.steady(3000, 300, median=2, sigma=0.4)
    assert "open rows" in failed_checks(quick.export(270), finished(quick.export(300)))


def test_open_rows_that_ended_are_not_lost():
    assert "open rows" not in failed_checks(TRACKER.export(300), TRACKER.export(2000))


@pytest.mark.parametrize(
    "broken",
    [created_lately(210, days=45), created_lately(210)[::2], created_lately(210)[:200], created_lately(299, days=20)],
)
def test_a_window_that_lost_rows_is_held(broken):
    assert "rows" in failed_checks(created_lately(200), broken)


@pytest.fixture
def exporting(store, tmp_path):
    """Saves an export and returns what happened: the first is added, with these options, and the others refreshed."""

    def run(table, **options):
        (tmp_path / "export.csv").write_text(csv(table))
        if "tickets" in store.names() and not options:
            return baserate.refresh("tickets")[0]
        return baserate.add("tickets", tmp_path / "export.csv", **SPAN, **options)

    return run


def test_a_young_log_that_lost_its_open_rows_is_held(exporting):
    exporting(TRACKER.export(38))
    assert exporting(finished(TRACKER.export(40))).status == "held"


def keys(store):
    return set(store.items("tickets").keys.to_pylist())


def test_history_keeps_what_left_the_export(exporting, store, cli):
    first = exporting(created_lately(90, days=30), keep_history=True)
    results = [exporting(created_lately(day, days=30)) for day in (110, 130)]
    assert [result.status for result in results] == ["published", "published"]
    assert keys(store) == set(created_lately(130, days=70).Key)
    items = store.items("tickets")
    last_seen = (items.started + items.observations.lower)[items.withdrawn] - (items.as_of - 130)
    assert set(np.round(last_seen / 10) * 10) == {90, 110}
    still_open = created_lately(130, days=30).query("Resolved == ''").Key
    assert {row["Key"] for row in cli("predict", "tickets", "--open", "--json").rows} == set(still_open)
    assert exporting(created_lately(130, days=30)).status == "unchanged"
    for version in (first.version, results[0].version):
        shutil.rmtree(f"{store.location}/tickets/{version}")
    assert "same version" in baserate.refresh(f"tickets@{results[1].version}")[0].detail


def test_a_held_or_rolled_back_export_adds_nothing_to_history(exporting, store, cli):
    exporting(created_lately(90), keep_history=True)
    alien = created_lately(100)[:50].assign(Key=lambda rows: "X" + rows.Key)
    assert exporting(finished(pd.concat([created_lately(100), alien]))).status == "held"
    assert exporting(pd.concat([created_lately(100), alien])).status == "published"
    cli("rollback", "tickets")
    assert baserate.refresh("tickets")[0].status == "kept"
    assert exporting(created_lately(120)).status == "published"
    assert keys(store) == set(TRACKER.export(120).Key)


def test_history_begins_with_the_version_before_it_was_asked_for(exporting, store):
    exporting(created_lately(90))
    assert exporting(created_lately(120), keep_history=True).n == len(TRACKER.export(120))


def test_history_gives_way_to_every_page_of_the_export(store, tmp_path):
    tracker = Tracker(TRACKER.starts, np.append(np.inf, TRACKER.totals[1:]))
    (tmp_path / "pages").mkdir()
    for day in (280, 290):
        for page, rows in enumerate((slice(20), slice(20, None))):
            (tmp_path / f"pages/{page}.csv").write_text(csv(tracker.export(day)[rows]))
        baserate.add("tickets", tmp_path / "pages", **SPAN, keep_history=True)
    assert store.items("tickets").withdrawn is None


def test_an_older_export_does_not_replace_history(exporting):
    exporting(created_lately(120), keep_history=True)
    assert exporting(created_lately(100)).status == "held"


@pytest.mark.parametrize(("export", "longest_limit"), [(resolved_lately, 200), (created_lately, 90)])
def test_finished_items_in_history_could_have_taken_as_long_as_the_window_allows(export, longest_limit):
    columns, earlier = Columns(**SPAN, keep_history=True), []
    for day in (90, 145, 200):
        documents = [Document("export", csv(finished(export(day))).encode()), *earlier]
        items = parse_table(documents, columns, Notation())
        earlier = [Document(HISTORY, items.history)]
    assert items.limits.max() == pytest.approx(longest_limit, abs=2)


def test_history_needs_a_key(exporting):
    with pytest.raises(baserate.priors.InputError, match="--key"):
        exporting(created_lately(90).drop(columns="Key"), keep_history=True)


def test_a_refresh_reports_a_decision_once_when_it_changes(exporting):
    exporting(TRACKER.export(200))
    assert exporting(TRACKER.export(201)).detail == ""
    doubled = [pd.concat([TRACKER.export(day - 5), TRACKER.export(day)]) for day in (202, 203)]
    assert "New: Rows with the same 'Key' are one item" in exporting(doubled[0]).detail
    assert exporting(doubled[1]).detail == ""
    assert "No longer so: Rows with the same 'Key'" in exporting(TRACKER.export(204)).detail


def test_each_files_own_time_holds_for_later_exports(cli, store, tmp_path):
    (tmp_path / "months").mkdir()
    for day in (30, 60, 90):
        (tmp_path / f"months/{day}.csv").write_text(csv(created_lately(day, days=30)))
        if day == 60:
            cli("add", "tickets", tmp_path / "months", "--start", "Created", "--end", "Resolved", "--as-of", "each")
    (result,) = baserate.refresh("tickets")
    assert (result.status, result.detail) == ("published", "")
    assert store.items("tickets").observations.lower.max() < 30


@pytest.mark.parametrize(
    ("exports", "options", "totals"),
    [
        (["id;days\na;1,5\nb;2,25\n", "days,id\n2.25,b\n4.5,c\n"], {"value": "days", "key": "id"}, [1.5, 2.25, 4.5]),
        (
            [
                "k,at,is\na,2026-01-01,new\nb,2026-01-02,new\na,2026-01-03,done\nc,2026-01-04,new\n",
                "k,at,is\nb,2026-01-07,done\nc,2026-01-10,done\n",
            ],
            {"key": "k", "start": "at", "event": "`is` == done"},
            [2, 5, 6],
        ),
        (
            [
                '[{"id": 1, "t": {"a": "2026-01-01", "z": "2026-01-03"}, "tags": []},'
                '{"id": 2, "t": {"a": "2026-01-02"}}]',
                '[{"id": 2, "t": {"a": "2026-01-02", "z": "2026-01-09"}, "tags": [{"name": "x"}]}]',
            ],
            {"start": "t.a", "end": "t.z"},
            [2, 7],
        ),
    ],
    ids=["amounts in two notations", "events", "nested records"],
)
def test_history_of_other_kinds_of_table(exports, options, totals):
    columns, earlier = Columns(**options, unit="days", keep_history=True), []
    for content in [*exports, exports[-1]]:
        items = parse_table([Document("export", content.encode()), *earlier], columns, Notation())
        earlier = [Document(HISTORY, items.history)]
    assert sorted(items.observations.upper) == totals
