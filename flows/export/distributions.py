"""A fitted family as a SciPy distribution."""

from collections.abc import Callable
from math import exp
from typing import Any

import numpy as np

from baserate.priors import Fit, InputError, family_model
from baserate.priors.families import get_family
from baserate.priors.models.model import Model
from baserate.priors.models.parametric import FamilyModel, PowerLaw

IN_SCIPY: dict[str, Callable[..., tuple[str, dict[str, float]]]] = {
    "gaussian": lambda mu, sigma: ("norm", {"loc": mu, "scale": sigma}),
    "power_law": lambda gamma, x_min: ("pareto", {"b": gamma - 1, "scale": x_min}),
    "erlang": lambda beta: ("gamma", {"a": 2, "scale": beta}),
    "exponential": lambda scale: ("expon", {"scale": scale}),
    "gamma": lambda shape, scale: ("gamma", {"a": shape, "scale": scale}),
    "weibull": lambda shape, scale: ("weibull_min", {"c": shape, "scale": scale}),
    "loglogistic": lambda shape, scale: ("fisk", {"c": shape, "scale": scale}),
    "lomax": lambda shape, scale: ("lomax", {"c": shape, "scale": scale}),
    "lognormal": lambda mu, sigma: ("lognorm", {"s": sigma, "scale": exp(mu)}),
    "gompertz": lambda shape, rate: ("gompertz", {"c": rate / shape, "scale": 1 / shape}),
}
"""SciPy's name and arguments. Its gengamma is left out: the scale overflows for the small q that real data give."""


def to_scipy(fitted: Fit | Model) -> Any:
    """A frozen `scipy.stats` distribution. With a cure fraction, the quantiles above 1 - cure are inf.

    Args:
        fitted: A fit, or a family's model.

    >>> from baserate.priors import parse_spec
    >>> float(to_scipy(parse_spec("erlang(beta=10)")).mean())
    20.0
    """
    from scipy import stats

    name, parameters = family_and_parameters(fitted)
    if name in IN_SCIPY:
        known_as, arguments = IN_SCIPY[name](**parameters)
        return getattr(stats, known_as)(**arguments)
    family, model, values = get_family(name), family_model(name, parameters), parameters.values()

    class Distribution(stats.rv_continuous):
        def _logpdf(self, x: Any) -> Any:
            return family.log_density(x, *values)

        def _pdf(self, x: Any) -> Any:
            return np.exp(self._logpdf(x))

        def _logsf(self, x: Any) -> Any:
            return family.log_survival(x, *values)

        def _sf(self, x: Any) -> Any:
            return np.exp(self._logsf(x))

        def _cdf(self, x: Any) -> Any:
            return -np.expm1(self._logsf(x))

        def _ppf(self, q: Any) -> Any:
            return model.predict(0, np.ravel(q)).reshape(np.shape(q))

        def _munp(self, n: int) -> Any:
            return np.inf if model.endless else super()._munp(n)

    return Distribution(a=0, name=name)()


def family_and_parameters(fitted: Fit | Model) -> tuple[str, dict[str, float]]:
    """Of a fit or of a family's model. Whatever is not a proper distribution of a family is refused."""
    if isinstance(fitted, Fit):
        if fitted.failure:
            raise InputError(f"The family {fitted.family} could not be fitted: {fitted.failure}. Export another.")
        fitted = family_model(fitted.family, fitted.parameters)
    if isinstance(fitted, FamilyModel):
        return fitted.family.name, dict(zip(fitted.family.parameters, fitted.parameters, strict=True))
    if not isinstance(fitted, PowerLaw):
        raise InputError("Only a family can be exported as a distribution. Choose a family, or export SQL or a sample.")
    if fitted.gamma <= 1 or not fitted.x_min:
        raise InputError(
            "A power law is a distribution only with an x_min and with gamma above 1, and Gott's rule never is. "
            "Export its prediction function as SQL."
        )
    return "power_law", {"gamma": fitted.gamma, "x_min": fitted.x_min}
