"""From observations to a version that is ready to be stored."""

from dataclasses import dataclass

import pyarrow as pa

from baserate.flows import building
from baserate.flows.steps.acquiring import Fetched
from baserate.flows.steps.identity import inputs_digest, version_id
from baserate.flows.steps.runner import Runner
from baserate.priors.provenance import Provenance
from baserate.sources.source import Parsed, Source
from baserate.store.format import Manifest, checksum, now

# Below this, sending a batch to another process costs more than fitting it.
_LEAST_GROUPS_IN_BATCH = 16


@dataclass(frozen=True)
class Candidate:
    manifest: Manifest
    raw: dict[str, bytes]
    """The documents' bytes, by checksum."""
    tables: dict[str, pa.Table] | None = None
    """None until it is built."""


def describe(source: Source, fetched: Fetched, parsed: Parsed) -> Candidate:
    """The version that these observations make, before any fitting."""
    origin = "source" if fetched.documents else "baseline"
    inputs = inputs_digest(source, parsed, origin, fetched.addresses)
    documents = {
        document: {
            "address": document.address,
            "sha256": checksum(document.content),
            "etag": document.etag,
            "last_modified": document.last_modified,
        }
        for document in fetched.documents
    }
    manifest = Manifest(
        name=source.name,
        version=version_id(inputs),
        inputs=inputs,
        origin=origin,
        unit=parsed.unit or source.unit,
        created_at=now(),
        n=parsed.observations.n,
        unreadable=parsed.unreadable,
        population=parsed.observations.population,
        settings=source.settings,
        addresses=fetched.addresses,
        documents=[documents[document] for document in fetched.documents],
    )
    return Candidate(manifest, {record["sha256"]: document.content for document, record in documents.items()})


def build(runner: Runner, source: Source, parsed: Parsed, manifest: Manifest) -> dict[str, pa.Table]:
    """Fits the observations, then generates the prediction functions."""
    groups = len(parsed.groups.names) if parsed.groups else 1
    batches = building.split(parsed, max(1, min(runner.batches, groups // _LEAST_GROUPS_IN_BATCH)))
    [whole] = runner.spread("fit", building.fit_whole, [(source, parsed)])
    label = "fit and predict groups" if parsed.groups else "predict"
    tables = runner.spread(label, _tabulate, [(whole, batch) for batch in batches])
    return building.assemble(whole, tables, _provenance(source, parsed, manifest))


def _tabulate(whole: building.Whole, batch: building.Batch) -> dict[str, pa.Table]:
    """One step, because sending a batch's fits between machines takes a large part of the time of making them."""
    return building.tabulate(whole, building.fit_batch(whole, batch))


def _provenance(source: Source, parsed: Parsed, manifest: Manifest) -> Provenance:
    return Provenance(
        name=source.name,
        version=manifest.version,
        origin=manifest.origin,
        source_url=" ".join(manifest.addresses),
        licence=source.licence,
        citation=source.citation,
        population=source.population,
        data_as_of=parsed.data_as_of or source.data_as_of,
        published_at=manifest.created_at,
        dropped=parsed.dropped,
        notes=parsed.notes,
    )
