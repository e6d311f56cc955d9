import gzip
import json
import time
import tomllib
from email.utils import formatdate

import numpy as np
import pytest

import baserate
from baserate.flows.forecasts.freshness import staleness
from baserate.priors import InputError
from baserate.sources.catalog import source_from_settings
from baserate.sources.connectors.github import ISSUES
from baserate.sources.connectors.prefect_runs import PREFECT
from baserate.sources.fetching import fetch, http_client
from baserate.sources.source import SourceError
from baserate.store import Store

from .mocks import HOUR, MOCKS, TOKEN, GitHubIssues, GitHubRuns, Item, JiraCloud, JiraServer, Prefect, make_items

every_service = pytest.mark.parametrize("kind", MOCKS)


@pytest.fixture
def start(web, monkeypatch):
    """Starts a mock with so many items, and gives it the `options` of `add` and a `source`."""

    def run(kind, count=250, still_open=20, **options):
        mock = kind(web, make_items(count, still_open))
        monkeypatch.setenv("SERVICE_TOKEN", kind.secret)
        mock.options = {"service": kind.service, "token_env": "SERVICE_TOKEN", "unit": "seconds", **options}
        mock.source = source_from_settings("work", {"address": mock.address, **mock.options})
        return mock

    return run


def assert_same(items, mock):
    """Each of the mock's items once, with its own length; an open one's runs to the time of the query."""
    assert items.as_of == pytest.approx(time.time(), abs=30)
    data, keys = items.observations, items.keys.to_pylist()
    assert sorted(keys) == sorted(map(mock.key, mock.items))
    truth = {mock.key(item): item for item in mock.items}
    assert data.censored.tolist() == [not truth[key].end for key in keys]
    assert np.allclose(data.lower, [(truth[key].end or items.as_of) - truth[key].start for key in keys], atol=1, rtol=0)


@every_service
def test_a_second_fetch_gives_every_item_for_a_tenth_of_the_requests(start, web, kind):
    mock = start(kind, 10_000, 300)
    first = fetch(mock.source)
    before = len(web.requests)
    for item in mock.items[-300::20]:
        item.finish()
    mock.items += [Item(10_001 + n, int(time.time()) - 60, None, updated=int(time.time()) - 60) for n in range(5)]
    assert_same(mock.source.parse(fetch(mock.source, previous=first)), mock)
    assert len(web.requests) - before <= before / 10


@pytest.mark.parametrize("kind", [GitHubIssues, GitHubRuns, JiraCloud])
def test_a_service_needs_no_columns_and_its_snapshot_stands_alone(start, web, cli, tmp_path, kind):
    mock = start(kind, 150)
    store = ("--store", tmp_path)
    added = cli("add", "work", mock.address, "--service", kind.service, "--token-env", "SERVICE_TOKEN", *store)
    assert "150 items, 20 still running" in added.stdout
    assert "the time of the query" in added.stderr
    mock.items[-1].finish()
    (second,) = baserate.refresh("work", store=tmp_path)
    assert (second.status, second.n) == ("published", 150)

    web.api = lambda *_: web.answer(status=500)
    assert baserate.refresh("work", store=tmp_path, offline=True)[0].status == "unchanged"
    assert baserate.refresh(f"work@{second.version}", store=tmp_path)[0].version == second.version
    open_keys = {
        str(row[mock.source.settings["key"]]) for row in cli("predict", "work", "--open", "--json", *store).rows
    }
    assert open_keys == {mock.key(item) for item in mock.items if not item.end}
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@every_service
def test_a_cancellation_is_an_outcome_of_its_own(start, kind):
    mock = start(kind)
    outcomes = mock.source.parse(fetch(mock.source)).outcomes
    assert len(outcomes.names) == 2
    assert (outcomes.codes == outcomes.names.index(kind.cancelled)).sum() == 23


@every_service
def test_a_failure_on_page_7_or_an_expired_token_fails_the_fetch(start, web, monkeypatch, kind):
    mock = start(kind, 1500)
    first = fetch(mock.source)
    web.requests.clear()
    mock.before = lambda n: n >= 7 and web.json({"message": "Server Error"}, 502)
    with pytest.raises(SourceError, match=r"502.*Server Error"):
        fetch(mock.source)
    mock.before = lambda _: None
    monkeypatch.setenv("SERVICE_TOKEN", kind.secret + "-expired")
    with pytest.raises(SourceError, match=r"(Bad credentials|refused the login).*Check the token"):
        fetch(mock.source, previous=first)


@every_service
def test_an_item_that_moves_between_pages_is_read_once_and_hides_none(start, kind):
    mock = start(kind, 500)
    mock.before = lambda n: n == 2 + (kind is JiraCloud) and mock.items.append(mock.items.pop(5)) and None
    assert_same(mock.source.parse(fetch(mock.source)), mock)


