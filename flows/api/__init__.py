"""Given t so far, what will the total be?

>>> import baserate
>>> prior = baserate.build({"days": [2, 3, 3, 4, 6, 9, 14]}, value="days")
>>> baserate.forecast(prior, t=5).total.item() > 5
True
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baserate.flows.library.backlogs import backlog
    from baserate.flows.library.forecasting import forecast
    from baserate.flows.library.priors import add, build, load, refresh, save

__all__ = ["add", "backlog", "build", "forecast", "load", "refresh", "save"]
_MODULE_OF = dict.fromkeys(__all__, "priors") | {"backlog": "backlogs", "forecast": "forecasting"}


# Every command imports this package, so its names are loaded on first use.
def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("baserate")
    if name in _MODULE_OF:
        return getattr(import_module(f"baserate.flows.library.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module 'baserate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
