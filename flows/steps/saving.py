"""Saving a prior that was made in memory."""

from dataclasses import asdict, replace

from baserate.flows.steps.forecasting import deliver_forecasts
from baserate.flows.steps.identity import digest, items_digest, version_id
from baserate.flows.steps.privacy import access_for_saved
from baserate.flows.steps.publishing import result_of
from baserate.flows.steps.result import RefreshResult
from baserate.flows.steps.runner import Runner
from baserate.flows.steps.tabulating import tables_of
from baserate.priors.errors import InputError
from baserate.priors.models.prior import Prior
from baserate.sources.builtin import BUILTINS
from baserate.store import Store
from baserate.store.format import Manifest, now
from baserate.store.writer import writing


def publish_prior(store: Store, name: str, prior: Prior) -> RefreshResult:
    """Publishes a prior that has no source, such as one built from a data frame. The gate does not apply."""
    if name in BUILTINS or (store.current(name) and store.manifest(name).addresses):
        raise InputError(f"The prior {name!r} is built from a data set, and this would replace it. Use another name.")
    data = prior.whole.observations
    origin = prior.provenance.origin or ("subjective" if data is None else "python")
    provenance = replace(prior.provenance, name=name, version="", origin=origin, published_at="")
    inputs = digest(
        None if prior.items is None else items_digest(prior.items),
        [asdict(fit) for fit in prior.whole.fits],
        [prior.groups, prior.unit, prior.sampling, dict(prior.settings), asdict(provenance)],
    )
    manifest = Manifest(name, version_id(inputs), inputs, origin, prior.unit, now(), settings=prior.settings)
    if data is not None:
        manifest = replace(manifest, n=data.n, population=data.population)
    provenance = replace(provenance, version=manifest.version, published_at=manifest.created_at)
    tables = tables_of(replace(prior, provenance=provenance), Runner(name))
    with writing(store, name, access_for_saved(store, prior.provenance)) as writer:
        writer.add(manifest, tables, {})
        if prior.open_items is not None:
            writer.keep_open(manifest.version, prior.open_items)
        if is_new := writer.current != manifest.version:
            writer.publish(manifest.version)
    deliver_forecasts(store, name, Runner(name))
    return result_of(store, name, "published" if is_new else "unchanged")
