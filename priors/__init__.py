"""The mathematics: observations, fits, priors and forecasts. No files, network or clock."""

from baserate.priors.bootstrap import Bootstrap, bootstrap_fit
from baserate.priors.building import build_prior
from baserate.priors.data.observations import Observations
from baserate.priors.errors import BaserateError, InputError
from baserate.priors.families import FAMILIES, get_family
from baserate.priors.models.fits import Fit, fit, fit_groups, rank_fits
from baserate.priors.models.parametric import family_model, parse_spec
from baserate.priors.models.prior import Prior, prior_from_family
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
