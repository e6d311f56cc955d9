"""Writes the packaged baseline again."""

from pathlib import Path

import click

from baserate.priors import BaserateError
from baserate.sources.baseline.writing import baseline_text
from baserate.sources.builtin import BUILTINS
from baserate.sources.fetching import fetch


@click.command()
@click.option("--mirror", metavar="DIR|URL", help="Read copies of the upstreams, kept as host/path.")
@click.option(
    "--output",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=Path(__file__).resolve().parent,
    help="The folder to write to; by default, the package's own.",
)
def regenerate(mirror: str | None, output: Path) -> None:
    """Fetch, parse and tally every built-in data set. Nothing is written unless all of them can be read."""
    try:
        texts = {
            name: baseline_text(source, source.parse(fetch(source, mirror=mirror))) for name, source in BUILTINS.items()
        }
    except BaserateError as error:
        raise click.ClickException(str(error)) from None
    for name, text in texts.items():
        (output / f"{name}.json").write_text(text, encoding="utf-8")
    click.echo(f"Wrote {len(texts)} baselines to {output}", err=True)


if __name__ == "__main__":
    regenerate()
