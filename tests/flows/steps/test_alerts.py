"""Each alert reaches a webhook once."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

import baserate
from baserate.flows.forecasts.freshness import staleness
from baserate.flows.steps import alerting

from ...webhook import TOKEN
from ..conftest import Tracker


@pytest.fixture
def notified(refresh, webhook):
    return lambda *answers, status=0: refresh(*answers, options=("--notify", webhook.url), status=status)


@pytest.fixture
def tickets(store, tmp_path, webhook):
    """Refreshes from the tracker as it stood on a day."""
    export = tmp_path / "export.csv"
    store.catalog_path.write_text(f"[tickets]\naddress = '{export}'\nstart = 'Created'\nend = 'Resolved'\n")

    def run(day, slows_at=1000, prefix=""):
        rows = Tracker(0, slows_at=slows_at).export(day)
        rows.assign(Key=prefix + rows.Key).to_csv(export, index=False)
        return baserate.refresh("tickets", notify=webhook.url, accept=True)[0]

    return run


def test_failing_holding_and_recovering_are_each_told_once(notified, webhook, minutes):
    notified(minutes())
    for answer in (404, 404, minutes(20), minutes(21)):
        notified(answer, status=1)
    for _ in range(2):
        notified(minutes())
    assert webhook.titles == ["jobs has failed", "jobs is held", "jobs has recovered"]
    assert "404" in webhook.messages[0]["message"]
    assert "rows went from 200 to 20" in webhook.messages[1]["message"]


def test_a_refresh_by_hand_takes_no_alert_away(notified, refresh, webhook):
    refresh(404, status=1)
    notified(404, status=1)
    assert webhook.titles == ["jobs has failed"]


def test_what_could_not_be_sent_is_sent_later_and_in_order(notified, webhook, minutes, store):
    webhook.status = 500
    notified(404, status=1)
    row = notified(minutes())
    assert (row["status"], row["detail"]) == (
        "published",
        "Alerts that could not be sent: 2. The next refresh tries again.",
    )
    webhook.status = 200
    assert [notified()["detail"] for _ in range(2)] == ["", ""]
    assert webhook.titles == ["jobs has failed", "jobs has recovered"]
    assert not [path for path in store.catalog_path.parent.rglob("*.json") if TOKEN.encode() in path.read_bytes()]


def test_each_item_is_reported_overdue_once(tickets, webhook, store):
    overdue = set()
    for day in (200, 200, 203, 206, 209):
        forecasts = store.forecasts("tickets", tickets(day).version).to_pandas()
        overdue |= set(forecasts.key[forecasts.overdue])
    named = re.findall(r"T-\d+", " ".join(message["message"] for message in webhook.messages))
    assert len(overdue) > 10
    assert sorted(named) == sorted(overdue)
    assert set(webhook.titles) == {"tickets has overdue items"}


def test_an_items_text_mentions_nobody_and_hides_no_link(tickets, webhook):
    tickets(200, prefix="@everyone <!channel> [a](https://example.org) \x1b")
    (text,) = (message["message"] for message in webhook.messages)
    assert "@everyone <!channel> [a](https://example.org) \\x1b" in text.replace("\u200b", "")
    assert not re.search(r"@everyone|<!|\]\(", text)


def test_a_source_that_goes_quiet_is_stale_until_it_moves(tickets, webhook, monkeypatch):
    tickets(200)
    with monkeypatch.context() as later:
        later.setattr(alerting, "staleness", partial(staleness, now=datetime.now(UTC) + timedelta(days=40)))
        tickets(200)
        tickets(200)
    tickets(201)
    assert [title for title in webhook.titles if "overdue" not in title] == [
        "tickets is stale",
        "tickets has recovered",
    ]


def test_ranges_that_stop_covering_are_told_once(tickets, webhook):
    for day in range(200, 330, 10):
        tickets(day, slows_at=230)
    assert webhook.titles.count("tickets has ranges that no longer cover") == 1


def test_a_webhooks_query_reaches_it(refresh, webhook):
    refresh(404, options=("--notify", f"{webhook.url}?sig=a%2Fb&format=1"), status=1)
    assert webhook.messages[0]["path"] == f"/{TOKEN}?sig=a%2Fb&format=1"


def test_an_address_of_apprises_own_may_come_from_the_environment(refresh, webhook, monkeypatch):
    monkeypatch.setenv("BASERATE_NOTIFY", webhook.url.replace("http", "json"))
    refresh(404, status=1)
    assert [message["path"] for message in webhook.messages] == [f"/{TOKEN}"]


def test_an_unknown_address_is_refused_without_being_shown(cli, store):
    error = cli("refresh", "--direct", "--offline", "--notify", f"slak://{TOKEN}", status=2).stderr
    assert "--notify" in error
    assert TOKEN not in error


def test_removing_a_prior_removes_what_was_told_of_it(notified, cli, store):
    notified(404, status=1)
    cli("remove", "jobs")
    assert store.files.children("jobs") == []
