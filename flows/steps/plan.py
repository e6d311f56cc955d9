"""A refresh of many sources: what is asked for, and running it so that no source waits on another's network."""

import contextvars
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from baserate.flows.steps.refreshing import rebuild_version, refresh_source
from baserate.flows.steps.result import RefreshResult
from baserate.flows.steps.runner import Runner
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

    def run(self, runner_for: Callable[[str], Runner], *, remote: bool = False) -> list[RefreshResult]:
        def work(ref: str, context: contextvars.Context) -> RefreshResult:
            return context.run(self.jobs[ref], runner=runner_for(ref))

        calls = [(ref, contextvars.copy_context()) for ref in self.jobs]
        if len(calls) == 1 or not (self.uses_network or remote):
            return [work(*call) for call in calls]
        # Unlike an executor's, this pool's threads do not hold up the exit after Ctrl-C.
        with ThreadPool(_SOURCES_AT_ONCE) as pool:
            return pool.starmap(work, calls, chunksize=1)


def plan_refresh(
    names: list[str] | None = None,
    store: str | None = None,
    catalog: str | None = None,
    mirror: str | None = None,
    offline: bool = False,
    accept: bool = False,
) -> RefreshPlan:
    """Reads the catalogue as it is now, and refuses what cannot work before anything is started."""
    if offline and mirror:
        raise InputError("Give --offline or --mirror, not both.")
    if mirror and is_local(mirror) and not local_path(mirror).is_dir():
        raise InputError(f"The mirror {mirror} is not a folder. Give a folder or a URL that holds host/path.")
    if catalog and not Path(catalog).exists():
        raise InputError(f"The catalogue {catalog} does not exist. Check --catalog and BASERATE_CATALOG.")
    opened = Store(store)
    sources = load_sources(Path(catalog) if catalog else opened.catalog_path, needed=names or ())
    refresh = partial(refresh_source, offline=offline, mirror=mirror or "", accept=accept, named=bool(names))
    jobs: dict[str, Callable[..., RefreshResult]] = {}
    for ref in names or sources:
        if "@" in ref:
            jobs[ref] = partial(rebuild_version, opened, "@".join(opened.resolve(ref)))
        elif ref in sources:
            jobs[ref] = partial(refresh, opened, sources[check_name(ref)])
        else:
            raise unknown_name("source", ref, sources)
    return RefreshPlan(opened, jobs, uses_network=not offline and not (mirror and is_local(mirror)))
