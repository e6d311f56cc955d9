"""GitHub's issues, and the runs of GitHub Actions."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import median
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from baserate.priors.errors import InputError
from baserate.sources.connectors.service import Item, Row, Service, Session, Since, is_open, iso_time, seconds_of
from baserate.sources.fetching.paging import needed_page, pages_from
from baserate.sources.source import SourceError, UnavailableError
from baserate.sources.values.units import DAY

_SITE = r"(?i)^https?://(?P<login>[^/]*@)?(www\.)?github\.com/"
_REPOSITORY = re.compile(
    r"(?:(?P<api>.*?)/repos)?/(?P<name>[^/]+/[^/]+?)(?:\.git)?"
    r"(?:/issues|/actions(?P<workflow>/workflows/[^/]+)?(?:/runs)?)?/?"
)
_OWN_PARAMETERS = {"state", "status", "page", "per_page", "sort", "direction", "q", "query"}
_PAGE_SIZE = 100
_CLOSING_LABEL = re.compile(
    r"duplicate|invalid|won.?t.?fix|stale|fixed|released|resolved|resolution|closed|locked|outdated|not.planned", re.I
)

_MOST_RUNS_OF_A_SEARCH = 1_000
_LONGEST_RUN = 35 * DAY
"""GitHub cancels a run at this age."""
_MOST_JOB_REQUESTS = 500
_ENOUGH_CONFIRMED = 10


def _list_url(session: Session, kind: str, **parameters: Any) -> str:
    """The address of a list, with the filters of the user's address. `kind` is issues, or a path below actions."""
    parts = urlsplit(session.url)
    found = _REPOSITORY.fullmatch(parts.path)
    if not found:
        raise InputError(f"{session.address} names no repository. Give one like https://github.com/OWNER/NAME/issues.")
    given = dict(parse_qsl(parts.query))
    if re.sub(r"(is|state):(issue|open|closed)|sort:\S+", "", given.get("q", given.get("query", ""))).strip():
        raise InputError(
            f"{session.address} holds a search, which GitHub's lists do not take. Use --where, or one of their own "
            "filters, like ?labels=bug or ?branch=main."
        )
    query = {name: value for name, value in given.items() if name not in _OWN_PARAMETERS} | parameters
    root = f"{'/api/v3' if found['api'] is None else found['api']}/repos/{found['name']}"
    path = f"{root}/actions{found['workflow'] or ''}/runs" if kind == "runs" else f"{root}/{kind}"
    return parts._replace(path=path, query=urlencode(query | {"per_page": _PAGE_SIZE}), fragment="").geturl()


def _read_issues(session: Session, since: Since | None) -> list[Row]:
    def listed(**parameters: str) -> list[Row]:
        # Oldest first, so that a new issue shifts no page.
        return session.listed(_list_url(session, "issues", sort="created", direction="asc", **parameters))

    if not since:
        return listed(state="all")
    return session.read_twice_if_unseen(lambda: [*listed(state="open"), *listed(state="all", since=since.time)])


def _judge_issue(issue: Item) -> Row:
    if issue.get("pull_request") is not None:
        return {"left_out": "a pull request"}
    names = [label["name"] if isinstance(label, dict) else label for label in issue.get("labels") or ()]
    # A label that is given on closing would tell a feature how the item ends.
    row: Row = {"labels": [name for name in names if not _CLOSING_LABEL.search(name)]}
    if issue["state"] == "closed":
        row |= {
            "ended_at": issue["closed_at"] or issue["updated_at"],
            "outcome": issue.get("state_reason") or "completed",
        }
    return row


def _read_runs(session: Session, since: Since | None) -> list[Row]:
    if not since:
        rows = _search_runs(session, {})
    else:
        statuses = {"in_progress", *(row["status"] for row in session.known.values() if is_open(row))}
        rows = [row for status in sorted(statuses) for row in _search_runs(session, {"status": status})]
        rows += _search_runs(session, {"created": f">={since.time}"})
        for first, last in _windows(session.unseen(rows), session.known):
            rows += _search_runs(session, {"created": f"{first}..{last}"})
    fresh = {row["id"]: row for row in rows}
    earlier = [row for id, row in session.known.items() if id not in fresh and not is_open(row)]
    rows = [*earlier, *_with_true_ends(session, list(fresh.values()))]
    _name_workflows([row for row in rows if row.get("workflow_file")])
    return rows


def _name_workflows(rows: Sequence[Row]) -> None:
    """A workflow with `run-name` gives each run a name of its own, and then goes by its file's."""
    runs_of_file = defaultdict(list)
    for row in rows:
        runs_of_file[_workflow(row)].append(row)
    for file, runs in runs_of_file.items():
        ((name, count),) = Counter(run["name"] for run in runs).most_common(1)
        for run in runs:
            run["workflow"] = name if 2 * count > len(runs) else file.rpartition("/")[2]


def _search_runs(session: Session, filters: Mapping[str, str]) -> list[Row]:
    """A search ends in silence at 1,000 runs, the newest. The rest are asked for by their dates."""
    rows: dict[str, Row] = {}
    while True:
        url = _list_url(session, "runs", **filters)
        first = session.ask(url)
        total = needed_page(first).total or 0
        if total < _MOST_RUNS_OF_A_SEARCH:
            return [*rows.values(), *session.listed(url, first)]
        found: dict[str, Row] = {}
        for page in pages_from(first, session.ask):
            if (page.total or 0) < total:  # Runs were deleted, so others have slipped back onto an earlier page.
                break
            found |= {row["id"]: row for row in map(session.row_of, page.rows)}
        is_stuck = found.keys() <= rows.keys()
        rows |= found
        if len(found) >= total and len(found) != _MOST_RUNS_OF_A_SEARCH:
            return list(rows.values())
        if is_stuck:
            raise SourceError(f"{session.address} lists only {len(rows):,} of its runs. Narrow it to one workflow.")
        filters = {**filters, "created": _before(min(row["created_at"] for row in found.values()), url)}


