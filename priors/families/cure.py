"""A share `cure` of items never ends; the rest follow a family: S(x) = cure + (1 - cure) S0(x)."""

from dataclasses import replace
from typing import Any

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.families.mixture import log_mix
from baserate.priors.fitting import jets
from baserate.priors.fitting.family import SHARE, Family
from baserate.priors.fitting.jets import Jet
from baserate.priors.fitting.likelihood import At, Form, Reparameterised, RowTerm, RowTerms, WorkingParameter
from baserate.priors.fitting.sample import StandardSample


def with_cure(family: Family) -> Family:
    """The family `<name>_cure`, with the share that never ends as its last parameter."""
    return Family(
        f"{family.name}_cure",
        {**family.domains, "cure": SHARE},
        lambda x, *parameters: np.log1p(-parameters[-1]) + family.density_formula(x, *parameters[:-1]),
        lambda x, *parameters: log_mix(0.0, family.survival_formula(x, *parameters[:-1]), parameters[-1]),
        _cured(family.form),
    )


def _cured(form: Form) -> Form:
    """The last working parameter is c = -log(1 - cure), which is 0 where all items end."""
    last, inner_change = len(form.parameters), form.reparameterise

    def starts(sample: StandardSample) -> list[tuple[Any, ...]]:
        """Either the running items will mostly end, or mostly will not."""
        share = sample.running_share
        lasting = np.where(share > 0, -np.log1p(-0.8 * share), np.nan)
        return [(*start, 0.1 * share) for start in form.starts(sample)] + [
            (*start, lasting) for start in form.starts(sample.without_running())
        ]

    def reparameterise(*theta: Floats) -> Reparameterised:
        assert inner_change
        values, slopes, bends = inner_change(*theta[:last])
        return Reparameterised((*values, theta[last]), {**slopes, (last, last): 1}, bends)

    return replace(
        form,
        terms=RowTerms(_ended(form.terms.density), _lasting(form.terms.survival), _ended(form.terms.interval)),
        parameters=(*form.parameters, WorkingParameter(low=0.0)),
        starts=starts,
        natural=lambda *given: (*form.natural(*given[:-1]), -np.expm1(-given[-1])),
        reparameterise=reparameterise if inner_change else None,
        if_all_late=form.if_all_late and _cured(form.if_all_late),
    )


def _widened(inner: Jet) -> Jet:
    size = jets.size_of(inner)
    jet = np.zeros((jets.height(size + 1), inner.shape[1]))
    jet[jets.rows_within(size + 1, 0, size)] = inner
    return jet


def _ended(term: RowTerm) -> RowTerm:
    def ended(y: Floats, at: At) -> Jet:
        jet = _widened(term(y, at.part(0, -1)))
        jet[0] -= at.each(at.theta[-1])
        jet[len(at.theta)] = -1
        return jet

    return ended


def _lasting(term: RowTerm) -> RowTerm:
    def lasting(y: Floats, at: At) -> Jet:
        size, c = len(at.theta) - 1, at.each(at.theta[-1])
        inner = term(y, at.part(0, -1))
        value = np.logaddexp(np.log(-np.expm1(-c)), inner[0] - c)
        will_end, odds = np.exp(inner[0] - c - value), np.expm1(np.minimum(-value, 100))
        # An item far past the family's range is certainly cured, whatever the family's derivatives there.
        inner[:, will_end == 0] = 0
        slopes = inner[1 : size + 1]
        jet = _widened(inner * will_end)
        jets.add_outer(jet, jet[1 : size + 1] * (1 - will_end), slopes)
        jet[-size - 1 : -1] = -(1 + odds) * jet[1 : size + 1]
        jet[0], jet[size + 1], jet[-1] = value, odds, -odds * (1 + odds)
        return jet

    return lasting