@pytest.mark.parametrize("kind", [GitHubRuns, Prefect])
@pytest.mark.parametrize("count", [1, 250])
def test_runs_that_are_deleted_during_a_fetch_hide_no_other(start, kind, count):
    mock = start(kind, 1300)
    everything = set(map(mock.key, mock.items))

    def delete(request):
        if request == 4:
            del mock.items[-count:]

    mock.before = delete
    assert set(mock.source.parse(fetch(mock.source)).keys.to_pylist()) == everything


@every_service
def test_a_deleted_open_item_leaves_and_a_forgotten_finished_one_stays(start, kind):
    mock = start(kind)
    first, forgotten = fetch(mock.source), mock.items.pop(0)
    del mock.items[-1]
    second = fetch(mock.source, previous=first)
    mock.items.append(forgotten)
    assert_same(mock.source.parse(second), mock)


def test_a_held_or_rolled_back_version_loses_nothing(start, cli, tmp_path, monkeypatch):
    mock = start(GitHubIssues, 150, 40)
    baserate.add("work", mock.address, store=tmp_path, **mock.options)
    for item in mock.items[-40:-35]:
        item.finish()
    real, mock.items = mock.items, []
    monkeypatch.setattr("baserate.sources.connectors.services._OVERLAP_SECONDS", 0)
    for item in real[-40:-35]:
        item.updated = int(time.time())
    time.sleep(1.1)
    assert baserate.refresh("work", store=tmp_path)[0].status == "held"
    mock.items = real
    assert baserate.refresh("work", store=tmp_path)[0].status == "published"
    cli("rollback", "work", "--store", tmp_path)
    baserate.refresh("work", store=tmp_path, accept=True)
    assert_same(Store(tmp_path).items("work"), mock)


@pytest.mark.parametrize(("days", "expected"), [(0, ""), (3, "no item has started or ended for 3 days")])
def test_a_service_that_nobody_uses_goes_stale_although_each_query_is_new(start, tmp_path, days, expected):
    mock = start(GitHubIssues, 40, 2, features="none", half_life="none")
    for item in mock.items:  # Now one begins about every six hours.
        earlier = (24 * days + 6 * (40 - item.number)) * HOUR
        item.start, item.end = item.start - earlier, item.end and item.end - earlier
    baserate.add("work", mock.address, store=tmp_path, **mock.options)
    assert staleness(Store(tmp_path), "work") == expected


def test_limits_are_waited_out_for_a_quarter_of_an_hour(start, web, monkeypatch):
    waits = []
    monkeypatch.setattr(http_client.time, "sleep", waits.append)
    mock = start(GitHubIssues)

    def spent(seconds):
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time() + seconds)}
        return web.json({"message": "API rate limit exceeded"}, 403, headers)

    secondary = web.json({"message": "You have exceeded a secondary rate limit"}, 403)
    mock.before = {2: spent(600), 3: secondary, 4: web.json({}, 429, {"Retry-After": 120})}.get
    assert_same(mock.source.parse(fetch(mock.source)), mock)
    assert waits == pytest.approx([600, 60, 120], abs=2)
    waits.clear()
    mock.before = lambda _: spent(1000)
    with pytest.raises(SourceError, match=r"rate limit exceeded.*Try again after"):
        fetch(mock.source)
    assert not waits
    mock.before = lambda _: spent(400)
    with pytest.raises(SourceError, match="Try again after"):
        fetch(mock.source)
    assert sum(waits) <= 900


def test_the_services_clock_counts_where_this_machines_is_wrong(start, monkeypatch):
    mock = start(GitHubIssues)
    monkeypatch.setattr("http.server.BaseHTTPRequestHandler.date_time_string", lambda _: formatdate(time.time() + HOUR))
    assert mock.source.parse(fetch(mock.source)).as_of == pytest.approx(time.time() + HOUR, abs=30)


def test_pull_requests_bodies_and_closing_labels_are_not_kept(start):
    mock = start(GitHubIssues)
    documents = fetch(mock.source)
    assert mock.source.parse(documents).dropped == {"a pull request": 4}
    kept = gzip.decompress(documents[0].content)
    assert b"bug" in kept and b"wontfix" not in kept and b"not kept" not in kept


@pytest.mark.parametrize("most_counted", [1000, 10**6])
def test_a_search_of_runs_goes_on_past_its_cap(start, most_counted):
    mock = start(GitHubRuns, 2500)
    mock.most_counted = most_counted
    source = source_from_settings("work", {"address": mock.address + "?branch=main", **mock.options})
    assert_same(source.parse(fetch(source)), mock)


def test_a_run_that_was_touched_later_ends_with_its_jobs(start, web):
    mock = start(GitHubRuns)
    for item in mock.items[:30]:
        item.updated += 400 * 24 * HOUR if item.number % 2 else 5 * HOUR
    first = fetch(mock.source)
    assert_same(mock.source.parse(first), mock)
    assert sum("/jobs" in path for path, *_ in web.requests) == 30


def test_the_users_options_replace_the_services_and_may_name_any_field(start):
    mock = start(JiraServer, by="fields.customfield_10016", features="none", where="priority == High")
    items = mock.source.parse(fetch(mock.source))
    assert (sorted(items.groups.names), items.observations.n) == (["team 0", "team 1", "team 2"], 125)
    assert not items.features
    with pytest.raises(InputError, match=r"fields\.customfeld"):
        baserate.build(mock.address, **mock.options | {"by": "fields.customfeld"})


