"""What the store holds, summed up from its tables without refitting."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.errors import BaserateError
from baserate.priors.models.prior import find_group
from baserate.sources.builtin import BUILTINS
from baserate.store import Store
from baserate.store.tables import to_rows
from baserate.store.upkeep import size_of

Row = dict[str, Any]
_LONGEST_DESCRIPTION = 36


def listing(store: Store) -> tuple[list[Row], list[str]]:
    """The rows of every `prior` table with its size and status, and a message for each that cannot be read."""
    rows, problems = [], []
    for name in store.names(unpublished=True):
        try:
            status = asdict(store.status(name)) | {"bytes": size_of(store, name)}
            found = to_rows(store.tables(name, ["prior"])["prior"])
            overall = {"description": _description(found[0]), "overall_median": _overall_median(store, found[0])}
            rows += [row | status | overall for row in found]
        except BaserateError as error:
            problems.append(str(error))
    return rows, problems


def _description(head: Row) -> str:
    """A built-in's own few words. For another prior, what the user said was counted, or else the name of its file."""
    if head["name"] in BUILTINS:
        return BUILTINS[head["name"]].description
    text = head["population"] or head["source_url"].partition("?")[0].rstrip("/").rpartition("/")[2]
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{text[: _LONGEST_DESCRIPTION - 3]}..."


def _overall_median(store: Store, head: Row) -> float | None:
    if not head["group"]:
        return head["median"]
    return store.load(f"{head['name']}@{head['version']}", lazily=True).whole.model().predict(0).item()


def groups_together(rows: Sequence[Row]) -> list[Row]:
    """One row for each name."""
    by_name = defaultdict(list)
    for row in rows:
        by_name[row["name"]].append(row)
    return [
        same[0]
        | {"groups": len(same), "median": same[0]["overall_median"]}
        | {c: sum(row[c] for row in same) for c in ("n", "n_censored")}
        if same[0]["group"]
        else same[0]
        for same in by_name.values()
    ]


def group_rows(store: Store, ref: str, group: str, tables: Sequence[str]) -> dict[str, list[Row]]:
    """The rows of `prior` and the other tables of one version: all of them, or those of a group."""
    found = store.tables(ref, dict.fromkeys(["prior", *tables]))
    if group:
        group = find_group(group, [name for name in found["prior"]["group"].to_pylist() if name])
        found = {name: table.filter(pc.equal(table["group"], pa.scalar(group))) for name, table in found.items()}
    return {name: to_rows(table) for name, table in found.items()}


def mean_scores(rows: Sequence[Row]) -> list[Row]:
    """Rows of `evaluation` averaged over groups by the rows tested, best first, for the models that all groups have."""
    by_model = defaultdict(list)
    for row in rows:
        by_model[row["model"]].append(row)
    means = []
    for same in by_model.values():
        if len(same) == max(map(len, by_model.values())):
            tested = [row["n_tested"] for row in same]
            checked = [row["n_tested"] * row.get("share_observed", 1) for row in same]
            weights = {"pinball_loss": tested, "coverage_80": checked, "share_observed": tested}
            mean = {
                column: float(np.average([row[column] or 0 for row in same], weights=weight)) if any(weight) else None
                for column, weight in weights.items()
                if column in same[0]
            }
            means.append(same[0] | mean | {"n_tested": sum(tested)})
    return sorted(means, key=lambda row: row["pinball_loss"])
