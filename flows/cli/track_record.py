"""`baserate evaluate --track-record`."""

from baserate.flows.cli.output import print_rows, say
from baserate.flows.forecasts.track_record import describe_record, stopped_covering, track_record
from baserate.flows.text import note
from baserate.priors.errors import InputError
from baserate.priors.models.prior import find_group
from baserate.store import Store

_SHOWN = ("group", "since", "until", "n", "n_ended", "coverage_80", "early", "late", "above_median", "pace")


def print_track_record(store: Store, ref: str, group: str, as_json: bool) -> None:
    """The rows, and then in words what they come to."""
    name, _ = store.resolve(ref)
    if "@" in ref:
        raise InputError(f"A track record spans all versions. Give {name} alone.")
    rows = track_record(store, name, group and find_group(group, store.load(name, lazily=True).parts))
    if as_json:
        print_rows(rows, as_json)
    else:
        shares = [
            {key: round(value, 2) if isinstance(value, float) else value for key, value in row.items()} for row in rows
        ]
        print_rows([row | {"group": row["group"] or "(all)"} for row in shares], as_json, _SHOWN)
    for sentence in filter(None, (describe_record(rows), "" if group else stopped_covering(store, name))):
        (note if as_json else say)(sentence)
