"""The report: one HTML file that holds its own styles, script, pictures and numbers."""

import hashlib
import os
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from baserate.flows.destinations import check_page
from baserate.flows.files import replacing, when_new
from baserate.flows.forecasts.horizon import FAR
from baserate.flows.forecasts.words import percent
from baserate.flows.report import sections, svg
from baserate.flows.report.drawing import INK
from baserate.flows.report.wording import failure_withheld
from baserate.flows.text import printable, readable
from baserate.priors import BaserateError
from baserate.sources.builtin import BUILTINS
from baserate.sources.values.units import amount_grammar
from baserate.store import DamagedError, Store
from baserate.store.format import now

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("amounts.js", "forecast.js", "page.js")


def write_report(
    store: Store, path: str | os.PathLike[str], names: Sequence[str] = (), *, open_items: bool = False
) -> list[str]:
    """Writes a page on stored priors. It reads the store and fits nothing.

    Args:
        store: Where the priors are.
        path: The page, whose name ends with .html.
        names: NAME or NAME@VERSION for each prior. By default all, the user's own before the built-in ones.
        open_items: Whether to list the open items. Without them the page holds no rows, keys or cells.

    Returns:
        In a page for all, why each prior that is damaged or was never published has no forecast.
    """
    path = Path(path)
    check_page(path, store)
    access = store.access(*([ref.partition("@")[0] for ref in names] or store.names()))
    with replacing(path, access if open_items else when_new(path, access)) as draft:
        shown, problems, reasons = [], [], {}
        for ref in dict.fromkeys(names or sorted(store.names(unpublished=True), key=BUILTINS.__contains__)):
            try:
                shown.append(sections.section(store, ref, open_items))
            except BaserateError as error:
                if names:
                    raise
                problems.append(str(error))
                reasons[ref] = str(error) if open_items or isinstance(error, DamagedError) else failure_withheld(ref)
        draft.write_text(_render(shown, reasons), encoding="utf-8")
    return problems


def rewrite_report(store: Store, path: Path, *, open_items: bool) -> list[str]:
    """Writes the page on all priors after a refresh. Returns what its owner should be told."""
    had_items = _lists_items(path)
    notes = write_report(store, path, open_items=open_items)
    if had_items and not open_items:
        notes.append(f"{path} listed the open items, and no longer does. To keep them, add --report-open.")
    return notes


def _lists_items(path: Path) -> bool:
    return path.is_file() and b'<div class="items">' in path.read_bytes()


def _render(shown: list[dict[str, Any]], problems: dict[str, str]) -> str:
    pages = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"cell": lambda value: printable(readable(value)), "when": _when, "percent": percent}
    pages.globals |= {"svg": svg, "INK": INK}
    pages.globals |= {"MOST_DRAWN_GROUPS": sections.MOST_DRAWN_GROUPS, "MOST_EVENTS": sections.MOST_EVENTS}
    style, *scripts = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.css", *_SCRIPTS))
    script = "\n".join(['"use strict";', *scripts])
    return pages.get_template("page.html").render(
        sections=shown,
        problems=problems,
        made=now(),
        rules=amount_grammar() | {"far": FAR},
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _when(time: str) -> str:
    """An ISO 8601 time to the minute, or a date or a year as it is."""
    return time.replace("T", " ")[:16] + " UTC" * time.endswith("Z") if time[10:11] == "T" else time
