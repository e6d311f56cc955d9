"""`baserate list`, `show` and `evaluate`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from baserate.flows.cli.options import complete_name, group_option, json_option, plot_option, store_option
from baserate.flows.cli.output import Row, print_rows, say
from baserate.flows.text import note
from baserate.priors.errors import BaserateError

_LISTED = (
    "name",
    "description",
    "groups",
    "n",
    "median",
    "unit",
    "origin",
    "data_as_of",
    "version",
    "size",
    "last_check",
    "last_failure",
    "state",
)
_FACTS = ("population", "source_url", "licence", "citation", "origin", "data_as_of", "published_at", "sampling")
_SCORES = ("model", "sampling", "pinball_loss", "coverage_80", "share_observed", "n_tested")
_MOST_GROUPS_SHOWN = 20


@click.command("list")
@store_option
@json_option
def list_command(location: str | None, as_json: bool) -> None:
    """List the stored priors, the space that they take and the state of their sources.

    \b
    Example:
      baserate list
    """
    from baserate.flows.inspection.medians import may_be_far, median_cell
    from baserate.flows.inspection.summaries import groups_together, listing
    from baserate.store import Store

    store = Store(location)
    rows, problems = listing(store)
    if not as_json:
        rows = [row | _state(row) for row in groups_together(rows)]
        for row in filter(may_be_far, rows):
            with suppress(BaserateError):
                row["median"] = median_cell(store.load(f"{row['name']}@{row['version']}"), row)
    print_rows(rows, as_json, _LISTED)
    if not rows and not problems:
        note(f"The store {store.location} is empty. Fill it with `baserate refresh --offline` or `baserate add`.")
    for problem in problems:
        note(problem)
    if problems:
        raise SystemExit(1)


def _state(row: Row) -> dict[str, str | None]:
    state = f"failing: {row['failure']}" if row["failing"] else f"held: {row['hold_reason']}" if row["held"] else ""
    size = {"size": _in_units(row["bytes"])} | ({"n": None} if row["is_population"] else {})
    return size | {"last_check": row["checked_at"], "last_failure": row["failed_at"], "state": state}


def _in_units(size: int) -> str:
    scale, unit = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{size / scale:,.1f} {unit}"


@click.command("show")
@click.argument("name", shell_complete=complete_name)
@group_option
@plot_option
@store_option
@json_option
def show_command(name: str, group: str, plot: Path | None, location: str | None, as_json: bool) -> None:
    """Show a prior: its source, its fits and how well it predicts.

    \b
    Example:
      baserate show pharaohs --plot pharaohs.png
    """
    from baserate.flows.forecasts.question import Question
    from baserate.flows.forecasts.words import ways_of_ending
    from baserate.flows.inspection.changes import change_of, describe_change
    from baserate.flows.inspection.features import describe_features, feature_facts
    from baserate.flows.inspection.medians import median_cell
    from baserate.flows.inspection.summaries import group_rows, mean_scores
    from baserate.flows.inspection.trust import describe_scores
    from baserate.store import Store

    store = Store(location)
    ref = "@".join(store.resolve(name))
    tables = group_rows(store, ref, group, ["evaluation", "pooled_fits", "fits"])
    prior = store.load(ref)
    if plot:
        from baserate.flows.report.plots import plot_prior

        plot_prior(prior, plot, group, store.access(prior.provenance.name))
        note(f"Wrote {plot}.")
    if as_json:
        features = {"features": feature_facts(prior)}
        print_rows([{**row, "change": change_of(prior, row["group"]), **features} for row in _nested(tables)], as_json)
        return
    _print_facts(tables["prior"], partial(median_cell, prior))
    say()
    if prior.outcomes:
        say("Ways of ending, for a new item:")
        for line in ways_of_ending(Question.about(prior, "best", "survival", [0.5]), group, 0.0):
            say(f"  {line}")
        say()
    for lines in filter(None, (describe_change(prior, group), describe_features(prior))):
        for line in (*lines, ""):
            say(line)
    say("Fits to all groups together:" if tables["pooled_fits"] else "Fits:")
    print_rows(
        tables["pooled_fits"] or tables["fits"],
        False,
        ("rank", "family", "parameters", "log_likelihood", "aic", "failure"),
    )
    say()
    say(describe_scores(mean_scores(tables["evaluation"])))


def _nested(tables: dict[str, list[dict]]) -> list[Row]:
    rows: dict[str, dict] = {row["group"]: row | {"fits": [], "evaluation": []} for row in tables["prior"]}
    for table in ("fits", "evaluation"):
        for row in tables[table]:
            rows[row["group"]][table].append(row)
    return list(rows.values())


def _print_facts(rows: Sequence[Row], median_of: Callable[[Row], object]) -> None:
    head = rows[0]
    say(f"{head['name']}@{head['version']}" + (f", in {head['unit']}" if head["unit"] else ""))
    facts = [(fact.replace("_", " "), head[fact]) for fact in _FACTS if head[fact]]
    facts += [("dropped", f"{count:,}: {reason}") for reason, count in head["dropped"].items()]
    for label, text in facts + [("note", text) for text in head["notes"]]:
        say(f"  {label:13}{text}")
    say()
    largest = sorted(rows, key=lambda row: -(row["n"] or 0))[:_MOST_GROUPS_SHOWN]
    print_rows(
        [{**row, "median": median_of(row)} for row in largest],
        False,
        ("group", "n", "n_censored", "median", "best_family"),
    )
    if len(rows) > len(largest):
        say(f"and {len(rows) - len(largest):,} smaller groups; --group shows one, and --json all.")


@click.command("evaluate")
@click.argument("name", shell_complete=complete_name)
@group_option
@click.option("--backtest", "only_backtest", is_flag=True, help="Only the back-test of the backlog.")
@click.option("--track-record", is_flag=True, help="Instead, how the forecasts stored by earlier refreshes have fared.")
@store_option
@json_option
def evaluate_command(
    name: str, group: str, only_backtest: bool, track_record: bool, location: str | None, as_json: bool
) -> None:
    """Show how well each model predicted rows that it had not seen, and whether to trust the forecasts.

    The pinball loss is on log totals, and lower is better. coverage_80 is the share of totals inside the 80% interval,
    and should be near 0.8; share_observed is the share of intervals that could be checked. The table averages over
    groups; --json has a row for each. A log with dates also gets a back-test of `baserate backlog`.

    \b
    Example:
      baserate evaluate waiting_times
      baserate evaluate tickets --track-record
    """
    from baserate.flows.inspection.summaries import group_rows, mean_scores
    from baserate.flows.inspection.trust import backtest_rows, describe_backtest, describe_scores, verdict
    from baserate.store import Store

    store = Store(location)
    if track_record and only_backtest:
        raise click.UsageError("Give --backtest or --track-record, not both.")
    if track_record:
        from baserate.flows.cli.track_record import print_track_record

        print_track_record(store, name, group, as_json)
        return
    ref = "@".join(store.resolve(name))
    rows, backtest = group_rows(store, ref, group, ["evaluation"])["evaluation"], store.backtest(ref)
    means = mean_scores(rows)
    if not only_backtest:
        print_rows(rows if as_json else means, as_json, _SCORES)
        note(describe_scores(means))
    unit, past = store.manifest(ref).unit, backtest_rows(backtest)
    if past and not as_json:
        say()
        say(f"The backlog at past dates, with horizons in {unit}:")
    if only_backtest or not as_json:
        print_rows(past, as_json)
    if sentence := describe_backtest(backtest, unit):
        note(sentence)
    elif only_backtest:
        note("There is no back-test: it needs start times, and 20 items that had finished by a past date.")
    if not as_json:
        say()
    (note if as_json else say)(verdict(means, backtest))
