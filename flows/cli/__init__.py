"""The `baserate` command. A command's module is imported only when it is asked for."""

import os
from importlib import import_module
from typing import Any

import click

from baserate.flows.cli.guard import guarded
from baserate.flows.text import printable
from baserate.priors.errors import BaserateError, InputError, unknown_name

# Arrow's own allocator keeps what is freed: on a million rows it costs a quarter more memory, and more time.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

# For each job, its commands and the module of each.
_COMMANDS_BY_JOB = {
    "Build priors and keep them fresh": {
        "add": "catalog",
        "refresh": "refresh",
        "serve": "refresh",
        "remove": "catalog",
    },
    "Forecast": {"predict": "predict", "backlog": "backlog", "sample": "sample"},
    "Inspect": {"list": "browse", "show": "browse", "evaluate": "browse", "fit": "fit"},
    "Share": {"report": "report", "export": "export"},
    "Look after versions": dict.fromkeys(("history", "diff", "rollback", "verify", "prune"), "versions"),
    "Griffiths and Tenenbaum's papers": {"infer": "infer", "coincidence": "coincidence", "reproduce": "reproduce"},
}
_MODULE_OF = {name: module for commands in _COMMANDS_BY_JOB.values() for name, module in commands.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULE_OF:
            return guarded(getattr(import_module(f"{__name__}.{_MODULE_OF[cmd_name]}"), f"{cmd_name}_command"))
        if ctx.resilient_parsing:
            return None
        raise click.UsageError(str(unknown_name("command", cmd_name, _MODULE_OF)), ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULE_OF))
        for job, names in _COMMANDS_BY_JOB.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(job):
                formatter.write_dl(
                    [(n.ljust(width), command.get_short_help_str(100)) for n, command in commands.items()]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        from baserate.flows.cli.usage import check_options

        name, command, arguments = super().resolve_command(ctx, args)
        if name and command and not ctx.resilient_parsing:
            check_options(ctx, command, name, arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (BaserateError, OSError) as error:
            click.echo(f"Error: {printable(str(error), keep_lines=True)}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="baserate")
def main() -> None:
    """Given t so far, what will the total be?

    \b
    Example:
      baserate refresh --offline
      baserate predict movie_grosses 40
    """
