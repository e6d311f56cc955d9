"""The report: one HTML file that holds its own styles, script, pictures and numbers."""

import hashlib
import os
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from baserate.flows.destinations import check_outputs
from baserate.flows.export.pieces import levels_of, total_at_zero
from baserate.flows.files import replacing
from baserate.flows.inspection.summaries import mean_scores
from baserate.flows.inspection.versions import history_rows
from baserate.flows.report import svg
from baserate.flows.report.charts import QUANTILES, part_charts
from baserate.flows.report.drawing import INK
from baserate.flows.text import printable, readable
from baserate.priors import BaserateError, InputError, Prior
from baserate.priors.arrays import Floats
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.models.model import SAMPLING_RULES, ImproperError
from baserate.store import Store
from baserate.store.format import now
from baserate.store.loading import PRIOR_TABLES, prior_from_tables
from baserate.store.tables import to_rows

MOST_GROUPS = 2000
"""The largest groups of a prior get a row and a forecast."""
MOST_DRAWN_GROUPS = 100
"""The largest of those also get charts, a ranking and scores."""
MOST_EVENTS = 20

_TEMPLATES = Path(__file__).with_name("templates")


def write_report(store: Store, path: str | os.PathLike[str], names: Sequence[str] = ()) -> list[str]:
    """A page for the named priors (NAME or NAME@VERSION), or for all. It reads the store and fits nothing.

    In a page for all, a prior that is damaged or was never published is listed with the reason. These are returned.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so it cannot be written to {path}. End the name with .html.")
    check_outputs([path], store)
    # The page holds no rows, so one that its owner has opened to others stays open.
    shown = [] if path.exists() else [ref.partition("@")[0] for ref in names] or store.names()
    with replacing(path, store.access(*shown)) as draft:
        sections, problems = [], {}
        for ref in dict.fromkeys(names or store.names(unpublished=True)):
            try:
                sections.append(_section(store, ref))
            except BaserateError as error:
                if names:
                    raise
                problems[ref] = str(error)
        draft.write_text(_render(sections, problems), encoding="utf-8")
    return list(problems.values())


def _section(store: Store, ref: str) -> dict[str, Any]:
    tables = store.tables(ref, [*PRIOR_TABLES, "evaluation"])
    scores, scored = defaultdict(list), to_rows(tables["evaluation"])
    for row in scored:
        scores[row["group"]].append(row)
    sizes = dict(zip(tables["prior"]["group"].to_pylist(), tables["prior"]["n"].to_pylist(), strict=True))
    groups = sorted(filter(None, sizes), key=lambda group: (-(sizes[group] or 0), group not in scores))
    prior = prior_from_tables(tables)
    scores[""] = mean_scores(scored)
    views = [_view(prior, place, group, scores[group]) for place, group in enumerate(["", *groups[:MOST_GROUPS]])]
    typical = next((total for total in views[0]["totals"][1::-1] if total and total < np.inf), 10)
    name = prior.provenance.name
    return {
        "ref": ref,
        "prior": prior,
        "views": views,
        "first_t": f"{float(f'{typical / 2:.1g}'):g}",
        "boxes": [_box(view["part"]) for view in views],
        "status": store.status(name),
        "history": history_rows(store, name, checks=False)[::-1] if store.history(name) else [],
    }


def _view(prior: Prior, place: int, group: str, scores: list[dict[str, Any]]) -> dict[str, Any]:
    part = prior.part(group)
    totals = [None] * len(QUANTILES)
    if part.served or (not part.observations and total_at_zero(part.model(), 0.5, "survival")):
        totals = part.model().predict(0, QUANTILES)[0].tolist()
    charts = part_charts(part, prior.sampling, prior.unit) if place <= MOST_DRAWN_GROUPS else None
    return {"place": place, "group": group, "part": part, "totals": totals, "scores": scores, "charts": charts}


def _box(part: GroupPrior) -> dict[str, Any]:
    """What the page's script needs to answer for any t: the levels under each rule, or why there are none."""
    if part.observations and not part.served:
        return {"rules": {rule: {"refusal": f"No forecast: {part.fits[0].failure}."} for rule in SAMPLING_RULES}}
    model, knots = part.model(), []
    rules: dict[str, dict[str, Any]] = {}
    for rule in SAMPLING_RULES:
        try:
            points, levels = levels_of(model, rule)
        except ImproperError as error:
            rules[rule] = {"refusal": str(error)}
            continue
        # The served model has the same knots under both rules.
        if (packed := _packed(points)) not in knots:
            knots.append(packed)
        from_zero = total_at_zero(model, 0.5, rule) is not None
        rules[rule] = {"knots": knots.index(packed), "levels": _packed(levels), "fromZero": from_zero}
    return {"rules": rules, "knots": knots, "endless": model.endless, "seen": [min(x, 1e300) for x in part.seen]}


def _packed(numbers: Floats) -> str:
    return b64encode(np.clip(numbers, -3e38, 3e38).astype("<f4").tobytes()).decode()


def _render(sections: list[dict[str, Any]], problems: dict[str, str]) -> str:
    pages = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"cell": _cell, "when": lambda time: time.replace("T", " ")[:16] + " UTC"}
    pages.globals |= {"svg": svg, "INK": INK, "MOST_DRAWN_GROUPS": MOST_DRAWN_GROUPS, "MOST_EVENTS": MOST_EVENTS}
    style, script = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    script_hash = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return pages.get_template("page.html").render(
        sections=sections, problems=problems, made=now(), style=style, script=script, script_hash=script_hash
    )


def _cell(value: Any) -> str:
    return "never" if value == np.inf else printable(readable(value))
