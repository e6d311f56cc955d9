"""From the strength of a coincidence and a prior to a verdict (Sections 3.2 and 14.2)."""

import math
from dataclasses import dataclass

from scipy.special import expit, logit

from baserate.priors.errors import InputError

_ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class Belief:
    """How plausible a hidden cause was beforehand, and how probable it must become to count.

    Args:
        prior_probability: Of a hidden cause.
        non_events: Opportunities on which nothing happened.
        non_event_ratio: P(nothing happens | a cause) / P(nothing happens | chance) on one opportunity.
        mere_below: The posterior below which a coincidence is a mere one.
        evidence_above: The posterior above which it is evidence.

    >>> Belief(0.001).verdict(4.53), Belief(0.5).verdict(4.53)
    ('mere coincidence', 'evidence')
    """

    prior_probability: float
    non_events: float = 0
    non_event_ratio: float | None = None
    mere_below: float = 0.1
    evidence_above: float = 0.9

    def __post_init__(self) -> None:
        if not 0 < self.prior_probability < 1:
            raise InputError(f"The prior probability must be above 0 and below 1, not {self.prior_probability:g}.")
        if not 0 <= self.mere_below <= self.evidence_above <= 1:
            raise InputError("The cuts must be two probabilities, the lower first, such as 0.1,0.9.")
        if not 0 <= self.non_events < math.inf:
            raise InputError(f"The number of non-events must be 0 or more, not {self.non_events:g}.")
        if self.non_event_ratio is None:
            if self.non_events:
                raise InputError(
                    "Non-events need a non-event ratio: how likely an opportunity is to pass with nothing happening "
                    "if the cause is real, divided by the same under chance. For example 0.99."
                )
        elif not 0 < self.non_event_ratio <= 1:
            raise InputError(f"The non-event ratio must be above 0 and at most 1, not {self.non_event_ratio:g}.")

    @property
    def log_prior_odds(self) -> float:
        """After the non-events, which lower the prior and leave the strength alone (Eq. 11)."""
        return float(logit(self.prior_probability)) + self.non_events * math.log(self.non_event_ratio or 1)

    def posterior(self, log_bayes_factor: float) -> float:
        """The probability of a hidden cause (Eq. 4). At a strength of 0 it is the prior after the non-events."""
        return float(expit(log_bayes_factor + self.log_prior_odds))

    def verdict(self, log_bayes_factor: float) -> str:
        if log_bayes_factor <= _ROUNDING_ERROR:
            return "no coincidence"
        posterior = self.posterior(log_bayes_factor)
        if posterior < self.mere_below:
            return "mere coincidence"
        return "evidence" if posterior > self.evidence_above else "suspicious coincidence"
