"""Progress on long work."""

import logging
import threading
from typing import cast

from baserate.flows.text import PROGRESS_LOG, note

_QUIET_SECONDS = 2.0


class Progress:
    """Told what each source is doing, or "" when it is done. Quick work passes in silence."""

    def __init__(self) -> None:
        self._doing: dict[str, str] = {}
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def __call__(self, name: str, doing: str) -> None:
        with self._lock:
            self._doing[name] = doing
            if self._timer is None:
                self._timer = threading.Timer(_QUIET_SECONDS, self._report)
                self._timer.daemon = True
                self._timer.start()

    def follow_log(self) -> None:
        """Takes its news from the Prefect flow, whose parameters can only be plain data."""

        def take(record: logging.LogRecord) -> bool:
            self(*cast(tuple[str, str], record.args))
            return False

        logger = logging.getLogger(PROGRESS_LOG)
        logger.setLevel(logging.DEBUG)
        logger.addFilter(take)

    def _report(self) -> None:
        with self._lock:
            self._timer = None
            if busy := [f"{name} ({doing})" for name, doing in self._doing.items() if doing]:
                done = len(self._doing) - len(busy)
                note(f"Working on {', '.join(busy)}" + (f"; {done} done." if done else "."))
