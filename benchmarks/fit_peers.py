"""SciPy, lifelines and SurPyval behind one signature: raw arrays in, parameters in baserate's terms out."""

from typing import NamedTuple

import lifelines
import numpy as np
import surpyval
from scipy import stats


class Rows(NamedTuple):
    lower: np.ndarray
    upper: np.ndarray
    entry: np.ndarray | None = None

    @property
    def has_intervals(self) -> bool:
        return bool(((self.lower < self.upper) & np.isfinite(self.upper)).any())


class Unsupported(Exception):
    """The peer has no such family, or takes no such rows."""


def _prentice(k, power, _, scale):
    return np.log(scale) + np.log(k) / power, 1 / (abs(power) * np.sqrt(k)), np.sign(power) / np.sqrt(k)


_SCIPY = {
    "weibull": (stats.weibull_min, lambda shape, _, scale: (shape, scale)),
    "gamma": (stats.gamma, lambda shape, _, scale: (shape, scale)),
    "lognormal": (stats.lognorm, lambda sigma, _, scale: (np.log(scale), sigma)),
    "loglogistic": (stats.fisk, lambda shape, _, scale: (shape, scale)),
    "generalized_gamma": (stats.gengamma, _prentice),
    "exponential": (stats.expon, lambda _, scale: (scale,)),
    "erlang": (stats.gamma, lambda _, __, scale: (scale,)),
    "gaussian": (stats.norm, lambda mu, sigma: (mu, sigma)),
    "gompertz": (stats.gompertz, lambda c, _, scale: (1 / scale, c / scale)),
    "lomax": (stats.lomax, lambda shape, _, scale: (shape, scale)),
}
_LIFELINES = {
    "weibull": (lifelines.WeibullFitter, lambda scale, shape: (shape, scale)),
    "lognormal": (lifelines.LogNormalFitter, lambda mu, sigma: (mu, sigma)),
    "loglogistic": (lifelines.LogLogisticFitter, lambda scale, shape: (shape, scale)),
    "generalized_gamma": (lifelines.GeneralizedGammaFitter, lambda mu, log_sigma, q: (mu, np.exp(log_sigma), q)),
    "exponential": (lifelines.ExponentialFitter, lambda scale: (scale,)),
}
SURPYVAL = {
    "weibull": (surpyval.Weibull, lambda scale, shape: (shape, scale)),
    "gamma": (surpyval.Gamma, lambda shape, rate: (shape, 1 / rate)),
    "lognormal": (surpyval.LogNormal, lambda mu, sigma: (mu, sigma)),
    "loglogistic": (surpyval.LogLogistic, lambda scale, shape: (shape, scale)),
    "generalized_gamma": (surpyval.GeneralizedGamma, lambda mu, sigma, q: (mu, sigma, q)),
    "exponential": (surpyval.Exponential, lambda rate: (1 / rate,)),
    "gaussian": (surpyval.Normal, lambda mu, sigma: (mu, sigma)),
}


def with_scipy(family: str, rows: Rows) -> tuple[float, ...]:
    if rows.entry is not None:
        raise Unsupported
    distribution, translate = _SCIPY[family]
    fixed = {"gaussian": {}, "erlang": {"floc": 0, "fa": 2}}.get(family, {"floc": 0})
    data = rows.lower if rows.lower is rows.upper else stats.CensoredData.interval_censored(rows.lower, rows.upper)
    return translate(*distribution.fit(data, **fixed))


def with_lifelines(family: str, rows: Rows) -> tuple[float, ...]:
    if family not in _LIFELINES:
        raise Unsupported
    fitter, translate = _LIFELINES[family]
    if rows.has_intervals:
        return translate(*fitter().fit_interval_censoring(rows.lower, rows.upper, entry=rows.entry).params_)
    return translate(*fitter().fit(rows.lower, np.isfinite(rows.upper), entry=rows.entry).params_)


def with_surpyval(family: str, rows: Rows) -> tuple[float, ...]:
    if family not in SURPYVAL:
        raise Unsupported
    distribution, translate = SURPYVAL[family]
    if rows.has_intervals:
        return translate(*distribution.fit(xl=rows.lower, xr=rows.upper, tl=rows.entry).params)
    return translate(*distribution.fit(rows.lower, np.isinf(rows.upper).astype(int), tl=rows.entry).params)


PEERS = {"SurPyval": with_surpyval, "SciPy": with_scipy, "lifelines": with_lifelines}
