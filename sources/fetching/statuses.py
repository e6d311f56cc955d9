"""What an answer other than 200 means: a failure in the service's own words, or a wait."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import responses as STATUS_NAMES
from typing import Any

from baserate.sources.source import BlockedError, RefusedError, SourceError, UnavailableError

_TRANSIENT = {408, 425, 429, 500, 502, 503, 504}
_MESSAGE_KEYS = ("message", "errorMessages", "errors", "error", "error_description", "detail", "msg")
_LONGEST_QUOTE = 300
_UNSTATED_WAIT_SECONDS = 60.0
"""GitHub asks for this where it names no time, and may ban a client that comes back sooner."""


class TransientError(Exception):
    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        """The seconds that the service asks a client to wait, if it does."""


def timestamp(http_date: str) -> float:
    parts = parsedate_tz(http_date)
    return mktime_tz(parts) if parts and parts[0] < 10_000 else 0


def status_error(status: int, headers: Mapping[str, str], body: str, address: str) -> Exception:
    """The error for a status. `body` must hold no secret."""
    words = _own_words(body, headers.get("Content-Type", ""))
    cause = f"answered {status} {STATUS_NAMES.get(status, '')}".strip() + (f' ("{words}")' if words else "")
    wait = _wait_asked_for(status, headers, words)
    if status in _TRANSIENT or (status == 403 and wait is not None):
        return TransientError(cause, wait)
    if status == 403 and words:
        return BlockedError(f"{address} {cause}. Check the token or login, and what it may read.")
    if status == 403:
        return BlockedError(
            f"{address} {cause}: the host has blocked this client. Check the token if it needs one, set "
            "BASERATE_CONTACT to your e-mail address, or save the file from a browser and give its path."
        )
    if status in (404, 410):
        return UnavailableError(f"{address} {cause}. Check the address: the file may have moved, or need a token.")
    advice = "Check the token or login" if status == 401 else "Check the address in a browser"
    return (RefusedError if 400 <= status < 500 else SourceError)(f"{address} {cause}. {advice}.")


def quoted_failure(body: bytes) -> str:
    """The words, in brackets, of a JSON body that reports an error; or empty text. `body` must hold no secret."""
    with suppress(ValueError, RecursionError, AttributeError):
        reply = json.loads(body)
        if any(map(reply.get, ("error", "errors", "errorMessages"))) or False in (
            reply.get("ok"),
            reply.get("success"),
        ):
            return f' ("{_own_words(json.dumps(reply), "") or "an error"}")'
    return ""


def check_login(headers: Mapping[str, str], address: str) -> None:
    """Jira answers an expired token with 200 and whatever the public may see, which is usually an empty list."""
    if (reason := headers.get("X-Seraph-LoginReason", "")) in ("AUTHENTICATED_FAILED", "AUTHENTICATION_DENIED"):
        raise SourceError(f"{address} refused the login ({reason}). Check the token: it may have expired.")


def _wait_asked_for(status: int, headers: Mapping[str, str], words: str) -> float | None:
    now = timestamp(headers.get("Date", "")) or time.time()
    if wait := headers.get("Retry-After", "").strip():
        return float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else max(timestamp(wait) - now, 0)
    if status not in (403, 429):
        return None
    for prefix in ("X-RateLimit", "RateLimit"):
        reset = headers.get(f"{prefix}-Reset", "")
        if headers.get(f"{prefix}-Remaining") == "0" and reset.isdecimal():
            # Some give the time of the reset, and others the seconds until then.
            return max(float(reset) - now, 1) if float(reset) > 1e9 else float(reset)
    is_limit = "rate limit" in words.lower() and (status == 403 or "secondary" in words)
    return _UNSTATED_WAIT_SECONDS if is_limit else None


def _own_words(body: str, content_type: str) -> str:
    try:
        words = "; ".join(_messages(json.loads(body)))
    except (ValueError, RecursionError):
        words = body if content_type.startswith("text/plain") else ""
    words = " ".join("".join(letter if letter.isprintable() else " " for letter in words).split())
    return words if len(words) <= _LONGEST_QUOTE else words[:_LONGEST_QUOTE] + "..."


def _messages(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, dict):
        named = [value[key] for key in _MESSAGE_KEYS if key in value]
        yield from _messages(named or [inner for inner in value.values() if isinstance(inner, str)])
    elif isinstance(value, list):
        for inner in value:
            yield from _messages(inner)
