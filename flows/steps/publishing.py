"""The last step: what a candidate does to the store."""

from contextlib import suppress
from dataclasses import replace

from baserate.flows.steps import gate
from baserate.flows.steps.candidate import Candidate
from baserate.flows.steps.result import RefreshResult
from baserate.flows.steps.rollbacks import ROLLED_BACK, was_rolled_back_as_another_version
from baserate.priors import BaserateError
from baserate.priors.checks import drift
from baserate.store import DamagedError, Store
from baserate.store.format import Fetch, Manifest
from baserate.store.writer import Writer, is_whole, writing

FROM_SNAPSHOT = "From the last snapshot: the source was not read."


def publish(
    store: Store, candidate: Candidate, verdict: gate.Verdict | None, accept: bool, fresh: bool
) -> RefreshResult:
    """Stores the candidate, and makes it current unless it is held or was rolled back."""
    manifest = candidate.manifest
    with writing(store, manifest.name, candidate.access) as writer:
        if manifest.origin == "baseline" and has_own_data(store, manifest.name):
            return result_of(store, manifest.name, "unchanged")
        if candidate.tables is not None:
            writer.add(manifest, candidate.tables, candidate.raw)
        elif not is_whole(store, manifest.name, manifest.version):
            raise BaserateError(f"{manifest.name}@{manifest.version} was removed during the refresh. Try again.")
        else:
            writer.restore_raw(manifest.version, candidate.raw)
        if candidate.items.open_columns is not None:
            writer.keep_open(manifest.version, candidate.items.open())
        status, detail = _settle(store, writer, candidate, verdict, accept)
        if fresh:
            fetch = Fetch(manifest.addresses, manifest.documents, candidate.reading, manifest.version)
            writer.remember(replace(fetch, detail=detail if status == "unchanged" else ""), candidate.raw)
            if status != "held":
                writer.record("checked", writer.current, detail)
        elif status == "unchanged" and manifest.documents:
            detail = FROM_SNAPSHOT
        return result_of(store, manifest.name, status, detail)


def _settle(
    store: Store, writer: Writer, candidate: Candidate, verdict: gate.Verdict | None, accept: bool
) -> tuple[str, str]:
    manifest = candidate.manifest
    name, version = manifest.name, manifest.version
    if version == writer.current:
        if candidate.tables is not None and verdict is None:
            writer.record("rebuilt", version, "Its files were damaged.")
            return "rebuilt", "Its files were damaged."
        return "unchanged", _unreadable_warning(store.manifest_of(name, version), manifest) or candidate.news
    if not accept and was_rolled_back_as_another_version(store, writer.log, manifest):
        writer.record("kept", version, "An earlier release gave this data another id.", manifest.inputs)
    if not accept and manifest.inputs in writer.log.rejected().values():
        return "kept", f"{ROLLED_BACK} `baserate refresh {name} --accept` publishes it again."
    if verdict is None or verdict.current != writer.current:
        verdict = gate.check(store, candidate)  # Another writer has published since the check.
    if verdict.objection and not accept:
        writer.record("held", version, verdict.objection)
        advice = f"See `baserate diff {name}`; if it is right, run `baserate refresh {name} --accept`."
        return "held", f"Held {version}: {verdict.objection}. {advice} {candidate.news}".strip()
    detail = (f"Accepted although {verdict.objection}. " * bool(verdict.objection) + candidate.news).strip()
    writer.publish(version, detail)
    return "published", detail


def _unreadable_warning(stored: Manifest, found: Manifest) -> str:
    """New rows that all fail to parse leave the observations as they were, and must not pass in silence."""
    check = drift.unreadable_check(stored.n, stored.unreadable, found.n, found.unreadable)
    return "" if check.passed else f"Nothing new could be read: {check.note}."


def has_own_data(store: Store, name: str) -> bool:
    """Whether the current version is anything but the baseline. If it is too damaged to say, it may be."""
    version = gate.current_version(store, name) or store.log(name).last_move()
    try:
        return bool(version) and store.manifest_of(name, version).origin != "baseline"
    except DamagedError:
        return any(store.files.children(f"{name}/{folder}") for folder in ("snapshots", "raw"))


def result_of(store: Store, name: str, status: str, detail: str = "", version: str = "") -> RefreshResult:
    """A result that describes `version`, by default the current one."""
    with suppress(BaserateError, OSError):
        manifest = store.manifest_of(name, version or store.resolve(name)[1])
        path = f"{store.location}/{name}/{manifest.version}"
        return RefreshResult(name, status, manifest.version, manifest.origin, manifest.sample_size, detail, path)
    return RefreshResult(name, status, detail=detail)
