"""From mere coincidences to meaningful discoveries (2007): the model's side of Experiments 1 to 5."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from baserate.flows.papers.figures import coincidence_figures
from baserate.flows.papers.reproduction.claims import Claim, Section
from baserate.flows.papers.reproduction.results import Results
from baserate.flows.papers.reproduction.stimuli import DATE_SETS, FLIPS, HEADS, PATTERNS, SQUARE, mixture_points
from baserate.priors.coincidences import Belief, power_transform, score_coin, score_dates, score_space
from baserate.priors.coincidences.dates.filters import FILTERS, paper_weights
from baserate.priors.coincidences.dates.year import DAYS

# The median priors and the exponents that the paper fitted to its participants.
_PRIORS = {
    "coincidence": {"psychokinesis": 0.0004, "genetics": 0.23},
    "posterior": {"psychokinesis": 0.0011, "genetics": 0.20},
}
_SPACE_GAMMA = 0.32
_DATE_GAMMAS = {"full": 0.60, "without-sizes": 1.0, "uniform-prior": 0.80, "unit-weights": 0.002}
_DATE_CORRELATIONS = {
    "full": ("0.921", "0.958"),
    "without-sizes": ("0.12", "-0.079"),
    "uniform-prior": ("0.776", "0.806"),
    "unit-weights": ("0.099", "0.158"),
}
_SHIPMENT_GAMMAS = {(1, 1): 0.59, (9.99, 0.01): 1.0}


def coins() -> Results:
    """Experiment 1."""
    heads = np.arange(45, FLIPS + 1)
    table = pd.DataFrame(
        {"question": question, "story": story, "prior_probability": prior, "heads": count, "flips": FLIPS}
        | {"is_stimulus": count in HEADS, "log_bayes_factor": strength}
        | {"posterior": Belief(prior).posterior(strength), "verdict": Belief(prior).verdict(strength)}
        for question, priors in _PRIORS.items()
        for story, prior in priors.items()
        for count, strength in zip(heads, score_coin(heads, FLIPS).log_bayes_factor, strict=True)
    )
    name = "2007_experiment_1"
    return Results({name: table}, {name: coincidence_figures.coins(table)}, list(_coin_claims()))


def _coin_claims() -> Iterator[Claim]:
    kinds, flips = Section("2007", "Section 2"), Section("2007", "Section 3.3")
    for heads, stated in ((5, "252"), (10, "1")):
        ways = 1024 * float(score_coin(heads, 10).kind_probability)
        yield kinds.number(f"sequences of 10 flips with {heads} heads", stated, ways)
    for heads, count, stated in ((4, 4, "0.0625"), (2, 4, "0.375"), (15, 23, "0.0584")):
        ours = float(score_coin(heads, count).kind_probability)
        yield kinds.number(f"probability of the kind {heads} heads in {count}", stated, ours)
    for heads, stated in ((4, "10.5"), (2, "0.13")):
        ours = float(np.exp(score_coin(heads, 4, alternative=0.9).log_bayes_factor))
        yield flips.number(f"likelihood ratio of {heads} heads in 4, at a rate of 0.9", stated, ours)
    strengths = dict(zip(("4 of 4", "15 of 23"), score_coin([4, 15], [4, 23]).log_bayes_factor, strict=True))
    yield flips.finding("heads, by strength", " > ".join(strengths), _by_strength(strengths))
    yield from Section("2007", "Experiment 1").needing_people(
        {
            f"median prior: {story}, {question} question": f"{prior:g}"
            for question, priors in _PRIORS.items()
            for story, prior in priors.items()
        }
        | {'correlation of "coincidence" answers with rated probability': "-0.98"}
        | {"F of story, count and both: ratings": "9.30, 91.60, 7.86"}
        | {"F of story, count and both: answers": "18.78, 99.01, 39"}
    )


def patterns(seed: int) -> Results:
    """Experiments 2 and 4, which share their stimuli and so the model's answers."""
    random = np.random.default_rng(seed)
    basic = mixture_points(random)
    rows, points = [], []
    for varied, stimuli in PATTERNS.items():
        for stimulus, settings in stimuli.items():
            drawn = mixture_points(random, **settings) if settings else basic
            score, key = score_space(drawn, SQUARE, seed=seed), {"varied": varied, "stimulus": stimulus}
            rows.append(key | {"log_bayes_factor": score.log_bayes_factor, "standard_error": score.standard_error})
            points.append(pd.DataFrame(key | {"x": drawn[:, 0], "y": drawn[:, 1], "membership": score.membership}))
    table, all_points = _with_strength(pd.DataFrame(rows), _SPACE_GAMMA), pd.concat(points)
    name = "2007_experiments_2_and_4"
    return Results(
        {name: table, f"{name}_points": all_points},
        {name: coincidence_figures.patterns(table, all_points)},
        list(_pattern_claims(table)),
    )