@pytest.mark.parametrize(
    ("path", "jql"),
    [
        ("", "(project is not EMPTY)"),
        ("/browse/APP", '(project = "APP")'),
        ("/issues/?filter=10", "(filter = 10)"),
        ("/issues/?jql=summary ~ 'order by' OR type = Bug order by rank", "(summary ~ 'order by' OR type = Bug)"),
    ],
)
def test_a_jira_address_chooses_the_issues(start, path, jql):
    mock = start(JiraServer, 30)
    fetch(source_from_settings("work", {"address": mock.address + path, **mock.options}))
    assert mock.jql == f"{jql} ORDER BY created ASC, key ASC"


@pytest.mark.parametrize(
    ("address", "service", "asked"),
    [
        ("https://github.com/ann/app/issues", "github-issues", "https://api.github.com/repos/ann/app/issues"),
        ("https://www.github.com/ann/app/actions/", "github-runs", "https://api.github.com/repos/ann/app/actions/"),
        ("https://github.com/ann/app/actions/workflows/ci.yml", "github-runs", None),
        ("https://acme.atlassian.net", "jira", "https://acme.atlassian.net"),
        ("https://acme.atlassian.net/jira/software/c/projects/APP/boards/1", "jira", None),
        ("https://jira.example.org/", "jira", None),
        ("https://jira.example.org/export.csv", "", None),
        ("https://acme.atlassian.net/rest/api/3/search/jql?jql=project=APP", "", None),
        ("https://github.com/ann/app/raw/main/issues", "", None),
        ("https://github.com.example.org/ann/app/issues", "", None),
    ],
)
def test_an_address_may_choose_the_service(address, service, asked):
    source = source_from_settings("work", {"address": address})
    assert source.service == service
    assert not asked or source.addresses == (asked,)


def test_githubs_own_variable_is_used_for_github_alone(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    hosts = ("api.github.com", "api.github.com.example.org")
    assert [ISSUES.usual_token(f"https://{host}/repos/ann/app") for host in hosts] == ["GH_TOKEN", ""]


def test_prefects_own_key_is_used_for_its_own_server_alone(monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", "http://127.0.0.1:1/api")
    monkeypatch.setenv("PREFECT_API_KEY", TOKEN)
    assert [PREFECT.usual_token(f"http://127.0.0.1:{port}") for port in (1, 2)] == ["PREFECT_API_KEY", ""]


def test_a_repositorys_page_on_an_enterprise_server_leads_to_its_api(web):
    with pytest.raises(SourceError, match="404"):
        baserate.build(f"{web.url}/ann/app/issues", service="github-issues")
    assert web.requests[-1][0].startswith("/api/v3/repos/ann/app/issues")


def test_the_catalogue_shows_what_the_service_chose(start, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "meant-for-github-alone")
    mock = start(GitHubIssues, 40)
    with pytest.raises(SourceError, match="Bad credentials"):
        baserate.build(mock.address, service="github-issues")
    assert "Authorization" not in mock.web.requests[-1][1]
    baserate.add("work", mock.address, store=tmp_path, **mock.options)
    entry = tomllib.loads((tmp_path / "catalog.toml").read_text())["work"]
    assert (entry["key"], entry["start"], entry["end"]) == ("number", "created_at", "ended_at")


@pytest.mark.parametrize(
    ("path", "options", "words"),
    [
        ("/repos/ann/app/issues", {"service": "github"}, "Choose from: github-issues"),
        ("/ann", {}, "names no repository"),
        ("/repos/ann/app/issues?q=label:bug", {}, "holds a search"),
        ("/repos/ann/app/issues", {"query": "SELECT 1"}, "do not go together"),
    ],
)
def test_a_mistake_is_explained(start, web, path, options, words):
    with pytest.raises(InputError, match=words):
        baserate.build(web.url + path, **start(GitHubIssues, 9).options | options)


@pytest.mark.parametrize("body", [b"<html>Log in</html>", json.dumps([{"id": 1}]).encode(), b"[1, 2]"])
@every_service
def test_an_answer_of_another_kind_is_explained(start, web, kind, body):
    mock = start(kind, 9)
    mock.before = lambda _: web.answer(body)
    with pytest.raises(SourceError, match="Check the address"):
        fetch(mock.source)


def test_runs_with_names_of_their_own_are_grouped_by_their_workflow(start):
    mock = start(GitHubRuns, 40, 4)
    plain = mock.run

    def run(item):
        name, file = ("CI", "ci") if item.number % 2 else (f"Deploy build {item.number}", "deploy")
        return plain(item) | {"name": name, "path": f".github/workflows/{file}.yml@main"}

    mock.run = run
    first = fetch(mock.source)
    mock.items[-1].finish()
    for documents in (first, fetch(mock.source, previous=first)):
        assert sorted(mock.source.parse(documents).groups.names) == ["CI", "deploy.yml"]
