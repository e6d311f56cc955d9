"""How the steps of one source are run."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Result = TypeVar("Result")


class Runner:
    """Calls each step here and now. The Prefect flow has a runner that makes each a task, perhaps on a cluster."""

    batches = 1
    """Into how many batches a source's groups are worth cutting."""

    def __init__(self, name: str, progress: Callable[[str, str], None] | None = None) -> None:
        self.name = name
        self._progress = progress

    def tell(self, doing: str) -> None:
        """Empty text means that the source is done."""
        if self._progress:
            self._progress(self.name, doing)

    def run(self, label: str, step: Callable[..., Result], *arguments: Any) -> Result:
        """A step that needs this machine's files, store or credentials."""
        self.tell(label)
        return step(*arguments)

    def spread(self, label: str, step: Callable[..., Result], calls: Sequence[tuple[Any, ...]]) -> list[Result]:
        """Calls of a pure step, which may run anywhere."""
        return [self.run(label, step, *arguments) for arguments in calls]