def _pattern_claims(table: pd.DataFrame) -> Iterator[Claim]:
    bombs, lemurs = Section("2007", "Experiment 2"), Section("2007", "Experiment 4")
    for varied, step in (("number", -1), ("proportion", 1)):
        rows = table[table["varied"] == varied][::step]
        strengths = dict(zip(rows["stimulus"], rows["log_bayes_factor"], strict=True))
        note = "The paper's own points are not available; these are new draws from its Table 1."
        yield bombs.finding(f"strength by {varied}", " > ".join(strengths), _by_strength(strengths), note)
    yield from bombs.needing_people(
        _fits_to_people("model", "0.965", "0.981", _SPACE_GAMMA)
        | {"F of number, proportion, spread, location and chance": "22.89, 10.18, 12.03, 2.0, 0.41"}
    )
    yield from lemurs.needing_people(
        {"rank correlation with Experiment 2": "0.993", "correlation with Experiment 2": "0.995"}
        | {"F of number, proportion, spread, location and chance": "54.91, 54.27, 51.10, 13.07, 0.64"}
    )


def dates() -> Results:
    """Experiment 3 with the ablations of Figure 9, and Experiment 5 with its two priors on alpha."""
    birthdays = pd.concat(_date_scores(model, (1, 1), gamma) for model, gamma in _DATE_GAMMAS.items())
    shipments = pd.concat(_date_scores("full", alpha, gamma) for alpha, gamma in _SHIPMENT_GAMMAS.items())
    return Results(
        {"2007_experiment_3": birthdays, "2007_experiment_5": shipments},
        {
            "2007_experiment_3": coincidence_figures.birthdays(birthdays),
            "2007_experiment_5": coincidence_figures.shipments(shipments),
        },
        list(_date_claims(birthdays.pivot(index="stimulus", columns="model", values="log_bayes_factor"))),
    )


def _date_scores(model: str, alpha: tuple[float, float], gamma: float) -> pd.DataFrame:
    rows = []
    for stimulus, listed in DATE_SETS.items():
        score = score_dates(listed.split(", "), alpha=alpha, ablation=None if model == "full" else model)
        rows.append(
            {"model": model, "alpha": f"Beta{alpha}", "stimulus": stimulus, "dates": listed}
            | {"log_bayes_factor": score.log_bayes_factor, "best_filter": score.filters[0].description}
        )
    return _with_strength(pd.DataFrame(rows), gamma)


def _date_claims(strengths: pd.DataFrame) -> Iterator[Claim]:
    model, birthdays, shipments = (Section("2007", name) for name in ("Section 9", "Experiment 3", "Experiment 5"))
    all_differ = np.cumprod(1 - np.arange(DAYS) / DAYS)
    yield model.number("people for an even chance of a shared birthday", "23", int(np.argmax(all_differ < 0.5)) + 1)
    yield model.number("filters", "11358", FILTERS)
    yield model.number("filters that are runs of 3 to 31 days", "10585", int(np.sum(paper_weights() < 1)))
    for order in (["4 on one day", "4 on the 17th", "4 in one month"], [f"{n} unrelated" for n in (2, 4, 6, 8)]):
        ours = _by_strength({name: strengths["full"][name] for name in order})
        yield birthdays.finding("sets of dates, by strength", " > ".join(order), ours)
    others = {"F of the sets of dates": "185.55", "people, of 73, who saw a pattern in unrelated dates": "23"}
    yield from _ablation_claims(birthdays, strengths)
    yield from birthdays.needing_people(others)
    r, s = max(_SHIPMENT_GAMMAS)
    yield shipments.number(f"mean of Beta({r}, {s})", "0.999", r / (r + s))
    yield from shipments.needing_people(
        {"rank correlation with Experiment 3": "0.903", "correlation with Experiment 3": "0.927"}
        | {"uniform alpha: correlation with people": "0.840", "uniform alpha: gamma": "0.59"}
        | {"alpha near 1: correlation with people": "0.916", "alpha near 1: gamma": "1"}
        | {"F of the sets of dates": "36.53"}
    )


def _ablation_claims(birthdays: Section, strengths: pd.DataFrame) -> Iterator[Claim]:
    """A correlation is the cosine of an angle, so two of them set limits to the third."""
    to_people = math.acos(float(_DATE_CORRELATIONS["full"][0]))
    for name, (by_rank, linear) in _DATE_CORRELATIONS.items():
        stated = _fits_to_people(f"{name} model", by_rank, linear, _DATE_GAMMAS[name])
        if name != "full":
            quantity, with_full = next(iter(stated)), strengths[name].corr(strengths["full"], method="spearman")
            note = (
                f"As the text defines it, this model has a rank correlation of {with_full:.2f} with the full model on "
                "the 14 printed sets. With the full model's stated correlation with people, that gives these limits."
            )
            low, high = (math.cos(math.acos(with_full) + turn) for turn in (to_people, -to_people))
            yield birthdays.bounded(quantity, stated.pop(quantity), low, high, note)
        yield from birthdays.needing_people(stated)


def _with_strength(table: pd.DataFrame, gamma: float) -> pd.DataFrame:
    """Adds what the paper compares with people's ratings."""
    return table.assign(gamma=gamma, transformed=power_transform(table["log_bayes_factor"], gamma))


def _fits_to_people(model: str, by_rank: str, linear: str, gamma: float) -> dict[str, str]:
    return {
        f"{model}: rank correlation with people": by_rank,
        f"{model}: correlation with people": linear,
        f"{model}: gamma": f"{gamma:g}",
    }


def _by_strength(strengths: Mapping[str, float]) -> str:
    return " > ".join(sorted(strengths, key=lambda name: -strengths[name]))
