"""Arithmetic that does not depend on the number of cores.

BLAS splits a long sum among its threads, and the last digits follow the split. More threads gain nothing here.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

# The limit is the whole process's, so it is lifted only when the last of several fits at once has ended.
_lock, _limits, _holders = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A block or a decorator. It reaches the libraries that are loaded when it begins."""
    from threadpoolctl import threadpool_limits

    global _holders
    with _lock:
        _limits.enter_context(threadpool_limits(1, "blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()
