"""A table of guesses: the priors behind them, set beside stored priors, and saved like any other."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from baserate.flows.papers.studies.cases import Reading, Row, rows_of
from baserate.priors.arrays import Floats
from baserate.priors.errors import InputError
from baserate.priors.models.model import Model
from baserate.priors.models.parametric import GOTT, is_spec, parse_spec
from baserate.priors.models.prior import Prior, prior_from_family
from baserate.priors.models.provenance import Provenance
from baserate.priors.subjective import Inference, Match, infer_prior
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import distinct, fold
from baserate.sources.values.column_names import unit_in_name
from baserate.sources.values.table import Table
from baserate.sources.values.units import seconds_in
from baserate.store import Store

_GUESS_COLUMNS = ("guess", "total", "prediction", "predicted", "predicted total", "t total", "answer", "median")
_FOREVER = re.compile(
    r"\W*((it|they|will|lasts?|goes|go|on|probably|hopefully) )*"
    r"(for ?ever|never( ends?)?|endless|indefinitely|infinite|infinity|(for )?eternity|for life|(un)?till? death\D*)\W*"
)


@dataclass(frozen=True)
class Study:
    """The guesses of one case."""

    name: str
    unit: str
    inference: Inference
    others: Mapping[str, Model]

    @property
    def matches(self) -> list[Match]:
        """The fits, then the models to compare with."""
        others = {**self.others, "gott": GOTT}
        return [*self.inference.fits, *(self.inference.compare(*other) for other in others.items())]

    def median_rows(self) -> list[Row]:
        """A row for each t, with what each model predicts there."""
        predictions = {match.model: match.predicted for match in self.matches}
        return [{"group": self.name} | row for row in rows_of(asdict(self.inference.medians) | predictions)]

    def match_rows(self) -> list[Row]:
        inference = self.inference
        return [
            {
                "group": self.name,
                "model": match.model,
                "parameters": dict(match.parameters),
                "rank": rank if match in inference.fits and not match.failure else None,
                "sum_of_squares": match.sum_of_squares,
                "rms_error": match.rms_error,
                "failure": match.failure,
                "unit": self.unit,
                "answers": int(inference.medians.answers.sum()),
                "dropped": dict(inference.dropped),
                "forever_share": inference.forever_share,
                "medians": rows_of(asdict(inference.medians) | {"predicted": match.predicted}),
            }
            for rank, match in enumerate(self.matches, 1)
        ]

    def prior(self, family: str = "") -> Prior:
        """The best fit, or that of the family."""
        fit = next(fit for fit in self.inference.fits if family in ("", fit.model))
        if fit.failure:
            raise InputError(f"There is no {family or 'fitted'} prior to save: {fit.failure}.")
        population = f"Inferred from {self.inference.medians.answers.sum():,} guesses."
        return subjective_prior(fit.model, fit.parameters, self.unit, population, self.inference.dropped)


def subjective_prior(
    family: str, parameters: Mapping[str, float], unit: str, population: str, dropped: Mapping[str, int]
) -> Prior:
    provenance = Provenance(origin="subjective", population=population, dropped=dropped)
    return replace(prior_from_family(family, parameters, sampling="uniform", unit=unit), provenance=provenance)


def load_others(references: Sequence[str], location: str | None) -> dict[str, Prior | Model]:
    """Stored priors by name, and models written like "erlang(beta=9.34)"."""
    return {ref: parse_spec(ref) if is_spec(ref) else Store(location).load(ref) for ref in references}


def common_unit(unit: str, others: Mapping[str, Prior | Model]) -> str:
    """The unit of the guesses: as given, else that of the stored priors, with which it must agree."""
    for name, other in others.items():
        if isinstance(other, Prior) and other.unit:
            unit = unit or other.unit
            if (seconds_in(unit) or fold(unit)) != (seconds_in(other.unit) or fold(other.unit)):
                raise InputError(
                    f"The prior {name} is in {other.unit}, but the guesses are in {unit}. Write the guesses in "
                    f"{other.unit}, or each with its unit, and leave out --unit."
                )
    return unit


def study_guesses(
    address: str, reading: Reading, t: str, guess: str, unit: str, others: Mapping[str, Prior | Model], seed: int
) -> list[Study]:
    table = reading.open(address, t, guess)
    guess = guess or reading.only_column(table, _GUESS_COLUMNS, "guesses", "--guess", taken=t)
    unit = unit or unit_in_name(t) or unit_in_name(guess)
    so_far, guesses = _amounts(table, t, unit), _amounts(table, guess, unit)
    texts, codes = distinct(table.cells(guess).text)
    says_forever = np.array([bool(_FOREVER.fullmatch(fold(text))) for text in texts])[codes]
    guesses = np.where(np.isnan(guesses) & says_forever, math.inf, guesses)
    studies = [
        Study(name, unit, infer_prior(so_far[rows], guesses[rows], seed=seed), _models(others, name))
        for name, rows in reading.cases(table)
    ]
    if not any(len(study.inference.medians.t) for study in studies):
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in studies[0].inference.dropped.items())
        raise InputError(
            f"No guess in {table.address} can be used ({reasons}). {t!r} must hold the amount so far and {guess!r} "
            "the predicted total, not what remains. Name other columns with --t and --guess."
        )
    return studies


def _amounts(table: Table, column: str, unit: str) -> Floats:
    """NaN for all that is not one number, such as "no idea" or "10 to 20"."""
    cells = table.cells(column)
    amounts = read_amounts(cells, table.notation, unit)
    if amounts.is_time.any() and not unit:
        raise InputError(
            f"{cells.cite(int(amounts.is_time.argmax()))} names a unit of time. "
            "Say with --unit which unit the plain numbers are in, such as --unit minutes."
        )
    lower, upper = amounts.in_unit(cells, unit, unit_in_name(cells.name))
    return np.where(lower == upper, lower, np.nan)


def _models(others: Mapping[str, Prior | Model], case: str) -> dict[str, Model]:
    """A stored prior answers with its group of the case's name, if it has one."""
    return {
        name: other.model("best", case if case in other.groups else "") if isinstance(other, Prior) else other
        for name, other in others.items()
        if other is not GOTT
    }
