"""The named services: choosing one, asking it for what has changed, and reading the snapshot that this leaves."""

import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from baserate.priors.data.items import Items
from baserate.priors.errors import InputError, unknown_name
from baserate.sources.connectors import github
from baserate.sources.connectors.jira import JIRA
from baserate.sources.connectors.prefect_runs import PREFECT
from baserate.sources.connectors.service import Row, Service, Session, Since, is_open, iso_time, seconds_of
from baserate.sources.fetching.addresses import expand_url, is_local, redact
from baserate.sources.fetching.crawl import Crawl
from baserate.sources.readers.columns import NONE
from baserate.sources.readers.settings import options_for, options_in
from baserate.sources.readers.tables import parse_table
from baserate.sources.source import Document, Get, SourceError

SERVICES = {service.name: service for service in (github.ISSUES, github.RUNS, JIRA, PREFECT)}

_REQUEST = "the record of the query"
"""The address of the document that says when the items were asked for, and which were left out."""
_OVERLAP_SECONDS = 600
"""A change may reach a service's search index some time after it was made."""

Settings = Mapping[str, Any]


def service_of(settings: Settings) -> Service | None:
    """The service that the settings name, or that their address is a page of."""
    name, address = settings.get("service"), settings.get("address")
    if not name:
        chosen = (one for one in SERVICES.values() if one.chosen_by and re.match(one.chosen_by, str(address)))
        return next(chosen, None)
    if name != NONE and name not in SERVICES:
        raise unknown_name("service", name, SERVICES)
    if name != NONE and (not isinstance(address, str) or (is_local(address) and "${" not in address)):
        raise InputError(f"--service {name} takes one URL. For a saved file, name its columns with --start and --end.")
    return SERVICES.get(name)


def with_defaults(service: Service, settings: Settings) -> dict[str, Any]:
    """The service's settings under the user's own. The word none turns off its groups, features or outcome."""
    defaults = {"service": service.name, "end": "ended_at", "outcome": "outcome", **service.defaults}
    if settings.keys() & {"value", "lower"}:
        del defaults["start"], defaults["end"], defaults["outcome"]
    if settings.keys() & {"end", "event"}:
        defaults.pop("outcome", None)
    off = {key: "" for key in ("by", "features", "outcome") if settings.get(key) == NONE}
    return {"address": settings["address"], **defaults, **settings, **off}


def collect_items(service: Service, settings: Settings, get: Get, addresses: Sequence[str]) -> list[Document]:
    """The previous snapshot, brought up to date: all items, and the record of the query."""
    assert isinstance(get, Crawl)
    url, address = expand_url(addresses[0]), redact(addresses[0])
    options = options_in(settings)[0]
    columns = {name: name for name in (*options.needs(), *options.feature_names)} | dict(service.columns)
    # A variable in the address may come to stand for another server, and may hold a secret.
    request = {"service": service.name, "url": sha256(redact(url).encode()).hexdigest(), "columns": columns}
    known, since = _previous(get.previous, address, request)
    session = Session(service, get, url, columns, known)
    fresh = service.read(session, since)
    # An open item that is no longer listed was deleted or moved. A finished one stays, though the service forgets it.
    rows = {id: row for id, row in known.items() if not is_open(row)} | {row["id"]: row for row in fresh}
    ordered = [rows[id] for id in sorted(rows, key=lambda id: (len(id), id))]
    if all("left_out" in row for row in ordered):
        raise SourceError(f"{address} lists no items. Check the address, and give a token if they are private.")
    record = {
        "request": request,
        "queried_at": iso_time(session.began + session.clock_error),
        "clock_error": session.clock_error,
        "left_out": [row for row in ordered if "left_out" in row],
    }
    items = [row for row in ordered if "left_out" not in row]
    return [_packed(address, items), _packed(_REQUEST, record)]


def parse_items(settings: Settings, documents: Sequence[Document]) -> Items:
    """The items of a snapshot, with the open ones counted up to the time of its query."""
    records = [_unpacked(document) for document in documents if document.address == _REQUEST]
    if not records:
        raise SourceError(f"The snapshot was not made by --service {settings['service']}. Refresh without --offline.")
    columns, notation, notes = options_for(settings, documents)
    tell: Callable[[str], str] = str
    if columns.start and not columns.as_of:
        columns = replace(columns, as_of=records[0]["queried_at"])
        tell = _without_the_option
    items = parse_table([document for document in documents if document.address != _REQUEST], columns, notation)
    dropped = Counter(row["left_out"] for row in records[0]["left_out"])
    dropped.update({tell(reason): count for reason, count in items.dropped.items()})
    return replace(items, dropped=dict(dropped), notes=(*notes, *map(tell, items.notes)))


def _without_the_option(note: str) -> str:
    return note.replace("as given", "the time of the query").replace("after --as-of", "after the query began")


def _previous(documents: Mapping[str, Document], address: str, request: Any) -> tuple[dict[str, Row], Since | None]:
    """The rows that are known, and the time from which to ask for changes. Nothing, if other things were asked for."""
    record = _unpacked(documents[_REQUEST]) if {_REQUEST, address} <= documents.keys() else {}
    if record.get("request") != request:
        return {}, None
    since = int(seconds_of(record["queried_at"])) - _OVERLAP_SECONDS
    minutes = int(time.time() + record["clock_error"] - since) // 60 + 1
    rows = [*_unpacked(documents[address]), *record["left_out"]]
    return {row["id"]: row for row in rows}, Since(iso_time(since), max(minutes, _OVERLAP_SECONDS // 60))


def _packed(address: str, value: Any) -> Document:
    return Document(address, gzip.compress(json.dumps(value).encode(), compresslevel=3, mtime=0))


def _unpacked(document: Document) -> Any:
    return json.loads(gzip.decompress(document.content))
