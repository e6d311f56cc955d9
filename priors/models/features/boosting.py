"""Boosts trees with LightGBM, for as many rounds as help on held-out rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.models.features.terms import GAP_CODE
from baserate.priors.models.features.trees import Leaves

_MOST_ROUNDS = 70
_PATIENCE = 6
_MOST_TRIED = 60_000
"""The folds only settle the number of rounds and a candidate's weight, and this many items do for that."""
_EVERY_CODE = 2**64 - 1
_BY_OBJECTIVE: dict[str, dict[str, Any]] = {
    "poisson": {},
    "l2": {"learning_rate": 0.15, "extra_trees": True, "min_data_in_leaf": 5},
}
# One thread, and a layout that is not chosen by timing, give the same trees on every machine.
_SETTINGS = {
    "learning_rate": 0.25,
    "poisson_max_delta_step": 0.3,
    "lambda_l2": 10,
    "max_delta_step": 2,
    "min_data_in_leaf": 20,
    "min_data_in_bin": 1,
    "min_data_per_group": 30,
    "cat_smooth": 20,
    "feature_fraction_bynode": 0.6,
    "feature_pre_filter": False,
    "bin_construct_sample_cnt": 20_000,
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Lesson:
    """Rows for trees to learn from, each about one item in one stage, as a model without the trees leaves them."""

    inputs: Sequence[Ints]
    """By item, not by row."""
    item: Ints
    stage: Ints
    target: Floats
    weight: Floats
    offset: Floats


def boost(
    objective: str, unordered: Collection[int], whole: Lesson, by_fold: Sequence[Lesson], folds: Ints
) -> list[Leaves]:
    """The trees from all rows, then those without each fold; none if no tree helps on held-out rows.

    `objective` is "poisson" or "l2", and `unordered` are the inputs whose codes stand for labels.
    """
    leaves = int(np.clip(np.sqrt(len(folds)) / 5, 4, 24))
    settings = _SETTINGS | _BY_OBJECTIVE[objective] | {"objective": objective, "num_leaves": leaves}

    def rows(lesson: Lesson, chosen: Bools, like: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        codes = np.column_stack([*lesson.inputs, lesson.inputs[0]]).astype(np.float32)
        codes[codes == GAP_CODE] = np.nan
        codes = codes[lesson.item[chosen]]
        codes[:, -1] = lesson.stage[chosen]
        target, weight, offset = (column[chosen] for column in (lesson.target, lesson.weight, lesson.offset))
        options: dict[str, Any] = {"init_score": offset, "categorical_feature": list(unordered), "params": settings}
        return lightgbm.Dataset(codes, target, like, weight, **options)

    boosters, sizes = [], []
    is_tried = np.random.default_rng(0).random(len(folds)) * len(folds) < _MOST_TRIED
    for fold, lesson in enumerate(by_fold):
        is_held, is_taught = ((is_tried & side)[lesson.item] for side in (folds == fold, folds != fold))
        if not (is_held.any() and is_taught.any()):
            return []
        learned = rows(lesson, is_taught)
        boosters.append(lightgbm.Booster(settings, learned).add_valid(rows(lesson, is_held, learned), "held out"))
        sizes.append(lesson.weight[is_held].sum())
    losses: list[float] = []
    while not losses or len(losses) <= min(_MOST_ROUNDS, int(np.argmin(losses)) + _PATIENCE):
        for booster in boosters if losses else ():
            booster.update()
        losses.append(np.dot(sizes, [booster.eval_valid()[0][2] for booster in boosters]))
    if not (rounds := int(np.argmin(losses))):
        return []
    final = lightgbm.Booster(settings, rows(whole, np.ones(len(whole.item), bool)))
    for _ in range(rounds):
        final.update()
    return [leaves_of(booster, rounds) for booster in (final, *boosters)]


def leaves_of(booster: lightgbm.Booster, rounds: int) -> Leaves:
    """Of the first `rounds` trees. The booster's inputs were codes, with NaN for GAP_CODE."""
    inputs = booster.num_feature()
    trees = booster.dump_model(rounds)["tree_info"]
    found = [leaf for tree in trees for leaf in _under(tree["tree_structure"], [_EVERY_CODE] * inputs)]
    return Leaves(
        np.array([value for value, _ in found], float),
        tuple(np.array([way for _, way in found], np.uint64).reshape(-1, inputs).T),
    )


def _under(node: Mapping[str, Any], accepts: list[int]) -> Iterator[tuple[float, list[int]]]:
    if "leaf_value" in node:
        yield node["leaf_value"], accepts
        return
    if node["decision_type"] == "==":
        left = sum(1 << int(code) for code in str(node["threshold"]).split("||"))
    else:
        left = (1 << int(min(node["threshold"] + 1, GAP_CODE))) - 1
        # Where training saw no gap, LightGBM reads one as 0.
        left |= (node["default_left"] or node["missing_type"] == "None") << GAP_CODE
    for child, codes in (("left_child", left), ("right_child", _EVERY_CODE ^ left)):
        narrowed = accepts.copy()
        narrowed[node["split_feature"]] &= codes
        yield from _under(node[child], narrowed)
