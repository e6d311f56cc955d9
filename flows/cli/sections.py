"""Help in which the options of the commands that read a table stand under headings, by job."""

import click

_OPTIONS_BY_JOB = {
    "Where the totals are": "start end value lower upper event weight unit resolution",
    "Which rows count, and what is known of them": "where by features outcome",
    "What kind of export it is": "key as-of entry finished-only keep-history",
    "How the file is written": "separator decimal dates timezone clock encoding table missing skip-bad reader year",
    "Fetching": "service query token-env one-page mirror",
    "The model": "half-life sampling plateau family tail bootstrap seed",
    "Describing the data": "population licence citation",
}
_OTHERS = "Other options"


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (option for option in self.get_params(ctx) if isinstance(option, click.Option))
        records = {option.opts[0]: record for option in options if (record := option.get_help_record(ctx))}
        sections = {
            heading: [records.pop(f"--{name}") for name in names.split() if f"--{name}" in records]
            for heading, names in _OPTIONS_BY_JOB.items()
        }
        for heading, rows in (sections | {_OTHERS: list(records.values())}).items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)
