"""A refresh of many sources: what is asked for, and running it so that no source waits on another's network."""

import contextvars
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from baserate.flows.destinations import check_page, check_store_is_apart
from baserate.flows.steps.alerting import Channel, alert
from baserate.flows.steps.keeping import keep_only
from baserate.flows.steps.refreshing import rebuild_version, refresh_source
from baserate.flows.steps.result import RefreshResult, explained
from baserate.flows.steps.runner import Runner
from baserate.flows.steps.sharing import sharing_downloads
from baserate.priors.errors import InputError, unknown_name
from baserate.sources.catalog import load_sources
from baserate.sources.fetching import is_local
from baserate.sources.fetching.addresses import local_path
from baserate.store import Store, check_name

_SOURCES_AT_ONCE = 6


@dataclass(frozen=True)
class RefreshPlan:
    store: Store
    jobs: dict[str, Callable[..., RefreshResult]]
    """By NAME or NAME@VERSION. Each takes a `runner`."""
    uses_network: bool
    export: str = field(default="", repr=False)
    """A folder or a database's URL, which may hold a password."""
    keep: int | None = None
    notify: str = field(default="", repr=False)
    report: Path | None = None
    """The page that the caller of `run` writes afterwards."""
    report_open: bool = False

    def run(
        self, runner_for: Callable[[str], Runner], *, remote: bool = False, events: Channel | None = None
    ) -> list[RefreshResult]:
        """A result for each source. If exporting or pruning fails, there is one more, named `--export` or `--keep`."""
        channels = {"events": events} if events else {}
        if self.notify:
            channels["notify"] = _notifier(self.notify)
        results = [
            result if "@" in ref else alert(self.store, result, channels)
            for ref, result in zip(self.jobs, self._refresh(runner_for, remote), strict=True)
        ]
        if self.export:
            from baserate.flows.steps.exporting import export

            results += _failure_of(runner_for("--export"), "export", export, self.store, self.export)
        if self.keep is not None:
            # A version that was just rebuilt is wanted, however old it is.
            for name in sorted(self.jobs.keys() & set(self.store.names())):
                results += _failure_of(runner_for("--keep"), f"prune {name}", keep_only, self.store, name, self.keep)
        return results

    def _refresh(self, runner_for: Callable[[str], Runner], remote: bool) -> list[RefreshResult]:
        def work(ref: str, context: contextvars.Context) -> RefreshResult:
            return context.run(self.jobs[ref], runner=runner_for(ref))

        calls = [(ref, contextvars.copy_context()) for ref in self.jobs]
        if len(calls) == 1 or not (self.uses_network or remote):
            return [work(*call) for call in calls]
        # Unlike an executor's, this pool's threads do not hold up the exit after Ctrl-C.
        with ThreadPool(_SOURCES_AT_ONCE) as pool:
            return pool.starmap(work, calls, chunksize=1)


def _notifier(address: str) -> Channel:
    from baserate.flows.steps.notifying import notifier  # Apprise is slow to import.

    return notifier(address)


def _failure_of(runner: Runner, label: str, step: Callable[..., None], *arguments: object) -> list[RefreshResult]:
    try:
        runner.run(label, step, *arguments)
    except Exception as error:
        return [RefreshResult(runner.name, "failed", detail=str(explained(error)), error=explained(error))]
    finally:
        runner.tell("")
    return []


def plan_refresh(
    names: list[str] | None = None,
    store: str | None = None,
    catalog: str | None = None,
    mirror: str | None = None,
    offline: bool = False,
    accept: bool = False,
    export: str | None = None,
    keep: int | None = None,
    notify: str | None = None,
    report: str | None = None,
    report_open: bool = False,
) -> RefreshPlan:
    """Reads the catalogue as it is now, and refuses what cannot work before anything is started."""
    _check_options(catalog, mirror, offline, keep, notify)
    opened = Store(store)
    listed = Path(catalog) if catalog else opened.catalog_path
    page = Path(report) if report else None
    if page:
        check_page(page, opened, listed)
    elif report_open:
        raise InputError("--report-open lists the open items on the page of --report. Give --report FILE too.")
    if export:
        from baserate.flows.steps.exporting import check_export

        check_export(opened, listed, export)
    sources = load_sources(listed, needed=names or ())
    sources |= sharing_downloads((sources[name] for name in names or sources if name in sources), bool(mirror))
    refresh = partial(refresh_source, offline=offline, mirror=mirror or "", accept=accept, named=bool(names))
    jobs: dict[str, Callable[..., RefreshResult]] = {}
    for ref in names or sources:
        if "@" in ref:
            jobs[ref] = partial(rebuild_version, opened, "@".join(opened.resolve(ref)))
        elif ref in sources:
            if sources[check_name(ref)].settings:
                check_store_is_apart(opened, listed, ref, sources[ref].addresses)
            jobs[ref] = partial(refresh, opened, sources[ref])
        else:
            raise unknown_name("source", ref, sources)
    uses_network = not offline and not (mirror and is_local(mirror))
    return RefreshPlan(opened, jobs, uses_network, export or "", keep, notify or "", page, report_open)


def _check_options(
    catalog: str | None, mirror: str | None, offline: bool, keep: int | None, notify: str | None
) -> None:
    if offline and mirror:
        raise InputError("Give --offline or --mirror, not both.")
    if mirror and is_local(mirror) and not local_path(mirror).is_dir():
        raise InputError(f"The mirror {mirror} is not a folder. Give a folder or a URL that holds host/path.")
    if catalog and not Path(catalog).exists():
        raise InputError(f"The catalogue {catalog} does not exist. Check --catalog and BASERATE_CATALOG.")
    if keep is not None and keep < 1:
        raise InputError(f"--keep cannot be {keep}: the current version always stays. Give 1 or more.")
    if notify:
        _notifier(notify)
