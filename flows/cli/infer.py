"""`baserate infer`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from baserate.flows.cli.options import (
    json_option,
    plot_option,
    seed_option,
    store_option,
    table_output_option,
)
from baserate.flows.cli.output import deliver, print_rows, say, write_rows
from baserate.flows.cli.study_options import reading_options
from baserate.flows.text import note, readable
from baserate.priors.errors import InputError

if TYPE_CHECKING:
    from baserate.flows.papers.studies.cases import Reading
    from baserate.flows.papers.studies.guesses import Study
    from baserate.priors.models.prior import Prior

_MOST_MEDIANS_SHOWN = 40


@click.command()
@click.argument("address", metavar="[FILE|URL]", required=False)
@click.option("--t", "t", metavar="COL", default="t", show_default=True, help="The amount so far.")
@click.option("--guess", metavar="COL", default="", help="The predicted total. Default: the one column that can be.")
@click.option("--unit", metavar="U", default="", help="The unit of plain numbers, such as minutes.")
@click.option("--typical", metavar="X", help="A typical total, read as the median of an Erlang prior.")
@click.option("--compare", metavar="NAME|SPEC", multiple=True, help="Also set the guesses beside this prior.")
@click.option("--save", metavar="NAME", help="Store the prior, for `baserate predict NAME`.")
@click.option("--family", type=click.Choice(["gaussian", "power_law", "erlang"]), help="Save this fit, not the best.")
@table_output_option("--output", "the fits")
@table_output_option("--medians-output", "the medians and each model's predictions")
@plot_option
@json_option
@seed_option
@store_option
@reading_options
def infer_command(
    address: str | None,
    t: str,
    guess: str,
    unit: str,
    typical: str | None,
    compare: tuple[str, ...],
    save: str | None,
    family: str | None,
    output: Path | None,
    medians_output: Path | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
    location: str | None,
    reading: "Reading",
) -> None:
    """Find the prior behind people's guesses.

    Each row of FILE holds an amount so far, t, and someone's predicted total. The Gaussian, power-law and Erlang
    prediction functions are fitted to the median guess at each t, under the uniform rule. Answers that are not numbers
    or are below t are dropped and counted. With no FILE, --typical gives a prior from one value.

    \b
    Example:
      baserate infer guesses.csv --t waited --guess total --unit minutes --compare waiting_times
      baserate infer --typical 30 --unit years --save reigns
    """
    from baserate.flows.papers.studies import guesses
    from baserate.priors.subjective import erlang_from_typical
    from baserate.sources.values.units import parse_amount

    if not address and (typical is None or compare or plot or medians_output or family or reading.by):
        raise InputError("Give a file of guesses. Without one, only --typical works, with --unit, --save and --output.")
    if save and reading.by:
        raise InputError("--save stores one prior. Choose the case with --where in place of --by.")
    others = guesses.load_others(compare, location)
    unit = guesses.common_unit(unit, others)
    if typical is not None:
        parameters = {"beta": erlang_from_typical(parse_amount(typical, unit))}
        prior = guesses.subjective_prior("erlang", parameters, unit, f"From a typical total of {typical}.", {})
        others[f"typical {typical}"] = prior
    if address:
        studies = guesses.study_guesses(address, reading, t, guess, unit, others, seed)
        if plot:
            _draw(studies, plot, address)
        if medians_output:
            write_rows([row for study in studies for row in study.median_rows()], medians_output, address)
        _show(studies, as_json, output, address)
    else:
        deliver([{"model": "erlang", "parameters": parameters, "unit": unit}], as_json, output)
    if save:
        _save(studies[0].prior(family or "") if address else prior, save, location)


def _show(studies: list["Study"], as_json: bool, output: Path | None, address: str) -> None:
    if as_json or output:
        deliver([row for study in studies for row in study.match_rows()], as_json, output, address)
        return
    for index, study in enumerate(studies):
        if index:
            say()
        say(_summary(study))
        medians = study.median_rows()
        if 0 < len(medians) <= _MOST_MEDIANS_SHOWN:
            say()
            print_rows(medians, False, list(medians[0])[1:])
        say()
        print_rows(study.match_rows(), False, ["rank", "model", "parameters", "sum_of_squares", "rms_error", "failure"])


def _summary(study: "Study") -> str:
    inference = study.inference
    text = f"{study.name}: " if study.name else ""
    text += f"{inference.medians.answers.sum():,} guesses at {len(inference.medians.t):,} values of t"
    text += f", in {study.unit}, under the uniform rule." if study.unit else ", under the uniform rule."
    if inference.dropped:
        text += f" Dropped: {', '.join(f'{count:,} {reason}' for reason, count in inference.dropped.items())}."
    if inference.forever_share > 0:
        text += f' {inference.forever_share:.1%} answer "forever".'
    return text


def _draw(studies: list["Study"], path: Path, address: str) -> None:
    from baserate.flows.destinations import access_for_rows
    from baserate.flows.papers.figures import prediction_figures
    from baserate.flows.report.drawing import save_figure

    cases = [prediction_figures.Guesses(study.name, study.unit, study.inference, study.others) for study in studies]
    save_figure(prediction_figures.guesses(cases), path, access_for_rows(path, address))
    note(f"Drew {path}")


def _save(prior: "Prior", name: str, location: str | None) -> None:
    from baserate.flows.steps import publish_prior
    from baserate.store import Store

    result, fit = publish_prior(Store(location), name, prior), prior.part().fits[0]
    note(f"Saved {fit.family}({readable(fit.parameters)}) as {name}@{result.version}. Try `baserate predict {name} T`.")
