"""Coincidences as evidence for a hidden cause (Griffiths and Tenenbaum, 2007).

The strength of a coincidence is the natural log of the Bayes factor of a cause over chance.
"""

from baserate.priors.coincidences.coin import score_coin
from baserate.priors.coincidences.dates import day_frequencies, score_date_groups, score_dates
from baserate.priors.coincidences.judgments import (
    fit_power_transform,
    power_transform,
    prior_from_answers,
    prior_from_ratings,
)
from baserate.priors.coincidences.space import score_space
from baserate.priors.coincidences.verdict import Belief

__all__ = [
    "Belief",
    "day_frequencies",
    "fit_power_transform",
    "power_transform",
    "prior_from_answers",
    "prior_from_ratings",
    "score_coin",
    "score_date_groups",
    "score_dates",
    "score_space",
]
