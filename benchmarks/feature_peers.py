"""Other tools' forecasts from features, each as a function that learns from a table and returns a predictor."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.special import expit, logit

QUANTILES = np.array([0.1, 0.5, 0.9])
Predictor = Callable[[pd.DataFrame, float], np.ndarray]


def encoder(train: pd.DataFrame) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Standardised numbers, logged where skewed, and flags for the 40 commonest labels of each column."""
    numbers = train.select_dtypes("number")
    skewed = numbers.columns[(numbers.min() >= 0) & (numbers.skew() > 1)]
    levels = {name: train[name].value_counts().index[:40] for name in train.columns.difference(numbers.columns)}

    def raw(table: pd.DataFrame) -> pd.DataFrame:
        flags = {f"{name}={level}": table[name] == level for name, common in levels.items() for level in common}
        plain = table[numbers.columns].assign(**{name: np.log1p(table[name].clip(lower=0)) for name in skewed})
        return pd.concat([plain, pd.DataFrame(flags, index=table.index)], axis=1).astype(float)

    usual = raw(train).agg(["mean", "std"]).T.query("std > 0")
    return lambda table: ((raw(table)[usual.index] - usual["mean"]) / usual["std"]).fillna(0)


def coarse(total: np.ndarray) -> np.ndarray:
    """Rounded up to 200 values, without which Cox's model and the forest take minutes and gigabytes."""
    grid = np.unique(np.quantile(total, np.linspace(0, 1, 200), method="higher"))
    return grid[np.searchsorted(grid, total)]


def quantiles_of(times: np.ndarray, survival: np.ndarray, t: float) -> np.ndarray:
    """From an array [item, time]."""
    now = survival[:, times <= t].min(axis=1, initial=1)
    places = np.column_stack([(survival > (now * (1 - q))[:, None]).sum(axis=1) for q in QUANTILES])
    return np.maximum(times[np.minimum(places, len(times) - 1)], t)


def cox(features: pd.DataFrame, total: np.ndarray, finished: np.ndarray) -> Predictor:
    from lifelines import CoxPHFitter

    encode = encoder(features)
    rows = encode(features).assign(total=coarse(total), finished=finished)
    model = CoxPHFitter(penalizer=min(50 / len(rows), 0.3) + 0.01).fit(rows, "total", "finished", batch_mode=True)

    def predict(test: pd.DataFrame, t: float) -> np.ndarray:
        curves = model.predict_survival_function(encode(test))
        return quantiles_of(curves.index.to_numpy(), curves.to_numpy().T, t)

    return predict


def xgboost_aft(features: pd.DataFrame, total: np.ndarray, finished: np.ndarray) -> Predictor:
    import xgboost

    encode, held = encoder(features), np.arange(len(total)) % 5 == 0
    inputs, upper = encode(features).to_numpy(), np.where(finished, total, np.inf)
    learned, tested = (
        xgboost.DMatrix(inputs[rows], label_lower_bound=total[rows], label_upper_bound=upper[rows])
        for rows in (~held, held)
    )
    settings = {"objective": "survival:aft", "aft_loss_distribution": "logistic", "eta": 0.1, "max_depth": 4}
    settings |= {"base_score": np.median(total), "nthread": 1}
    stopping = {"evals": [(tested, "held")], "early_stopping_rounds": 15, "verbose_eval": False}
    scales = np.log(total).std() * np.array([0.15, 0.25, 0.4, 0.6])
    models = {s: xgboost.train(settings | {"aft_loss_distribution_scale": s}, learned, 300, **stopping) for s in scales}
    scale, model = min(models.items(), key=lambda pair: pair[1].best_score)

    def predict(test: pd.DataFrame, t: float) -> np.ndarray:
        rows = xgboost.DMatrix(encode(test).to_numpy())
        location = model.predict(rows, output_margin=True, iteration_range=(0, model.best_iteration + 1))[:, None]
        left = expit((location - np.log(max(t, 1e-300))) / scale)
        return np.exp(location - scale * logit(left * (1 - QUANTILES)))

    return predict


def forest(features: pd.DataFrame, total: np.ndarray, finished: np.ndarray) -> Predictor:
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    encode = encoder(features)
    leaf = int(np.clip(np.sqrt(len(total)) / 3, 5, 20))
    model = RandomSurvivalForest(50, min_samples_leaf=leaf, max_features=0.3, random_state=0)
    model.fit(encode(features), Surv.from_arrays(finished, coarse(total)))
    return lambda test, t: quantiles_of(
        model.unique_times_, model.predict_survival_function(encode(test), return_array=True), t
    )


PEERS = {
    name: peer
    for name, module, peer in [
        ("cox", "lifelines", cox),
        ("xgboost", "xgboost", xgboost_aft),
        ("forest", "sksurv", forest),
    ]
    if find_spec(module)
}
"""Those that are installed."""
