"""The step after publishing: the open items' forecasts, and the score of earlier ones. It reads only the store."""

import pyarrow as pa

from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.scorecard import can_be_scored, updated_scorecard
from baserate.flows.forecasts.stored import forecasts_table
from baserate.flows.steps import gate
from baserate.flows.steps.runner import Runner
from baserate.priors.data.items import Items
from baserate.store import Store
from baserate.store.writer import is_whole, writing


def deliver_forecasts(store: Store, name: str, steps: Runner) -> None:
    """Runs the step if the current version lacks forecasts. After a kill, an earlier run may have published it."""
    if (version := gate.current_version(store, name)) and _awaiting(store, name, version) is not None:
        steps.run("forecast", write_forecasts, store, name)


def write_forecasts(store: Store, name: str) -> None:
    """The current version's forecasts are written last, so that once they are there, nothing is left to do."""
    with writing(store, name) as writer:
        if (running := _awaiting(store, name, writer.current)) is None:
            return
        earlier = [version for version in writer.log.lineage() if version != writer.current]
        for version in reversed(earlier):
            if not is_whole(store, name, version) or (missed := _awaiting(store, name, version)) is None:
                break
            writer.keep_forecasts(version, _forecasts(store, name, version, missed))
        forecasts = _forecasts(store, name, writer.current, running)
        # A first version has no earlier forecasts to look up among its finished items.
        items = store.items(f"{name}@{writer.current}") if earlier and running.keys is not None else running
        if items is not None and can_be_scored(items):
            writer.keep_track_record(updated_scorecard(store, name, writer.current, items, forecasts))
        writer.keep_forecasts(writer.current, forecasts)


def _awaiting(store: Store, name: str, version: str) -> Items | None:
    """A version's open items, if it has a table of them and they have not been forecast."""
    return store.open_items(f"{name}@{version}") if store.forecasts(name, version) is None else None


def _forecasts(store: Store, name: str, version: str, running: Items) -> pa.Table:
    return forecasts_table(Question.about(store.load(f"{name}@{version}"), "best", None, [0.5]), running)
