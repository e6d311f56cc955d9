"""What a prior's features do, as rows and in plain words."""

from dataclasses import asdict
from typing import Any

from baserate.flows.forecasts.features import NOT_SERVED
from baserate.flows.text import readable
from baserate.priors.models.features.effects import Effect, effects_of
from baserate.priors.models.features.terms import LIST, NUMBER
from baserate.priors.models.prior import Prior

_MATTERS = 0.05
_MOST_DESCRIBED = 8
_ENDS_SHOWN = 2


def feature_facts(prior: Prior) -> dict[str, Any] | None:
    """The gain on held-out rows and each feature's effects, ready for JSON; None where no features are served."""
    if prior.features is None:
        return None
    effects = [
        asdict(effect) | {"factors": [{"value": value, "factor": factor} for value, factor in effect.factors]}
        for effect in effects_of(prior.features)
    ]
    return {"gain": asdict(prior.features.gain), "effects": effects}


def describe_features(prior: Prior) -> list[str]:
    """Sentences on what the features gained, and then one for each that matters; none where none were named."""
    if prior.features is None:
        return [NOT_SERVED] * bool(prior.settings.get("features"))
    gain, effects = prior.features.gain, effects_of(prior.features)
    rival = "with the groups alone" if prior.parts else "without them"
    change = f"{abs(gain.loss_saved):.0%} {'less' if gain.loss_saved >= 0 else 'more'}"
    main = [effect for effect in effects if effect.importance >= _MATTERS][:_MOST_DESCRIBED]
    lines = [
        f"Features: on {gain.items:,.0f} held-out items the pinball loss was {change} than {rival}, "
        f"and the 80% intervals covered {gain.coverage_80:.0%} of totals.",
        *(f"{effect.feature} ({effect.importance:.0%} of their effect): {_how(effect)}." for effect in main),
    ]
    rest = [effect.feature for effect in effects[len(main) :]]
    return lines + [f"These matter little: {', '.join(rest)}."] * bool(rest)


def _how(effect: Effect) -> str:
    factors = effect.factors
    if effect.kind != NUMBER:
        factors = sorted(factors, key=lambda pair: pair[1])
        factors = factors if len(factors) <= 2 * _ENDS_SHOWN + 1 else factors[:_ENDS_SHOWN] + factors[-_ENDS_SHOWN:]
    word = "at" if effect.kind == NUMBER else "with" if effect.kind == LIST else "for"
    parts = [
        f"{readable(float(f'{factor:.2g}'))} times " + ("where empty" if value is None else f"{word} {readable(value)}")
        for value, factor in factors
    ]
    return (
        f"totals are {', '.join(parts)}".replace(" times ", " times as long ", 1) if parts else "it has no common value"
    )
