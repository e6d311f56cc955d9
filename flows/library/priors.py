"""Building, saving, loading and refreshing priors from Python."""

from dataclasses import replace
from os import PathLike, environ, fspath
from pathlib import Path
from typing import Any

from baserate.flows.forecasts.subjects import stored_open_items
from baserate.flows.steps.adding import add_source
from baserate.flows.steps.candidate import fit_items, provenance_of
from baserate.flows.steps.plan import plan_refresh
from baserate.flows.steps.result import RefreshResult
from baserate.flows.steps.runner import Runner
from baserate.flows.steps.saving import publish_prior
from baserate.priors.models.prior import Prior
from baserate.sources.catalog.discovery import discover
from baserate.sources.catalog.entries import settings_of, source_from_settings
from baserate.sources.formats.frames import table_of_frame
from baserate.sources.readers.settings import options_in
from baserate.sources.readers.tables import items_of_table
from baserate.store import Store, check_name

StoreLike = Store | str | PathLike[str] | None


def build(table: Any, **options: Any) -> Prior:
    """Builds a prior in memory.

    Args:
        table: A pandas, polars or Arrow table, or a path, glob or URL.
        **options: The options of `baserate add`, such as `start`, `end`, `value`, `event`, `by`, `where` and `unit`.
            One that can be repeated takes a list, and a time may be a datetime.

    >>> build({"days": [3, 4, 5, 6, 9], "done": [1, 1, 1, 1, 0]}, value="days", event="done").whole.observations.n
    5.0
    """
    if _is_address(table):
        source, _, items = discover("", {"address": fspath(table), **settings_of(options)})
    else:
        source = replace(source_from_settings("", {"address": "-", **settings_of(options)}), addresses=())
        columns, notation = options_in(source.settings)
        items = items_of_table(table_of_frame(table, notation), columns)
    settings = {key: value for key, value in source.settings.items() if key != "address"}
    prior = fit_items(source, replace(items, unit=items.unit or source.unit))
    return replace(prior, provenance=provenance_of(source, items), settings=settings)


def save(prior: Prior, name: str, *, store: StoreLike = None) -> RefreshResult:
    """Stores a prior as the current version of `name`, with its items and its held-out scores.

    Args:
        prior: From `build` or `load`.
        name: Up to 64 letters, digits, `_` and `-`.
        store: A folder or `s3://bucket/prefix`. By default, BASERATE_STORE or your data folder.

    >>> save(build({"days": [3, 4, 5, 6, 9]}), "visits").status
    'published'
    """
    return publish_prior(_opened(store), check_name(name), prior)


def load(name: str, *, store: StoreLike = None) -> Prior:
    """A stored prior with its items.

    Args:
        name: NAME, or NAME@VERSION.
        store: As for `save`.

    >>> _ = save(build({"days": [3, 4, 5, 6, 9]}), "repairs")
    >>> load("repairs").unit
    'days'
    """
    opened = _opened(store)
    ref = "@".join(opened.resolve(name))
    prior = replace(opened.load(ref), items=opened.items(ref), backtest=opened.backtest(ref))
    return replace(prior, open_items=stored_open_items(opened, ref))


def add(
    name: str,
    source: Any,
    *more: str | PathLike[str],
    store: StoreLike = None,
    catalog: str | PathLike[str] | None = None,
    mirror: str = "",
    **options: Any,
) -> RefreshResult:
    """Builds and stores a prior, and lists its source in the catalogue, as `baserate add` does.

    Args:
        name: As for `save`.
        source: A path, glob or URL. A table in memory cannot be read again, so it is only built and saved.
        *more: Further paths or URLs.
        store: As for `save`.
        catalog: The TOML file of your sources. By default, BASERATE_CATALOG or the store's own.
        mirror: A folder or URL that holds copies as host/path.
        **options: As for `build`.

    >>> add("tickets", "examples/tickets.csv", start="Created", end="Resolved").n
    400.0
    """
    if not _is_address(source):
        return save(build(source, **options), name, store=store)
    opened = _opened(store)
    listed = Path(_catalog(catalog) or opened.catalog_path)
    return add_source(opened, listed, name, [fspath(address) for address in (source, *more)], options, mirror).result


def refresh(
    *names: str, store: StoreLike = None, catalog: str | PathLike[str] | None = None, **options: Any
) -> list[RefreshResult]:
    """Reads sources again and publishes what has changed, in this process and without Prefect.

    A source that fails or is held raises nothing: its result says so, and its last version stays.

    Args:
        *names: By default, all sources.
        store: As for `save`.
        catalog: As for `add`.
        **options: The options of `baserate refresh`, such as `offline`, `mirror` and `accept`.

    >>> [(result.name, result.ok) for result in refresh("pharaohs", offline=True)]
    [('pharaohs', True)]
    """
    given = {key: fspath(value) if isinstance(value, PathLike) else value for key, value in options.items()}
    return plan_refresh(list(names), _opened(store).location, _catalog(catalog), **given).run(Runner)


def _is_address(table: Any) -> bool:
    return isinstance(table, str | PathLike)


def _opened(store: StoreLike) -> Store:
    return store if isinstance(store, Store) else Store(store)


def _catalog(catalog: str | PathLike[str] | None) -> str | None:
    return fspath(catalog) if catalog else environ.get("BASERATE_CATALOG")
