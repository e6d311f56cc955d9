"""What a reader decides or warns of now that it did not for the current version, and the other way round."""

import re
from collections.abc import Iterable
from contextlib import suppress

from baserate.priors import BaserateError
from baserate.priors.data.items import Items
from baserate.store import Store

_MOST_SHOWN = 4
_CITED = re.compile(r"'[^']*' in '[^']*' \([^()]*\)|\([^()]*\b(?:line|row|record) [\d,]+\)|; \.\.\.|;")
_FIGURE = re.compile(r"\d[\d,.:T-]*Z?")
_ROUTINE = "Open rows are counted up to"


def changes_in_reading(store: Store, name: str, items: Items) -> str:
    """Sentences for a refresh's result; empty if nothing changed, or there is no earlier version to compare with."""
    with suppress(BaserateError):
        stored = store.tables(name, ["prior"])["prior"]
        if stored["origin"][0].as_py() == "source":
            before = _by_kind(stored["notes"][0].as_py(), dict(stored["dropped"][0].as_py()))
            after = _by_kind(items.notes, dict(items.dropped))
            lines = [f"New: {note}" for kind, note in after.items() if kind not in before]
            lines += [f"No longer so: {note}" for kind, note in before.items() if kind not in after]
            more = [f"`baserate show {name}` has more."] if len(lines) > _MOST_SHOWN else []
            return " ".join(lines[:_MOST_SHOWN] + more)
    return ""


def _by_kind(notes: Iterable[str], dropped: dict[str, int]) -> dict[str, str]:
    """Counts, dates and cited cells change with every export, so they do not tell one note from another."""
    kinds = {f"Left out ({reason})": f"Left out {count:,}: {reason}." for reason, count in dropped.items()}
    for note in notes:
        if note.startswith("Left out ("):
            kinds[note.partition("): ")[0] + ")"] = f"{note}."
        elif not note.startswith(_ROUTINE):
            # The step of rounding is the decision itself.
            kind = note if "--resolution" in note else _FIGURE.sub("", _CITED.sub("", note))
            kinds[" ".join(kind.split())] = note
    return kinds
