"""Checks every file that a command is about to write, before the command starts."""

from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any

import click

_OUTPUTS = ("output", "plot", "report")
"""The endings of the names of parameters that are files to write."""
_INPUTS = ("address", "file", "base_rate")


def guarded(command: click.Command) -> click.Command:
    """The command, refusing any output that would replace a source or be read as one."""

    def run(**parameters: Any) -> Any:
        _check(parameters)
        return command.callback and command.callback(**parameters)

    checked = copy(command)
    if isinstance(command, click.Group) and isinstance(checked, click.Group):
        checked.commands = {name: guarded(inner) for name, inner in command.commands.items()}
    checked.callback = run
    return checked


def _check(parameters: Mapping[str, Any]) -> None:
    outputs = [path for name, path in parameters.items() if name.endswith(_OUTPUTS) and isinstance(path, Path)]
    if folder := parameters.get("outdir"):
        outputs += [folder / "table.parquet", folder / "figure.png", *folder.glob("*.parquet")]
    # A folder of tables has each of its files checked as it is written.
    if parameters.get("kind") in ("csv", "parquet") or not outputs:
        return
    from baserate.flows.destinations import check_outputs, store_if_any

    inputs = [parameters[name] for name in _INPUTS if isinstance(parameters.get(name), str)]
    inputs += parameters.get("listed", ())[:1]
    check_outputs(outputs, store_if_any(parameters.get("location")), parameters.get("catalog"), inputs)
