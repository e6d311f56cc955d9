"""From items to a version that is ready to be stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from baserate.flows.steps.acquiring import Fetched, public_addresses
from baserate.flows.steps.half_life import half_life_of
from baserate.flows.steps.identity import inputs_digest, version_id
from baserate.flows.steps.runner import Runner
from baserate.flows.steps.tabulating import tables_of
from baserate.priors.building import build
from baserate.priors.data.items import Items
from baserate.priors.models.group_prior import Fitter
from baserate.priors.models.prior import Prior
from baserate.priors.models.provenance import Provenance
from baserate.sources.source import Document, Source
from baserate.store.atomic import PUBLIC
from baserate.store.format import Manifest, checksum, now


@dataclass(frozen=True)
class Candidate:
    manifest: Manifest
    items: Items
    raw: dict[str, bytes]
    """The documents' bytes, by checksum."""
    tables: dict[str, pa.Table] | None = None
    """None until it is built."""
    news: str = ""
    """How the reading of its documents differs from that of the current version's."""
    access: int = PUBLIC
    """The most that its files may allow."""
    reading: str = ""
    """As in `Fetch`."""


def document_records(documents: Sequence[Document]) -> list[dict[str, str]]:
    """As a manifest lists them."""
    return [
        {"address": d.address, "sha256": checksum(d.content), "etag": d.etag, "last_modified": d.last_modified}
        for d in documents
    ]


def describe(source: Source, fetched: Fetched, records: list[dict[str, str]], items: Items) -> Candidate:
    """The version that these items make, before any fitting. `records` are those of the fetched documents."""
    origin = "source" if fetched.documents else "baseline"
    inputs = inputs_digest(source, items, origin, fetched.addresses)
    manifest = Manifest(
        name=source.name,
        version=version_id(inputs),
        inputs=inputs,
        origin=origin,
        unit=items.unit or source.unit,
        created_at=now(),
        n=items.observations.n,
        unreadable=items.unreadable,
        population=items.observations.population,
        settings=source.settings,
        addresses=fetched.addresses,
        documents=records,
    )
    return Candidate(
        manifest,
        replace(items, unit=manifest.unit),
        {record["sha256"]: document.content for document, record in zip(fetched.documents, records, strict=True)},
    )


def build_tables(runner: Runner, source: Source, candidate: Candidate) -> dict[str, pa.Table]:
    """Fits the items, then generates the prediction functions."""
    items, manifest = candidate.items, candidate.manifest
    fit = partial(fit_items, defer_groups=True)
    [prior] = runner.spread("fit", fit, [(source, replace(items, open_columns=None))])
    provenance = replace(
        provenance_of(source, items),
        version=manifest.version,
        origin=manifest.origin,
        source_url=" ".join(manifest.addresses),
        published_at=manifest.created_at,
    )
    return tables_of(replace(prior, provenance=provenance), runner, source.paper_t)


def fit_items(source: Source, items: Items, defer_groups: bool = False) -> Prior:
    """The prior that a source's settings make of its items."""
    fitter = Fitter(source.plateau, half_life=half_life_of(source, items))
    return build(items, fitter, source.sampling, defer_groups=defer_groups)


def provenance_of(source: Source, items: Items) -> Provenance:
    """What is known of a prior before it is stored."""
    return Provenance(
        name=source.name,
        source_url=" ".join(public_addresses(source)),
        licence=source.licence,
        citation=source.citation,
        population=source.population,
        data_as_of=items.data_as_of or source.data_as_of,
        dropped=items.dropped,
        notes=items.notes,
    )
