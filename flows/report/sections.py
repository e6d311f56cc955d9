"""All that the page says of one prior, gathered from the store."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from baserate.flows.forecasts.freshness import staleness
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.track_record import describe_record, stopped_covering, track_record
from baserate.flows.inspection.changes import describe_change
from baserate.flows.inspection.features import describe_features
from baserate.flows.inspection.summaries import mean_scores
from baserate.flows.inspection.trust import describe_backtest, describe_scores, verdict
from baserate.flows.inspection.versions import history_rows
from baserate.flows.report.box import box_data
from baserate.flows.report.charts import part_charts
from baserate.flows.report.open_work import open_work
from baserate.flows.report.wording import failure_withheld, opening, spread_of, without_cells
from baserate.priors import Prior
from baserate.priors.models.backtest import Backtest
from baserate.sources.builtin import BUILTINS
from baserate.store import Store
from baserate.store.tables import to_rows

MOST_GROUPS = 2000
"""The largest groups of a prior get a row and a forecast."""
MOST_DRAWN_GROUPS = 100
"""The largest of those also get charts, a ranking and scores."""
MOST_EVENTS = 20

Row = dict[str, Any]


def section(store: Store, ref: str, with_items: bool) -> Row:
    """What the template needs for NAME or NAME@VERSION. Only `with_items` does it hold any of the table's cells."""
    name, version = store.resolve(ref)
    exact, is_current = f"{name}@{version}", "@" not in ref
    prior, backtest = store.load(exact), store.backtest(exact)
    question = Question.about(prior, "best", None, [0.5], store)
    views = _views(question, prior, to_rows(store.tables(exact, ["evaluation"])["evaluation"]))
    sentence, first_t = opening(question, prior.whole)
    # The backlog is the user's own work in hand. A built-in's unfinished rows are only data.
    is_own = name not in BUILTINS and prior.whole.observations is not None
    told: Callable[[str], str] = str if with_items else partial(without_cells, names=_names_in(prior))
    failure: Callable[[str], str] = str if with_items else lambda _: failure_withheld(name)
    status, about = store.status(name), prior.provenance
    history = history_rows(store, name, checks=False)[::-1] if store.history(name) else []
    stale = staleness(store, name) if is_current else ""
    work = open_work(question, with_items) if is_own else None
    record = _record(store, name) if is_own and is_current and (work or prior.settings.get("start")) else None
    troubles = {"failing": status.failing, "held": status.held, "stale": stale, "off track": record and record["alarm"]}
    return {
        "ref": ref,
        "flags": [flag for flag, holds in troubles.items() if holds],
        "description": BUILTINS[name].description if name in BUILTINS else "",
        "prior": prior,
        "views": views,
        "opening": sentence,
        "first_t": first_t,
        "box": box_data(question, [view["part"] for view in views]),
        "status": replace(status, failure=failure(status.failure or ""), hold_reason=told(status.hold_reason or "")),
        "stale": stale,
        "trust": _trust(prior, views[0]["scores"], backtest),
        "record": record,
        "work": work,
        "change": describe_change(prior),
        "features": describe_features(prior),
        "outcomes": question.outcome_chances(np.zeros(1), "")[0],
        "dropped": [(told(reason), count) for reason, count in about.dropped.items()],
        "notes": [told(note) for note in about.notes],
        "events": len(history),
        "history": [
            row | {"detail": (failure if row["event"] == "failed" else told)(row["detail"] or "")}
            for row in history[:MOST_EVENTS]
        ],
    }


def _views(question: Question, prior: Prior, scored: list[Row]) -> list[Row]:
    """One for all rows together, and then one for each group, the largest first."""
    scores = defaultdict(list)
    for row in scored:
        scores[row["group"]].append(row)
    sizes = {group: part.observations.n if part.observations else 0 for group, part in prior.parts.items()}
    groups = sorted(sizes, key=lambda group: (-sizes[group], group not in scores))
    scores[""] = mean_scores(scored)
    views = []
    for place, group in enumerate(["", *groups[:MOST_GROUPS]]):
        part = prior.part(group)
        charts = part_charts(part, prior.sampling, prior.unit, question.watched) if place <= MOST_DRAWN_GROUPS else None
        view = {"place": place, "group": group, "part": part, "spread": spread_of(part, question.watched)}
        views.append(view | {"scores": scores[group], "charts": charts})
    return views


def _trust(prior: Prior, scores: list[Row], backtest: Backtest) -> Row:
    """The `verdict`, whether it is `good`, and the `evidence` for it."""
    if prior.whole.observations is None:
        return {"verdict": "This prior was stated, and never checked against totals.", "good": False, "evidence": []}
    said = verdict(scores, backtest).removeprefix("Verdict: ")
    evidence = list(filter(None, [describe_scores(scores), describe_backtest(backtest, prior.unit)]))
    return {"verdict": said[0].upper() + said[1:], "good": said.startswith("trust"), "evidence": evidence}


def _record(store: Store, name: str) -> Row:
    rows = track_record(store, name)
    scored = [row for row in rows if row["coverage_80"] is not None]
    return {"sentence": describe_record(rows), "rows": scored, "alarm": stopped_covering(store, name)}


def _names_in(prior: Prior) -> list[str]:
    """The groups, and the columns and words that the user gave as options."""
    given = [value if isinstance(value, list | tuple) else [value] for value in prior.settings.values()]
    return [*prior.groups, *(text for values in given for text in values if isinstance(text, str))]
