"""`baserate backlog`."""

import click

from baserate.flows.cli.options import complete_name, group_option, json_option, store_option
from baserate.flows.cli.output import print_rows, say
from baserate.flows.forecasts.backlog import SCOPE, SHARES, forecast_backlog
from baserate.flows.forecasts.freshness import cautions
from baserate.flows.forecasts.question import Question
from baserate.flows.text import note
from baserate.priors.wording import counted

_MOST_GROUPS_SHOWN = 20


@click.command("backlog")
@click.argument("name", shell_complete=complete_name)
@click.option("--by-time", metavar="X", help="A date, or a length like 30d from --as-of (not from each start).")
@group_option
@click.option("--as-of", metavar="TIME|now", help="The time to forecast from. Default: that of the export.")
@store_option
@json_option
def backlog_command(
    name: str, by_time: str | None, group: str, as_of: str | None, location: str | None, as_json: bool
) -> None:
    """How many of the open items will be done by a time, and when will half and 90% be?

    It covers the items that are open now, not those that will arrive. The ranges allow for items moving together, and
    are calibrated on the log's own past.

    \b
    Example:
      baserate backlog tickets --by-time 2027-03-31
      baserate backlog tickets --by-time 30d --group Bug --as-of now
    """
    question = Question.of(name, location, "best", None, ())
    found = forecast_backlog(question, by_time, question.group_named(group), as_of)
    stale = cautions(question.store, name) if question.store and "@" not in name else []
    for line in (*stale, *found.items.notes):
        note(line)
    rows = found.table.to_pylist()
    if as_json:
        print_rows(rows, as_json)
        note(SCOPE)
        return
    for line in found.sentences():
        say(line)
    groups = sorted((row for row in rows[1:] if row["open"]), key=lambda row: -row["open"])
    shown = [
        {"group": row["group"]}
        | {column: round(row[column], 1) for column in ("open", "done", "done_p10", "done_p90")}
        | {f"{share}_done": found.when(row[f"{share}_done_in"], far=True) for share in SHARES}
        for row in groups[:_MOST_GROUPS_SHOWN]
    ]
    if shown:
        say()
        print_rows(shown, False)
    if len(groups) > len(shown):
        others = counted(len(groups) - len(shown), "group")
        say(f"and {others} with fewer open items; --group shows one, and --json all.")
