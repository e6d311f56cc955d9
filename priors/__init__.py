"""The mathematics: observations, fits, priors and forecasts. No files, network or clock."""

from baserate.priors.errors import BaserateError, InputError
from baserate.priors.fitting import Fit, fit, fit_groups, rank_fits
from baserate.priors.forecast import family_model, parse_spec
from baserate.priors.observations import Observations
from baserate.priors.prior import Prior, build_prior, prior_from_family

__all__ = [
    "BaserateError",
    "Fit",
    "InputError",
    "Observations",
    "Prior",
    "build_prior",
    "family_model",
    "fit",
    "fit_groups",
    "parse_spec",
    "prior_from_family",
    "rank_fits",
]
