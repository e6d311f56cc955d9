"""`baserate history`, `diff`, `rollback`, `verify` and `prune`."""

import sys

import click

from baserate.flows.cli.options import complete_name, group_option, json_option, store_option
from baserate.flows.cli.output import print_rows, say
from baserate.flows.text import note


@click.command()
@click.argument("name", shell_complete=complete_name)
@click.option("--checks", is_flag=True, help="Also list each successful check of the source.")
@store_option
@json_option
def history_command(name: str, checks: bool, location: str | None, as_json: bool) -> None:
    """List a prior's versions, holds, failures and rollbacks, oldest first.

    \b
    Example:
      baserate history movie_grosses
    """
    from baserate.flows.inspection.versions import history_rows
    from baserate.store import Store

    rows = history_rows(Store(location), name, checks)
    print_rows(rows, as_json, ["time", "event", "version", "state", "origin", "n", "detail"])


@click.command()
@click.argument("old", metavar="NAME[@VERSION]", shell_complete=complete_name)
@click.argument("new", metavar="[[NAME@]VERSION]", required=False)
@group_option
@store_option
@json_option
def diff_command(old: str, new: str | None, group: str, location: str | None, as_json: bool) -> None:
    """Compare two versions, and show what the gate makes of the change.

    NAME alone compares the current version with a held one, or else the previous version with the current one.
    NAME@VERSION alone is compared with the current version.

    \b
    Example:
      baserate diff tickets
      baserate diff tickets@3f2a tickets@91c0
    """
    from baserate.flows.inspection.versions import diff_rows, pair_to_compare
    from baserate.store import Store

    store = Store(location)
    rows = diff_rows(store, *pair_to_compare(store, old, new), group, in_words=not as_json)
    if as_json:
        print_rows(rows, as_json)
        return
    print_rows([row for row in rows if row["passed"] is None], False, ["measure", "old", "new", "change"])
    checks = [row | {"check": row["measure"]} for row in rows if row["passed"] is not None]
    shown = [row for row in checks if row["group"] in ("", group) or not row["passed"]]
    if shown:
        say()
        print_rows(shown, False, ["check", "group", "passed", "note"])


@click.command()
@click.argument("ref", metavar="NAME[@VERSION]", shell_complete=complete_name)
@click.argument("version", required=False)
@store_option
@json_option
def rollback_command(ref: str, version: str | None, location: str | None, as_json: bool) -> None:
    """Make the previous version, or the given one, current.

    A refresh does not publish the same data again unless it is given --accept.

    \b
    Example:
      baserate rollback tickets
      baserate rollback tickets@3f2a
    """
    from baserate.flows.inspection.versions import roll_back
    from baserate.store import Store

    row = roll_back(Store(location), f"{ref}@{version}" if version else ref)
    if as_json:
        print_rows([row], as_json)
    elif row["version"] == row["previous"]:
        say(f"{row['name']} is already at {row['version']}.")
    else:
        say(f"{row['name']} is now at {row['version']}. It was at {row['previous'] or 'no version'}.")


@click.command()
@click.argument("refs", metavar="[NAME[@VERSION]]...", nargs=-1, shell_complete=complete_name)
@store_option
@json_option
def verify_command(refs: tuple[str, ...], location: str | None, as_json: bool) -> None:
    """Check every stored table, snapshot and log entry against its checksum.

    \b
    Example:
      baserate verify
    """
    from baserate.store import Store
    from baserate.store.upkeep import all_names, verify

    store = Store(location)
    rows = [row for ref in refs or all_names(store) for row in verify(store, ref)]
    faults = [row["fault"] for row in rows if row["fault"]]
    if as_json:
        print_rows(rows, as_json)
    else:
        for fault in dict.fromkeys(faults):
            say(fault)
        versions = len({(row["name"], row["version"]) for row in rows if row["version"]})
        say(f"Versions checked in {store.location}: {versions:,}. Faults: {len(set(faults)) or 'none'}.")
    sys.exit(1 if faults else 0)


@click.command()
@click.argument("refs", metavar="[NAME[@VERSION]]...", nargs=-1, shell_complete=complete_name)
@click.option(
    "--keep", type=click.IntRange(min=0), default=5, show_default=True, help="Versions to keep, counting the current."
)
@click.option("--dry-run", is_flag=True, help="Only list the files that would be deleted.")
@store_option
@json_option
def prune_command(refs: tuple[str, ...], keep: int, dry_run: bool, location: str | None, as_json: bool) -> None:
    """Remove old versions and their snapshots, but never the current version.

    A held version stays too, unless it is named as NAME@VERSION.

    \b
    Example:
      baserate prune --keep 3
    """
    from baserate.store import Store
    from baserate.store.upkeep import prune

    store = Store(location)
    rows = [
        {"name": ref.partition("@")[0], "version": version, "files": [f"{store.location}/{key}" for key in keys]}
        for ref in refs or store.names()
        for version, keys in prune(store, ref, keep, dry_run=dry_run).items()
    ]
    if dry_run and not as_json:
        print_rows([row | {"file": file} for row in rows for file in row["files"]], False, ["name", "version", "file"])
    else:
        print_rows(rows, as_json, ["name", "version"])
    note(f"Versions {'to remove' if dry_run else 'removed'}: {sum(bool(row['version']) for row in rows) or 'none'}.")
