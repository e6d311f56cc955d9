"""Services that answer as their documents say, over one simple list of items."""

import json
import random
import re
import time
from base64 import b64encode
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlencode

TOKEN = "token-of-the-tests"
HOUR = 3600


@dataclass
class Item:
    number: int
    start: int
    end: int | None
    outcome: int = 0
    """0 is the usual way of ending, and 1 is a cancellation."""
    updated: int = 0

    def finish(self):
        self.end = self.updated = int(time.time()) - 1


def make_items(count, still_open):
    """One every ten minutes up to two hours ago, each lasting less than one. The latest are open."""
    chance, now = random.Random(0), int(time.time())
    items = []
    for number in range(1, count + 1):
        start = now - 2 * HOUR - 600 * (count - number)
        end = None if number > count - still_open else start + chance.randrange(1200, 2400)
        items.append(Item(number, start, end, int(number % 10 == 0), end or start))
    return items


def iso(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


class Mock:
    """`before(n)` runs ahead of the nth request, and may answer in its place."""

    secret, authorization = TOKEN, f"Bearer {TOKEN}"

    def __init__(self, web, items):
        self.web, self.items, self.before = web, items, lambda _: None
        self.address = web.url + self.path
        web.api = self

    def __call__(self, path, query, headers):
        if answer := self.before(len(self.web.requests) + 1):
            return answer
        return self.answer(path, query) if headers["Authorization"] == self.authorization else self.refusal()

    def refusal(self):
        return self.web.json({"message": "Bad credentials"}, 401)

    def key(self, item):
        return str(item.number)


class GitHub(Mock):
    def page(self, found, query, shape, wrap=lambda rows: rows):
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        target = f"{self.web.url}/repositories/7/{self.list}?{urlencode(query | {'page': number + 1})}"
        headers = {"Link": f'<{target}>; rel="next"'} if number * size < len(found) else {}
        return self.web.json(wrap(list(map(shape, found[(number - 1) * size : number * size]))), headers=headers)


class GitHubIssues(GitHub):
    service, path, list, cancelled = "github-issues", "/repos/ann/app/issues", "issues", "not_planned"

    def answer(self, path, query):
        state, since = query.get("state", "open"), seconds(query["since"]) if "since" in query else 0
        found = [i for i in self.items if state in ("all", "closed" if i.end else "open") and i.updated >= since]
        pulls = [Item(-i.number, i.start, i.start + 1) for i in found if i.number % 50 == 0 and not since and i.end]
        found = found + pulls
        return self.page(found if query.get("direction") == "asc" else found[::-1], query, self.issue)

    def issue(self, item):
        return {
            "id": 10**6 + item.number,
            "number": item.number,
            "title": "It breaks",
            "body": "Words that are not kept.",
            "state": "closed" if item.end else "open",
            "state_reason": item.end and ("completed", "not_planned")[item.outcome],
            "created_at": iso(item.start),
            "closed_at": iso(item.end),
            "updated_at": iso(item.updated),
            "labels": [
                {"name": name} for name in ["bug"][: item.number % 2] + ["wontfix"][: bool(item.end) * item.outcome]
            ],
            "user": {"login": "ann"},
            "author_association": "NONE",
            "reactions": {"total_count": item.number % 3},
        } | ({"pull_request": {"merged_at": None}} if item.number < 0 else {})


class GitHubRuns(GitHub):
    service, path, list, cancelled = "github-runs", "/repos/ann/app/actions", "actions/runs", "cancelled"
    most_counted = 10**6

    def answer(self, path, query):
        if job := re.search(r"runs/(\d+)/jobs", path):
            (item,) = (item for item in self.items if item.number == int(job[1]))
            jobs = [{"id": 1, "completed_at": iso(item.start + 5)}, {"id": 2, "completed_at": iso(item.end)}]
            return self.web.json({"total_count": 2, "jobs": jobs})
        created = re.sub(
            r"^>=(.*)", r"\1..2999-01-01", re.sub("^<=", "1971-01-01..", query.get("created", "<=2999-01-01"))
        )
        first, last = map(seconds, created.split(".."))
        status = query.get("status")
        found = [i for i in self.items[::-1] if first <= i.start <= last and status in (None, self.status(i))]
        listed = found[:1000] if query.keys() & {"created", "status", "branch"} else found
        count = min(len(found), self.most_counted)
        return self.page(listed, query, self.run, lambda runs: {"total_count": count, "workflow_runs": runs})

    def status(self, item):
        return "completed" if item.end else "in_progress"

    def run(self, item):
        return {
            "id": item.number,
            "name": "CI",
            "event": "push",
            "head_branch": "main",
            "status": self.status(item),
            "conclusion": item.end and ("success", "cancelled")[item.outcome],
            "created_at": iso(item.start),
            "run_started_at": iso(item.start),
            "updated_at": iso(item.updated),
        }


class JiraServer(Mock):
    service, path, cancelled = "jira", "/tracker", "Won't Do"

    def key(self, item):
        return f"APP-{item.number}"

    def answer(self, path, query):
        if path != "/tracker/rest/api/2/search":
            return self.web.answer(status=404)
        found, start, size = self.search(query), int(query.get("startAt", 0)), min(int(query["maxResults"]), 150)
        issues = [self.issue(item, query) for item in found[start : start + size]]
        return self.web.json({"startAt": start, "maxResults": size, "total": len(found), "issues": issues})

    def search(self, query):
        self.jql = query["jql"]
        recent = re.search(r'updated >= "-(\d+)m" OR statusCategory != Done', query["jql"])
        return [i for i in self.items if not recent or not i.end or i.updated >= time.time() - 60 * int(recent[1])]

    def issue(self, item, query):
        def local(moment):
            return moment and iso(moment + 2 * HOUR).replace("Z", ".000+0200")

        fields = {
            "created": local(item.start),
            "updated": local(item.updated),
            # Some workflows close an issue without resolving it.
            "resolutiondate": local(item.end) if item.number % 7 else None,
            "resolution": item.end and {"name": ("Done", "Won't Do")[item.outcome]},
            "status": {
                "name": "Closed" if item.end else "Open",
                "statusCategory": {"key": "done" if item.end else "new"},
            },
            "issuetype": {"name": "Bug"},
            "priority": {"name": ("Low", "High")[item.number % 2]},
            "project": {"key": "APP"},
            "components": [],
            "customfield_10016": {"value": f"team {item.number % 3}"},
        }
        asked = {name: value for name, value in fields.items() if name in query.get("fields", "").split(",")}
        return {"id": str(item.number), "key": self.key(item), "fields": asked}


class JiraCloud(JiraServer):
    path, secret = "", f"ann@example.org:{TOKEN}"
    authorization = f"Basic {b64encode(secret.encode()).decode()}"

    def refusal(self):
        return self.web.json({"issues": [], "isLast": True}, headers={"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"})

    def answer(self, path, query):
        if path != "/rest/api/3/search/jql":
            return self.web.json({"errorMessages": ["The requested API has been removed."]}, 410)
        found, start = self.search(query), int(query.get("nextPageToken", "at0")[2:])
        more = {"nextPageToken": f"at{start + 100}"} if start + 100 < len(found) else {}
        issues = [self.issue(item, query) for item in found[start : start + 100]]
        return self.web.json({"issues": issues, "isLast": not more} | more)


class Prefect(Mock):
    service, path, cancelled = "prefect", "/api", "cancelled"

    def answer(self, path, query):
        body = {key: json.loads(value) for key, value in query.items()}
        if path == "/api/flows/filter":
            return self.web.json([{"id": "f", "name": "load"}])
        end, ids = (body["flow_runs"].get(name, {}) for name in ("end_time", "id"))
        after = seconds(end["after_"]) if "after_" in end else None
        found = [
            item
            for item in self.items[::-1]
            if not (end.get("is_null_") and item.end)
            and (after is None or (item.end or 0) >= after)
            and (not ids or str(item.number) in ids["any_"])
        ]
        if body["sort"] == "ID_DESC":
            found.sort(key=lambda item: -item.number)
        return self.web.json(list(map(self.run, found[body["offset"] :][: body["limit"]])))

    def run(self, item):
        return {
            "id": str(item.number),
            "flow_id": "f",
            "state_type": ("COMPLETED", "CANCELLED")[item.outcome] if item.end else "RUNNING",
            "start_time": iso(item.start),
            "end_time": iso(item.end),
        }


MOCKS = [GitHubIssues, GitHubRuns, JiraServer, JiraCloud, Prefect]
