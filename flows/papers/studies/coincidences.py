"""Coins, points and people's judgments from a user's table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from baserate.flows.papers.studies.cases import Reading, Row, located, rows_of
from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences import (
    Belief,
    fit_power_transform,
    prior_from_answers,
    prior_from_ratings,
    score_coin,
    score_space,
)
from baserate.priors.coincidences.checks import RowError
from baserate.priors.coincidences.space import Region, SpaceCoincidence
from baserate.priors.errors import InputError
from baserate.sources.values.cells import distinct, fold
from baserate.sources.values.table import Table

_SIDES = {"h": 1.0, "head": 1.0, "heads": 1.0, "t": 0.0, "tail": 0.0, "tails": 0.0}
_ANSWERS = {"evidence": 1.0, "coincidence": 0.0, "mere coincidence": 0.0}


def with_verdicts(rows: list[Row], belief: Belief | None) -> list[Row]:
    """Without a prior there is no posterior and no verdict."""
    if belief is None:
        return rows
    return [
        row
        | {"prior_probability": belief.posterior(0), "posterior": belief.posterior(row["log_bayes_factor"])}
        | {"verdict": belief.verdict(row["log_bayes_factor"])}
        for row in rows
    ]


def coin_rows(names: Sequence[str], heads: ArrayLike, flips: ArrayLike, **model: Any) -> list[Row]:
    scores = score_coin(heads, flips, **model)
    columns = {"heads": np.asarray(heads, int), "flips": np.asarray(flips, int)} | scores._asdict()
    return rows_of({"group": names} | {name: np.atleast_1d(column) for name, column in columns.items()})


def score_coin_table(address: str, reading: Reading, heads: str, flips: str, outcome: str, **model: Any) -> list[Row]:
    """Each row of counts is a case, unless `by` adds them up. With `outcome`, each filled row is one flip."""
    table = reading.open(address, *([outcome] if outcome else [heads, flips]))
    if outcome:
        sides = _either(table, outcome, _SIDES, "heads or tails, or as yes or no")
        flipped = np.flatnonzero(~np.isnan(sides))
        table, counts = table.take(flipped), (sides[flipped], np.ones(len(flipped)))
        if not len(table):
            raise InputError(f"The column {outcome!r} of {table.address} is empty. Name another with --outcome.")
    else:
        counts = table.numbers(heads), table.numbers(flips)
    with located(table):
        score_coin(*counts, **model)
    if not (outcome or reading.by):
        return coin_rows([""] * len(table), *counts, **model)
    groups = reading.groups(table)
    return coin_rows(groups.names, *(np.bincount(groups.codes, column) for column in counts), **model)


@dataclass(frozen=True, eq=False)
class Patterns:
    """A table of points, and the rows and score of each case in it."""

    table: Table
    points: Floats
    cases: dict[str, tuple[Ints, SpaceCoincidence]]

    def rows(self) -> list[Row]:
        return [
            {"group": name, "points": len(rows)}
            | {"log_bayes_factor": score.log_bayes_factor, "standard_error": score.standard_error}
            | asdict(score.cluster)
            | {"rivals": list(map(asdict, score.rivals)), "membership": score.membership.tolist()}
            for name, (rows, score) in self.cases.items()
        ]

    def with_membership(self) -> pa.Table:
        """The user's own columns, and each point's probability of belonging."""
        membership, name = np.empty(len(self.table)), "membership"
        for rows, score in self.cases.values():
            membership[rows] = score.membership
        while self.table.has(name):
            name = f"cluster_{name}"
        return self.table.data.append_column(name, pa.array(membership))


def score_point_table(address: str, reading: Reading, x: str, y: str, region: Region, **settings: Any) -> Patterns:
    table = reading.open(address, x, y)
    with located(table):
        points = region.checked(np.column_stack([table.numbers(x), table.numbers(y)]))
    cases = {name: (rows, score_space(points[rows], region, **settings)) for name, rows in reading.cases(table)}
    return Patterns(table, points, cases)


@dataclass(frozen=True)
class Stimuli:
    """Where a table of judgments has each stimulus's strength: in a column, or as heads in flips of a fair coin."""

    strength: str
    heads: str
    flips: str

    def of(self, table: Table) -> Floats:
        if self.strength or table.has("log_bayes_factor"):
            return table.numbers(self.strength or "log_bayes_factor")
        if not (table.has(self.heads) and table.has(self.flips)):
            raise InputError(
                f"{table.address} must say what was judged: name a column of log Bayes factors with --strength, or "
                f"of coin counts with --heads and --flips. It has: {', '.join(table.names)}."
            )
        with located(table):
            return score_coin(table.numbers(self.heads), table.numbers(self.flips)).log_bayes_factor


def fit_judgments(address: str, reading: Reading, stimuli: Stimuli, column: str, fit: str, **options: Any) -> list[Row]:
    """`fit` is "answers" or "ratings" for each case's prior, or "power" for its transform. Empty cells are skipped."""
    table = reading.open(address, column, stimuli.strength)
    if fit == "answers":
        judged = _either(table, column, _ANSWERS, "evidence or coincidence, or as yes or no")
    else:
        judged = table.numbers(column)
    fitter: Any = {"answers": prior_from_answers, "ratings": prior_from_ratings, "power": fit_power_transform}[fit]
    strengths, results = stimuli.of(table), []
    for name, rows in reading.cases(table):
        given = rows[~np.isnan(judged[rows])]
        with located(table, given):
            try:
                fitted = fitter(strengths[given], judged[given], **options)._asdict() | {"failure": ""}
            except RowError:
                raise
            except InputError as error:
                fitted = {"failure": str(error)}
        results.append({"group": name, "judgments": len(given)} | fitted)
    complete = next((row for row in results if not row["failure"]), None)
    if complete is None:
        raise InputError(f"{table.address}: {results[0]['failure']}")
    return [{key: row.get(key) for key in complete} for row in results]


def _either(table: Table, column: str, words: dict[str, float], kinds: str) -> Floats:
    """1 or 0 for a column of these words, or else of yes and no. NaN where it is empty."""
    cells = table.cells(column)
    texts, codes = distinct(cells.text)
    values = np.array([words.get(fold(text).rstrip("."), np.nan) for text in texts])[codes]
    # A T among H's is tails, but among F's it is true.
    if np.count_nonzero(np.isnan(values)) > np.count_nonzero(np.isnan(cells.flags()) | cells.missing):
        values = np.where(cells.missing, np.nan, cells.flags())
    unreadable = np.isnan(values) & ~cells.missing
    if unreadable.any():
        raise InputError(f"Cannot read {cells.cite(int(unreadable.argmax()))} as {kinds}. Correct it.")
    return values
