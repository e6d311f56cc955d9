"""The mathematics: observations, fits, priors and forecasts. No files, network or clock."""

from baserate.priors.bootstrap import Bootstrap, bootstrap_fit
from baserate.priors.errors import BaserateError, InputError
from baserate.priors.families import FAMILIES, get_family
from baserate.priors.fitting import Fit, fit, fit_groups, rank_fits
from baserate.priors.forecast import family_model, parse_spec
from baserate.priors.observations import Observations
from baserate.priors.prior import Prior, build_prior, prior_from_family
from baserate.priors.tails import Tail, fit_tail

__all__ = [
    "FAMILIES",
    "BaserateError",
    "Bootstrap",
    "Fit",
    "InputError",
    "Observations",
    "Prior",
    "Tail",
    "bootstrap_fit",
    "build_prior",
    "family_model",
    "fit",
    "fit_groups",
    "fit_tail",
    "get_family",
    "parse_spec",
    "prior_from_family",
    "rank_fits",
]
