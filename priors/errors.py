"""The errors that users see as a message, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES_SHOWN = 25


class BaserateError(Exception):
    """Something failed. The message names what, why, and the next step."""


class InputError(BaserateError, ValueError):
    """The user's data or options cannot be used as given."""


class TooYoungError(InputError):
    """An export of finished items is too young to show how long the others take."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest one and the choices."""
    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    message = f"There is no {kind} {name!r}."
    if nearest:
        message += f" Did you mean {by_folded[nearest[0]]!r}?"
    if choices:
        hidden = len(choices) - _MOST_CHOICES_SHOWN
        message += f" Choose from: {', '.join(choices[:_MOST_CHOICES_SHOWN])}"
        message += f" and {hidden:,} more." if hidden > 0 else "."
    return InputError(message)
