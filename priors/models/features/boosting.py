"""Boosts a factor on each item's hazard in each stage of its life, with LightGBM."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.models.features.terms import GAP_CODE
from baserate.priors.models.features.trees import Leaves

_MOST_ROUNDS = 120
_PATIENCE = 8
_EVERY_CODE = 2**64 - 1
# One thread, and a layout that is not chosen by timing, give the same trees on every machine.
_SETTINGS = {
    "objective": "poisson",
    "learning_rate": 0.2,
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
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Stays:
    """A row for each item and each stage in which it was watched."""

    item: Ints
    stage: Ints
    share: Floats
    """Of the stage's hazard, how much the item was exposed to."""
    ended: Bools
    weight: Floats


@dataclass(frozen=True)
class Start:
    """What the trees are given, by a model that was fitted to the same rows as they are."""

    inputs: Sequence[Ints]
    rises: Floats
    """An array [item, stage] of that model's hazards."""


def boost(
    stays: Stays, unordered: Collection[int], whole: Start, by_fold: Mapping[int, Start], folds: Ints
) -> list[Leaves]:
    """The trees from all rows, then those without each fold in `by_fold`; none if no tree helps on held-out rows.

    `unordered` are the inputs whose codes stand for labels.
    """
    settings = _SETTINGS | {"num_leaves": int(np.clip(np.sqrt(len(folds)) / 5, 4, 24))}

    def rows(start: Start, chosen: Bools, like: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        item, stage = stays.item[chosen], stays.stage[chosen]
        codes = np.column_stack([*start.inputs, start.inputs[0]]).astype(np.float32)
        codes[codes == GAP_CODE] = np.nan
        codes = codes[item]
        codes[:, -1] = stage
        return lightgbm.Dataset(
            codes,
            stays.ended[chosen],
            like,
            stays.weight[chosen],
            init_score=np.log(np.maximum(start.rises[item, stage] * stays.share[chosen], 1e-6)),
            categorical_feature=list(unordered),
            params=settings,
        )

    boosters, sizes = [], []
    for fold, start in by_fold.items():
        is_held = folds[stays.item] == fold
        learned = rows(start, ~is_held)
        boosters.append(lightgbm.Booster(settings, learned).add_valid(rows(start, is_held, learned), "held out"))
        sizes.append(stays.weight[is_held].sum())
    losses: list[float] = []
    while not losses or len(losses) <= min(_MOST_ROUNDS, int(np.argmin(losses)) + _PATIENCE):
        for booster in boosters if losses else ():
            booster.update()
        losses.append(np.dot(sizes, [booster.eval_valid()[0][2] for booster in boosters]))
    if not (rounds := int(np.argmin(losses))):
        return []
    final = lightgbm.Booster(settings, rows(whole, np.ones(len(stays.item), bool)))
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
