"""Optimal predictions in everyday cognition (2006): Figures 1 and 2, and the subjective priors."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from baserate.flows.papers.figures import prediction_figures
from baserate.flows.papers.reproduction.claims import Claim, Section
from baserate.flows.papers.reproduction.people import MEDIANS_NOTE, QUESTIONS, TYPICAL_REIGN
from baserate.flows.papers.reproduction.results import Results
from baserate.priors.arrays import Floats
from baserate.priors.building import build_prior
from baserate.priors.families import get_family
from baserate.priors.models.model import Model
from baserate.priors.models.parametric import GOTT, family_model
from baserate.priors.models.prior import Prior
from baserate.priors.subjective import Inference, erlang_from_typical, infer_prior, median_total
from baserate.sources.baseline import load_baseline
from baserate.sources.builtin import BUILTINS
from baserate.store import Store

_EXAMPLES: dict[str, list[dict[str, float]]] = {
    "gaussian": [{"mu": 15, "sigma": 4}, {"mu": 25, "sigma": 4}, {"mu": 30, "sigma": 6}],
    "power_law": [{"gamma": gamma} for gamma in (1, 1.5, 2)],
    "erlang": [{"beta": beta} for beta in (10, 18, 30)],
}
_INTRODUCTION, _TABLE_1, _RESULTS = (Section("2006", name) for name in ("Introduction", "Table 1", "Results"))


def prediction_families() -> Results:
    """Figure 1. The parameters are our own examples."""
    x = np.linspace(0.25, 50, 200)
    table = pd.concat(
        pd.DataFrame(
            {
                "family": family,
                "parameters": ", ".join(f"{name} = {value:g}" for name, value in parameters.items()),
                "x": x,
                "density": _density(family, parameters, x),
                "predicted": median_total(family_model(family, parameters), x),
            }
        )
        for family, examples in _EXAMPLES.items()
        for parameters in examples
    )
    ages, life_span = np.array([18.0, 39, 51]), family_model("gaussian", {"mu": 75, "sigma": 16})
    note = 'The text says "about 75"; ours is the paper\'s own Eq. 1. Agrees means within 2%.'
    claims = [
        _INTRODUCTION.number(f"life span at age {age:g} under gaussian(75, 16)", "75", total, note, tolerance=0.02)
        for age, total in zip(ages, median_total(life_span, ages), strict=True)
    ]
    return Results({"2006_figure_1": table}, {"2006_figure_1": prediction_figures.families(table)}, claims)


def _density(family: str, parameters: Mapping[str, float], x: Floats) -> Floats:
    if family == "power_law":
        # With gamma = 1 it cannot be normalised, so all are drawn as x^-gamma.
        return x ** -parameters["gamma"]
    return np.exp(get_family(family).log_density(x, *parameters.values()))


def everyday_predictions(store: Store) -> Results:
    """Figure 2, with the store's priors or, where it has none, the packaged baseline's."""
    priors = {name: _todays_prior(store, name) for name in (*QUESTIONS, "marriages")}
    subjective = {
        "pharaohs": family_model("erlang", {"beta": erlang_from_typical(TYPICAL_REIGN)}),
        "waiting_times": family_model("power_law", _fit(_peoples("waiting_times"), "power_law")),
    }
    shapes = pd.concat(_histogram(name, priors[name]) for name in QUESTIONS)
    curves = pd.concat(
        _curves(name, np.linspace(0.01, 1.1, 110) * max(BUILTINS[name].paper_t), priors[name], subjective.get(name))
        for name in QUESTIONS
    )
    people = pd.concat(
        _curves(name, np.array(BUILTINS[name].paper_t, float), priors[name], subjective.get(name)).assign(
            people=np.array(question.medians, float), responses=question.responses, note=MEDIANS_NOTE
        )
        for name, question in QUESTIONS.items()
    )
    titles = {name: question.title for name, question in QUESTIONS.items()}
    return Results(
        {"2006_figure_2_priors": shapes, "2006_figure_2_predictions": curves, "2006_figure_2_people": people},
        {"2006_figure_2": prediction_figures.everyday(titles, shapes, curves, people, MEDIANS_NOTE)},
        list(_everyday_claims(priors)),
    )


def _todays_prior(store: Store, name: str) -> Prior:
    if store.current(name):
        return store.load(name)
    source, parsed = BUILTINS[name], load_baseline(name)
    return build_prior(parsed.observations, unit=source.unit, plateau=source.plateau)


def _histogram(name: str, prior: Prior) -> pd.DataFrame:
    empirical = prior.part().empirical
    median, far = empirical.quantile([0.5, 0.97])
    last = 1.15 * min(far, 12 * median, prior.part().seen[1])
    # Round widths keep totals that were rounded to 1, 2 or 5 from falling unevenly into the bars.
    width = min(step * 10.0**power for power in range(-6, 12) for step in (1, 2, 5) if step * 10.0**power >= last / 40)
    edges = width * np.arange(np.ceil(last / width) + 1)
    return pd.DataFrame(
        {
            "name": name,
            "unit": prior.unit,
            "origin": prior.provenance.origin or "baseline",
            "version": prior.provenance.version,
            "lower": edges[:-1],
            "upper": edges[1:],
            "share": -np.diff(empirical.survival(edges)),
        }
    )


def _curves(name: str, t: Floats, prior: Prior, subjective: Model | None) -> pd.DataFrame:
    today = prior.forecast(t, sampling="uniform")
    return pd.DataFrame(
        {
            "name": name,
            "t": t,
            "todays_prior": today.total[:, 0],
            "extrapolated": today.extrapolated[:, 0],
            "subjective_prior": median_total(subjective, t) if subjective else np.nan,
            "gott": median_total(GOTT, t),
        }
    )


def _everyday_claims(priors: Mapping[str, Prior]) -> Iterator[Claim]:
    fits = {name: {fit.family: fit for fit in prior.part().fits if not fit.failure} for name, prior in priors.items()}
    for parameter, stated in (("mu", "75"), ("sigma", "16")):
        ours = fits["life_spans"]["gaussian"].parameters[parameter]
        yield _INTRODUCTION.from_new_data(f"life spans: Gaussian {parameter}", stated, ours)
    for gross, stated in ((40, "60"), (6, "9")):
        ours = median_total(priors["movie_grosses"].model(), np.array([gross]))[0]
        yield _INTRODUCTION.from_new_data(f"total gross after {gross} million USD", stated, ours)
    for name, question in QUESTIONS.items():
        if question.family:
            best = next(family for family in fits[name] if family in _EXAMPLES)
            note = f"By maximum likelihood on other data. The best of all families is {next(iter(fits[name]))}."
            yield _INTRODUCTION.finding(f"{name}: Gaussian, power law or Erlang", question.family, best, note)
    for name, question in QUESTIONS.items():
        if question.data_points and (data := priors[name].part().observations):
            yield _TABLE_1.from_new_data(f"{name}: data points", str(question.data_points), data.n)
    yield _RESULTS.from_new_data("pharaohs: Erlang beta", "9.34", fits["pharaohs"]["erlang"].parameters["beta"])
    lasting = priors["marriages"].model().chance_never(0)[0]
    yield _RESULTS.from_new_data('marriages: share that never end, beside those who said "forever"', "0.52", lasting)
    yield from _RESULTS.needing_people(
        {f"{name}: responses analysed": str(question.responses) for name, question in QUESTIONS.items()}
        | {"error bars of Figure 2": "68% bootstrap intervals", "median typical reign, of 35 people": "30"}
    )


def subjective_priors() -> Results:
    """The three prediction functions fitted to people's medians for pharaohs and waits, and the typical reign's."""
    beta = erlang_from_typical(TYPICAL_REIGN)
    cases = {name: _peoples(name) for name in ("pharaohs", "waiting_times")}
    typical = {f"Typical reign of {TYPICAL_REIGN} (Erlang, beta = {beta:.3g})": family_model("erlang", {"beta": beta})}
    others = {"pharaohs": typical, "waiting_times": {}}
    table = pd.DataFrame(
        {"name": name, "model": match.model, "fitted": match in inference.fits, "sum_of_squares": match.sum_of_squares}
        | {parameter: match.parameters.get(parameter, np.nan) for parameter in ("beta", "gamma", "mu", "sigma")}
        for name, inference in cases.items()
        for match in (*inference.fits, *(inference.compare(*pair) for pair in others[name].items()))
    )
    panels = [
        prediction_figures.Guesses(QUESTIONS[name].title, BUILTINS[name].unit, inference, others[name])
        for name, inference in cases.items()
    ]
    waits = cases["waiting_times"]
    claims = [
        _RESULTS.number(f"Erlang beta for a typical reign of {TYPICAL_REIGN}", "17.9", beta),
        _RESULTS.finding("best fit to people's waiting times", "power_law", waits.fits[0].model, MEDIANS_NOTE),
        _RESULTS.number("gamma of people's waiting times", "2.43", _fit(waits, "power_law")["gamma"], MEDIANS_NOTE),
    ]
    figure = prediction_figures.guesses(panels, MEDIANS_NOTE)
    return Results({"2006_subjective_priors": table}, {"2006_subjective_priors": figure}, claims)


def _peoples(name: str) -> Inference:
    return infer_prior(BUILTINS[name].paper_t, QUESTIONS[name].medians)


def _fit(inference: Inference, family: str) -> Mapping[str, float]:
    return next(fit.parameters for fit in inference.fits if fit.model == family)
