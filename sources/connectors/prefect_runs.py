"""The flow runs of a Prefect server or of Prefect Cloud, through its REST API."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from baserate.sources.connectors.service import Item, Row, Service, Session, Since
from baserate.sources.fetching.addresses import expand_url
from baserate.sources.fetching.paging import needed_page

_PAGE_SIZE = 200
"""A server refuses more, and never gives fewer in silence."""
_ENDED = ("COMPLETED", "FAILED", "CANCELLED", "CRASHED")


def _read(session: Session, since: Since | None) -> list[Row]:
    def runs(**filters: Any) -> list[Row]:
        body = {"sort": "ID_DESC", "flow_runs": {"start_time": {"is_null_": False}, **filters}}
        return _listed(session, "flow_runs", body, session.row_of)

    if not since:
        rows = runs()
    else:
        rows = [*runs(end_time={"is_null_": True}), *runs(end_time={"after_": since.time})]
        for ids in _batches([row["id"] for row in session.unseen(rows)]):
            rows += runs(id={"any_": ids})
    for kind in ("flow", "deployment"):
        _name(session, [row for row in rows if "left_out" not in row], kind)
    return rows


def _name(session: Session, rows: list[Row], kind: str) -> None:
    """A run has only the ids of its flow and its deployment."""
    names = {row[f"{kind}_id"]: row[kind] for row in session.known.values() if kind in row}
    for ids in _batches(sorted({row[f"{kind}_id"] for row in rows} - {None, *names})):
        named = _listed(session, f"{kind}s", {f"{kind}s": {"id": {"any_": ids}}}, dict)
        names |= {found["id"]: found["name"] for found in named}
    for row in rows:
        row[kind] = names.get(row[f"{kind}_id"], row[f"{kind}_id"])


def _listed(session: Session, kind: str, body: dict[str, Any], keep: Callable[[Item], Row]) -> list[Row]:
    """There is no total to show that rows have left the list. So pages overlap by a row, which a shift takes away."""
    url, step = f"{_api(session.url)}/{kind}/filter", _PAGE_SIZE - 1
    found: dict[str, Row] = {}
    offset = 0
    while True:
        reply = session.ask(url, body=body | {"limit": _PAGE_SIZE, "offset": offset})
        rows = list(map(keep, needed_page(reply).rows))
        if offset and not (rows and rows[0]["id"] in found):
            offset -= step
            continue
        found |= {row["id"]: row for row in rows}
        if len(rows) < _PAGE_SIZE:
            return list(found.values())
        offset += step


def _api(url: str) -> str:
    parts = urlsplit(url)
    path = re.sub(r"/flow_runs(/filter)?$", "", parts.path.rstrip("/"))
    return parts._replace(path=path if "/api/" in f"{path}/" else f"{path}/api", query="", fragment="").geturl()


def _batches(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[first : first + _PAGE_SIZE - 1] for first in range(0, len(ids), _PAGE_SIZE - 1)]


def _judge(run: Item) -> Row:
    has_ended = run["state_type"] in _ENDED
    # A run that is cancelled or crashes before it starts is given its end as its start.
    if not run["start_time"] or (has_ended and run["end_time"] in (None, run["start_time"])):
        return {"left_out": "a run that never ran"}
    return {"ended_at": run["end_time"], "outcome": run["state_type"].lower()} if has_ended else {}


def _usual_token(address: str) -> str:
    """Prefect's variables are meant for the server at PREFECT_API_URL, and go to no other."""
    is_theirs = _api(expand_url(address)) == _api(os.environ.get("PREFECT_API_URL", ""))
    return next(filter(os.environ.get, ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY") if is_theirs else ()), "")


PREFECT = Service(
    "prefect",
    _read,
    columns={name: name for name in ("name", "start_time", "tags", "flow_id", "deployment_id")}
    | {"state": "state_name", "work_pool": "work_pool_name"},
    judge=_judge,
    defaults={"key": "id", "start": "start_time", "by": "flow", "features": ["deployment", "tags"]},
    usual_token=_usual_token,
)
