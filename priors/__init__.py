"""The mathematics: observations, fits, priors and forecasts. No files, network or clock."""

from baserate.priors.errors import BaserateError, InputError
from baserate.priors.observations import Observations

__all__ = ["BaserateError", "InputError", "Observations"]
