"""`baserate reproduce`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from baserate.flows.cli.options import json_option, seed_option, store_option
from baserate.flows.cli.output import print_rows
from baserate.flows.orchestration import quiet_console
from baserate.flows.text import note


@click.command()
@click.argument("outdir", type=click.Path(file_okay=False, path_type=Path))
@store_option
@seed_option
@click.option("--direct", is_flag=True, help="Run the same steps with no Prefect server and no run record.")
@json_option
def reproduce_command(outdir: Path, location: str | None, seed: int, direct: bool, as_json: bool) -> None:
    """Compute both papers' figures and tables again.

    It writes Parquet tables and PNG figures for Griffiths and Tenenbaum 2006 and 2007, and sets each number that they
    state beside ours. It needs no network: a prior that the store lacks comes from the packaged baseline.

    \b
    Example:
      baserate reproduce papers
    """
    from baserate.flows.papers.reproduction import reproduce_papers
    from baserate.store import Store

    store = Store(location)
    if direct:
        claims = reproduce_papers(outdir, store, seed)
    else:
        quiet_console()
        from baserate.flows.orchestration.runtime import prefect_session

        with prefect_session(note):
            from baserate.flows.orchestration.reproduce import reproduce

            claims = reproduce(str(outdir.absolute()), store.location, seed)
    shown = [asdict(claim) for claim in claims if as_json or claim.ours]
    print_rows(shown, as_json, ["paper", "status", "quantity", "stated", "ours"])
    tally = ", ".join(f"{status}: {count}" for status, count in Counter(claim.status for claim in claims).items())
    note(f"{tally}. The tables and figures are in {outdir}; comparison.parquet has every row with its reason.")
