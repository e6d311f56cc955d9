"""The issues of Jira Cloud, Server and Data Center."""

import re
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

from baserate.sources.connectors.service import Item, Row, Service, Session, Since, field_at
from baserate.sources.source import UnavailableError

_CLOUD, _SERVER = "/rest/api/3/search/jql", "/rest/api/2/search"
_PAGE_SIZE = {_CLOUD: 100, _SERVER: 500}
_PROJECT = r"/(?:browse|projects)/(\w+)"
_BELOW_THE_SITE = re.compile(r"(/rest/|/browse/|/projects/|/issues\b|/secure/|/jira/(software|core|servicedesk)/).*")
_QUOTED_OR_ORDER = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\border\s+by\b.*""", re.I | re.S)
_FIELDS_OF_AN_ENDING = ("status", "resolution", "resolutiondate", "statuscategorychangedate", "updated")


def _read(session: Session, since: Since | None) -> list[Row]:
    # A date in JQL is in the account's time zone, which a length of time avoids.
    changed = f' AND (updated >= "-{since.minutes_ago}m" OR statusCategory != Done)' if since else ""
    jql = f"({_chosen(session.url)}){changed} ORDER BY created ASC, key ASC"
    return session.read_twice_if_unseen(lambda: _search(session, jql))


def _chosen(url: str) -> str:
    """The JQL of the issues that an address names. Cloud refuses a search with no condition."""
    parts = urlsplit(url)
    given = dict(parse_qsl(parts.query))
    conditions = [_QUOTED_OR_ORDER.sub(lambda found: found[1] or "", given.get("jql", "")).strip()]
    if not conditions[0] and given.get("filter", "").isdecimal():
        conditions.append(f"filter = {given['filter']}")
    if project := re.search(_PROJECT, parts.path):
        conditions.append(f'project = "{project[1]}"')
    return ") AND (".join(filter(None, conditions)) or "project is not EMPTY"


def _search(session: Session, jql: str) -> list[Row]:
    parts = urlsplit(session.url)
    named = (path.split(".")[1] for path in session.columns.values() if path.startswith("fields."))
    fields = ",".join(dict.fromkeys([*named, *_FIELDS_OF_AN_ENDING]))

    def url_of(search: str) -> str:
        query = urlencode({"jql": jql, "fields": fields, "maxResults": _PAGE_SIZE[search]})
        path = _BELOW_THE_SITE.sub("", parts.path).rstrip("/") + search
        return parts._replace(path=path, query=query, fragment="").geturl()

    if not (parts.hostname or "").endswith((".atlassian.net", ".atlassian.com")) and "/search/jql" not in parts.path:
        # Cloud under a name of the user's own answers this with 410.
        first = None
        with suppress(UnavailableError):
            first = session.ask(url_of(_SERVER))
        if first:
            return session.listed(url_of(_SERVER), first)
    return session.listed(url_of(_CLOUD))


def _judge(issue: Item) -> Row:
    """The status decides: a workflow may close an issue with no resolution, or reopen one and leave it set."""
    fields = issue["fields"]
    category = field_at(fields, ["status", "statusCategory", "key"])
    if not (category == "done" if category in ("new", "indeterminate", "done") else fields.get("resolutiondate")):
        return {}
    return {
        "ended_at": fields.get("resolutiondate") or fields.get("statuscategorychangedate") or fields["updated"],
        "outcome": field_at(fields, ["resolution"]) or field_at(fields, ["status"]),
    }


JIRA = Service(
    "jira",
    _read,
    columns={"key": "key", "type": "fields.issuetype", "project": "fields.project.key"}
    | {
        name: f"fields.{name}"
        for name in ("summary", "created", "status", "priority", "components", "labels", "assignee")
    },
    judge=_judge,
    defaults={"key": "key", "start": "created", "by": "type", "features": ["priority", "project", "components"]},
    chosen_by=r"(?i)^https?://([^/]*@)?([\w-]+\.atlassian\.net|jira\.[\w.-]+(:\d+)?)"
    rf"(/?$|/issues/?\?|(/jira/\w+(/c)?)?{_PROJECT}(/|\?|$))",
)
