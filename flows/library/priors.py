"""Building, saving, loading and refreshing priors from Python."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, environ, fspath
from pathlib import Path
from typing import Any

from baserate.flows.forecasts.subjects import stored_open_items
from baserate.flows.library.arguments import addresses_in, checked_name, checked_prior
from baserate.flows.steps.adding import add_source
from baserate.flows.steps.candidate import fit_items, provenance_of
from baserate.flows.steps.plan import plan_refresh
from baserate.flows.steps.result import RefreshResult
from baserate.flows.steps.runner import Runner
from baserate.flows.steps.saving import publish_prior
from baserate.priors.errors import InputError, unknown_name
from baserate.priors.models.prior import Prior
from baserate.sources.catalog.discovery import discover
from baserate.sources.catalog.entries import settings_of, source_from_settings
from baserate.sources.formats.frames import table_of_frame
from baserate.sources.readers.settings import options_in
from baserate.sources.readers.tables import items_of_table
from baserate.store import Store, check_name

StoreLike = Store | str | PathLike[str] | None

_TYPE_OF_REFRESH_OPTION = {"offline": bool, "mirror": str, "accept": bool, "export": str, "keep": int, "notify": str}
_TYPE_OF_REFRESH_OPTION |= {"report": str, "report_open": bool}


def build(table: Any, **options: Any) -> Prior:
    """Builds a prior in memory.

    Args:
        table: A pandas, polars or Arrow table, or a path, glob or URL, or a list of those addresses.
        **options: The options of `baserate add`, such as `start`, `end`, `value`, `event`, `by`, `where` and `unit`.
            One that can be repeated takes a list, and a time may be a datetime.

    >>> build({"days": [3, 4, 5, 6, 9], "done": [1, 1, 1, 1, 0]}, value="days", event="done").whole.observations.n
    5.0
    """
    if addresses := addresses_in(table):
        source, _, items = discover("", settings_of({"address": addresses, **options}))
    else:
        source = replace(source_from_settings("", {"address": "-", **settings_of(options)}), addresses=())
        columns, notation = options_in(source.settings)
        if not len(rows := table_of_frame(table, notation)):
            raise InputError("The table has no rows. Check how it was read or filtered.")
        items = items_of_table(rows, columns)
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
    return publish_prior(_opened(store), check_name(checked_name(name)), checked_prior(prior))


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
    ref = "@".join(opened.resolve(checked_name(name)))
    prior = replace(opened.load(ref), items=opened.items(ref), backtest=opened.backtest(ref))
    return replace(prior, open_items=stored_open_items(opened, ref))


def add(
    name: str,
    source: Any,
    *more: str | PathLike[str],
    store: StoreLike = None,
    catalog: str | PathLike[str] | None = None,
    mirror: str | PathLike[str] = "",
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
    if not (addresses := addresses_in(source)):
        return save(build(source, **options), name, store=store)
    opened = _opened(store)
    listed = Path(_catalog(catalog) or opened.catalog_path)
    addresses += [fspath(address) for address in more]
    return add_source(opened, listed, checked_name(name), addresses, options, fspath(mirror)).result


def refresh(
    *names: str | Sequence[str],
    store: StoreLike = None,
    catalog: str | PathLike[str] | None = None,
    **options: Any,
) -> list[RefreshResult]:
    """Reads sources again and publishes what has changed, in this process and without Prefect.

    A source that fails or is held raises nothing: its result says so, and its last version stays.

    Args:
        *names: By default, all sources.
        store: As for `save`.
        catalog: As for `add`.
        **options: `offline`, `mirror`, `accept`, `export`, `keep`, `notify`, `report` and `report_open`, as for
            `baserate refresh`.

    >>> [(result.name, result.ok) for result in refresh("pharaohs", offline=True)]
    [('pharaohs', True)]
    """
    given = settings_of(options)
    for key, value in given.items():
        if key not in _TYPE_OF_REFRESH_OPTION:
            raise unknown_name("option of refresh", key, [*_TYPE_OF_REFRESH_OPTION, "store", "catalog"])
        # The text "no" would count as true, and publish what the gate holds.
        if type(value) is not (kind := _TYPE_OF_REFRESH_OPTION[key]):
            raise InputError(f"{key} must be {kind.__name__}, not {type(value).__name__}.")
    listed = [checked_name(name) for one in names for name in (one if isinstance(one, list | tuple) else [one])]
    if names and not listed:
        return []
    plan = plan_refresh(listed, _opened(store).location, _catalog(catalog), **given)
    results = plan.run(Runner)
    if plan.report:
        from baserate.flows.report.page import rewrite_report

        rewrite_report(plan.store, plan.report, open_items=plan.report_open)
    return results


def _opened(store: StoreLike) -> Store:
    return store if isinstance(store, Store) else Store(store)


def _catalog(catalog: str | PathLike[str] | None) -> str | None:
    return fspath(catalog) if catalog else environ.get("BASERATE_CATALOG")