def _before(last: str, url: str) -> str:
    """The search's range of dates, cut off after `last`."""
    created = dict(parse_qsl(urlsplit(url).query)).get("created", "")
    first = re.match(r">=?(.+)|(\d.*)\.\.", created)
    return f"{first[1] or first[2]}..{last}" if first else f"<={last}"


def _windows(wanted: Sequence[Row], known: Mapping[str, Row]) -> list[list[str]]:
    """The first and last times of the fewest ranges that hold these runs, each on about one page."""
    times = sorted(row["created_at"] for row in known.values())
    place = {time: number for number, time in enumerate(times)}
    windows: list[list[str]] = []
    for time in sorted(row["created_at"] for row in wanted):
        if windows and place[time] - place[windows[-1][0]] < _PAGE_SIZE:
            windows[-1][1] = time
        else:
            windows.append([time, time])
    return windows


def _judge_run(run: Item) -> Row:
    row = {"created_at": run["created_at"], "run_started_at": run.get("run_started_at") or run["created_at"]}
    if run["status"] != "completed":
        return row
    if run["conclusion"] in ("skipped", "action_required"):
        return row | {"left_out": "a run that never ran"}
    return row | {"ended_at": run["updated_at"], "outcome": run["conclusion"]}


def _with_true_ends(session: Session, rows: list[Row]) -> list[Row]:
    """A run has no end time. Its last update is its end unless it was touched later, as when its logs expired.

    The jobs do have ends, but cost a request for each run. So they are asked for where a run seems long for its
    workflow, longest first, until ten in a row agree with the update; or one, among runs that have only just ended.
    """
    ended = [row for row in rows if row.get("ended_at")]
    lengths = defaultdict(list)
    for row in (*session.known.values(), *ended):
        if row.get("ended_at") and _length(row) < DAY / 4:
            lengths[_workflow(row)].append(_length(row))
    usual = {workflow: median(seconds) for workflow, seconds in lengths.items()}
    doubtful = []
    for row in ended:
        before = session.known.get(row["id"], {})
        if before and not is_open(before) and before["run_started_at"] == row["run_started_at"]:
            row.update(before)
        elif _length(row) > 2 * usual.get(_workflow(row), 0) + 300:
            doubtful.append(row)
    impossible = [row for row in doubtful if _length(row) > _LONGEST_RUN]
    possible = [row for row in doubtful if _length(row) <= _LONGEST_RUN]
    for number, row in enumerate(sorted(impossible, key=lambda row: row["created_at"], reverse=True)):
        if number < _MOST_JOB_REQUESTS and (end := _end_of_jobs(session, row)):
            row["ended_at"] = end
        else:
            row["left_out"] = "an old run whose end is no longer listed"
    confirmed = 0
    for row in sorted(possible, key=_length, reverse=True):
        update, row["ended_at"] = row["ended_at"], _end_of_jobs(session, row) or row["ended_at"]
        confirmed = confirmed + 1 if seconds_of(update) - seconds_of(row["ended_at"]) < 120 else 0
        if confirmed == (1 if session.known else _ENOUGH_CONFIRMED):
            break
    return rows


def _workflow(run: Row) -> str:
    return (run["workflow_file"] or run["workflow"] or "").partition("@")[0]


def _length(run: Row) -> float:
    return seconds_of(run["ended_at"]) - seconds_of(run["run_started_at"])


def _end_of_jobs(session: Session, run: Row) -> str:
    with suppress(UnavailableError):
        url = _list_url(session, f"actions/runs/{run['id']}/jobs").partition("?")[0]
        pages = pages_from(session.ask(f"{url}?per_page={_PAGE_SIZE}"), session.ask)
        ends = [seconds_of(job["completed_at"]) for page in pages for job in page.rows if job.get("completed_at")]
        if ends and max(ends) >= seconds_of(run["run_started_at"]):
            return iso_time(max(ends))
    return ""


def _api_address(address: str) -> str:
    return re.sub(_SITE, r"https://\g<login>api.github.com/repos/", address.strip())


def _usual_token(address: str) -> str:
    names = ("GH_TOKEN", "GITHUB_TOKEN") if address.startswith("https://api.github.com/") else ()
    return next(filter(os.environ.get, names), "")


ISSUES = Service(
    "github-issues",
    _read_issues,
    columns={name: name for name in ("number", "title", "created_at", "state", "type", "milestone", "assignee")}
    | {"author": "user", "author_association": "author_association"},
    judge=_judge_issue,
    defaults={"key": "number", "start": "created_at", "features": ["labels", "type", "author_association"]},
    chosen_by=_SITE + r"[^/]+/[^/]+/issues/?([?#]|$)",
    api_address=_api_address,
    usual_token=_usual_token,
)
RUNS = Service(
    "github-runs",
    _read_runs,
    columns={"workflow": "name", "workflow_file": "path", "title": "display_title", "branch": "head_branch"}
    | {name: name for name in ("name", "event", "actor", "run_attempt", "status")},
    judge=_judge_run,
    defaults={"key": "id", "start": "run_started_at", "by": "workflow", "features": ["event", "branch"]},
    chosen_by=_SITE + r"[^/]+/[^/]+/actions(/workflows/[^/?#]+)?/?([?#]|$)",
    api_address=_api_address,
    usual_token=_usual_token,
)
