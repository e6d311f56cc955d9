"""Adding a source of the user's, and removing it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from baserate.flows.destinations import check_store_is_apart, known_sources
from baserate.flows.steps import RefreshResult, refresh_source
from baserate.flows.steps.catalog_edits import remove_entry, write_entry
from baserate.flows.steps.history import with_earlier_rows
from baserate.flows.steps.runner import Runner
from baserate.priors.data.items import Items
from baserate.priors.errors import BaserateError, InputError, unknown_name
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog.discovery import discover
from baserate.sources.catalog.entries import DESCRIPTIONS, settings_of
from baserate.sources.catalog.file import anchored, read_entries
from baserate.sources.fetching.addresses import redact, secrets_in
from baserate.store import Store, check_name
from baserate.store.upkeep import is_stored, remove
from baserate.store.writer import refuse_other_case


@dataclass(frozen=True)
class Added:
    result: RefreshResult
    items: Items
    notes: list[str]


def add_source(
    store: Store,
    catalog: Path,
    name: str,
    addresses: list[str],
    options: Mapping[str, Any],
    mirror: str = "",
    progress: Callable[[str, str], None] | None = None,
) -> Added:
    """Builds the prior, and only then records the source: a failure leaves the catalogue as it was."""
    earlier = read_entries(catalog).get(check_name(name), {})
    refuse_other_case(name, [*BUILTINS, *read_entries(catalog), *store.names(unpublished=True)])
    if not isinstance(earlier, dict):
        raise InputError(f"{catalog} has a stray setting named {name!r}. Remove that line.")
    secrets: dict[str, str] = {}
    public = [_with_variables(anchored(address, Path.cwd()), name, secrets) for address in addresses]
    settings = {"address": public[0] if len(public) == 1 else public, **settings_of(options)}
    settings |= {key: earlier[key] for key in DESCRIPTIONS if key in earlier and key not in settings}
    others = [address for other, address in known_sources(store, catalog) if other != name]
    check_store_is_apart(store, catalog, name, [*public, *others])
    was_stored = is_stored(store, name)
    with _environment(secrets):
        source, documents, items = discover(name, settings, mirror)
        if len(merged := with_earlier_rows(store, source, documents)) > len(documents):
            documents, items = list(merged), source.parse(merged)
        already_read = replace(source, collect=lambda *_: documents, parse=lambda _: items)
        result = refresh_source(store, already_read, accept=True, is_added=True, runner=Runner(name, progress))
    try:
        if result.error:
            raise result.error
        write_entry(catalog, name, source.settings)
    except (BaserateError, OSError):
        if not was_stored:
            with suppress(BaserateError, OSError):
                remove(store, name)
        raise
    notes = [
        f"The address holds a credential, which is not saved. Set {key} to it before a refresh." for key in secrets
    ]
    if earlier and earlier != source.settings:
        notes.append(f"This replaces the earlier settings of {name}. Its versions are kept: `baserate history {name}`.")
    return Added(result, items, notes)


def remove_source(store: Store, catalog: Path, name: str, *, dry_run: bool = False) -> list[str]:
    """Deletes the prior's files, whose keys it returns, and its entry. The user's own files stay."""
    entries, has_files = read_entries(catalog), is_stored(store, check_name(name))
    if name not in entries and not has_files:
        raise unknown_name("source or prior", name, dict.fromkeys([*entries, *store.names()]))
    if name in entries and not dry_run:
        remove_entry(catalog, name)
    return remove(store, name, dry_run=dry_run) if has_files else []


def _with_variables(address: str, name: str, secrets: dict[str, str]) -> str:
    """The address with a ${VARIABLE} in place of each credential. `secrets` gains their values."""
    for secret in secrets_in(address) if redact(address) != address else ():
        number = f"_{len(secrets) + 1}" if secrets else ""
        fresh = f"BASERATE_{name.upper().replace('-', '_')}_SECRET{number}"
        variable = next((key for key, known in secrets.items() if known == secret), fresh)
        secrets[variable] = secret
        spelled = "|".join(map(re.escape, (secret, quote(secret), quote(secret, safe=""), quote_plus(secret))))
        address = re.sub(
            rf"(?<==)(?:{spelled})(?=[&;#]|$)|(?<=[:/])(?:{spelled})(?=@|:[^/]*@)", f"${{{variable}}}", address
        )
    if redact(address) != address:
        raise InputError(
            f"{redact(address)} holds a credential. Put it in an environment variable, "
            "and write '${NAME}' in its place."
        )
    return address


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {key: os.environ[key] for key in variables if key in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for key in variables:
            del os.environ[key]
        os.environ.update(before)
