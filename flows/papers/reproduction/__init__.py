"""Both papers, computed again: plain steps that the `reproduce` flow runs. None uses the network."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd

from baserate.flows.papers.reproduction import coincidences, predictions
from baserate.flows.papers.reproduction.claims import Claim
from baserate.flows.papers.reproduction.results import Results
from baserate.flows.steps.runner import Runner
from baserate.store import Store


def reproduce_papers(folder: Path, store: Store, seed: int = 0, runner: Runner | None = None) -> list[Claim]:
    """Writes every table and figure into the folder, and returns the rows of its `comparison.parquet`."""
    runner = runner or Runner("papers", None)
    steps: dict[str, Callable[[], Results]] = {
        "2006 Figure 1": predictions.prediction_families,
        "2006 Figure 2": partial(predictions.everyday_predictions, store),
        "2006 subjective priors": predictions.subjective_priors,
        "2007 Experiment 1": coincidences.coins,
        "2007 Experiments 2 and 4": partial(coincidences.patterns, seed),
        "2007 Experiments 3 and 5": coincidences.dates,
    }
    folder.mkdir(parents=True, exist_ok=True)
    claims = [claim for label, step in steps.items() for claim in runner.run(label, _write, step, folder)]
    comparison = Results({"comparison": pd.DataFrame(map(asdict, claims))})
    runner.run("compare with the papers", comparison.write, folder)
    return claims


def _write(step: Callable[[], Results], folder: Path) -> list[Claim]:
    results = step()
    results.write(folder)
    return results.claims
