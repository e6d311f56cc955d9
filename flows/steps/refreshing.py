"""The refresh of one source, and the rebuilding of one version."""

from contextlib import suppress
from dataclasses import replace

from baserate.flows.steps import gate
from baserate.flows.steps.acquiring import Fetched, fetch, fetch_offline, no_snapshot, parse, public_addresses
from baserate.flows.steps.candidate import build_tables, describe, document_records
from baserate.flows.steps.forecasting import deliver_forecasts
from baserate.flows.steps.history import with_earlier_rows
from baserate.flows.steps.news import changes_in_reading
from baserate.flows.steps.privacy import access_for
from baserate.flows.steps.publishing import has_own_data, publish, result_of
from baserate.flows.steps.result import RefreshResult, explained
from baserate.flows.steps.runner import Runner
from baserate.flows.steps.unchanged import confirm, fetch_of, is_as_before
from baserate.priors import BaserateError, InputError
from baserate.priors.data.items import Items
from baserate.priors.errors import TooYoungError
from baserate.sources.baseline import load_baseline
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog import source_from_settings
from baserate.sources.source import BlockedError, Source
from baserate.store import Store, check_name
from baserate.store.writer import is_whole, writing


def refresh_source(
    store: Store,
    source: Source,
    *,
    offline: bool = False,
    mirror: str = "",
    accept: bool = False,
    named: bool = True,
    is_added: bool = False,
    runner: Runner | None = None,
) -> RefreshResult:
    """Fetch, parse, fit, check, publish, forecast. A failure is logged, and is the result's `error`.

    A source that `is_added` just now has its history and all its notes from `add`, so neither is worked out here.
    """
    steps = runner or Runner(source.name)
    check_name(source.name)
    before = ""
    try:
        before = gate.current_version(store, source.name)
        if not offline:
            fetched = steps.run("fetch", fetch, store, source, mirror, lambda n: steps.tell(f"fetch, {n:,} read"))
        elif found := steps.run("fetch", fetch_offline, store, source):
            fetched = found
        elif source.name in BUILTINS and not source.settings and not has_own_data(store, source.name):
            fetched = Fetched(public_addresses(source))
        else:
            raise no_snapshot(source)
        if not is_added:
            fetched = replace(fetched, documents=with_earlier_rows(store, source, fetched.documents))
        result = _from_documents(store, source, fetched, accept, steps, tells_changes=not is_added)
        deliver_forecasts(store, source.name, steps)
        return result
    except Exception as error:
        excused = isinstance(error, BlockedError) and source.often_blocked and not named
        return _after_failure(store, source, explained(error), "blocked" if excused else "failed", before, steps)
    finally:
        steps.tell("")


def rebuild_version(store: Store, ref: str, runner: Runner | None = None) -> RefreshResult:
    """Builds NAME@VERSION again from its own snapshot and settings, repairing its tables. The pointer stays."""
    name, version = store.resolve(ref)
    steps = runner or Runner(name)
    try:
        stored = store.manifest_of(name, version)
        if not stored.addresses:
            raise InputError(f"{name}@{version} was not built from a data set, so it has no snapshot.")
        fetched = Fetched.from_snapshot(steps.run("fetch", store.snapshot, f"{name}@{version}"))
        source = source_from_settings(name, stored.settings) if stored.settings else BUILTINS[name]
        items = _parse(source, fetched, steps)
        candidate = describe(source, fetched, document_records(fetched.documents), items)
        manifest, detail = candidate.manifest, "The snapshot gives the same version."
        if manifest.version == version:
            manifest = replace(manifest, created_at=stored.created_at)
        else:
            detail = (
                f"This release builds {version} differently. Use it with `baserate rollback {name}@{manifest.version}`."
            )
        tables = build_tables(steps, source, replace(candidate, manifest=manifest))
        with writing(store, name) as writer:
            writer.add(manifest, tables, candidate.raw)
            writer.record("rebuilt", manifest.version, detail)
        return result_of(store, name, "rebuilt", detail, manifest.version)
    except Exception as error:
        return replace(result_of(store, name, "failed", str(explained(error))), error=explained(error))
    finally:
        steps.tell("")


def _from_documents(
    store: Store, source: Source, fetched: Fetched, accept: bool, steps: Runner, tells_changes: bool = False
) -> RefreshResult:
    access = access_for(store, source, (document.address for document in fetched.documents))
    read = fetch_of(source, fetched)
    if is_as_before(store, source.name, read) and (
        result := steps.run("publish", confirm, store, source.name, read, fetched.fresh, access)
    ):
        return result
    try:
        items = _parse(source, fetched, steps)
    except TooYoungError:
        # An export that has lost its open rows is for the gate to hold.
        if not _has_open_items(store, source.name):
            raise
        items = _parse(source_from_settings(source.name, {**source.settings, "finished_only": True}), fetched, steps)
    news = changes_in_reading(store, source.name, items) if tells_changes and source.settings else ""
    candidate = replace(
        describe(source, fetched, read.documents, items), access=access, reading=read.reading, news=news
    )
    version = candidate.manifest.version
    is_current = version == gate.current_version(store, source.name)
    if not is_whole(store, source.name, version):
        candidate = replace(candidate, tables=build_tables(steps, source, candidate))
    verdict = None if is_current else steps.run("check", gate.check, store, candidate)
    return steps.run("publish", publish, store, candidate, verdict, accept, fetched.fresh)


def _has_open_items(store: Store, name: str) -> bool:
    items = store.items(name) if gate.current_version(store, name) else None
    return items is not None and bool(items.is_open.any())


def _parse(source: Source, fetched: Fetched, steps: Runner) -> Items:
    if not fetched.documents:
        return steps.run("baseline", load_baseline, source.name)
    return steps.spread("parse", parse, [(source, fetched.documents)])[0]


def _after_failure(
    store: Store, source: Source, error: BaserateError, status: str, before: str, steps: Runner
) -> RefreshResult:
    """`before` was the current version when the refresh began."""
    name, kept = source.name, ""
    # What stopped the refresh, such as a full disk, may stop this too. The first cause is the one to report.
    with suppress(BaserateError, OSError):
        if current := gate.current_version(store, name):
            kept = " Last version kept." if current == before else f" The current version is now {current}."
        elif name in BUILTINS and not has_own_data(store, name):
            builtin = BUILTINS[name]
            _from_documents(store, builtin, Fetched(public_addresses(builtin)), False, steps)
            kept = " The packaged baseline stands in."
    with suppress(Exception):
        deliver_forecasts(store, name, steps)
    with suppress(BaserateError, OSError), writing(store, name, access_for(store, source, source.addresses)) as writer:
        writer.record("failed", detail=str(error))
    return replace(result_of(store, name, status, f"{error}{kept}"), error=error)
