"""Keeping secrets out of the parameters that Prefect records for a flow run or a deployment."""

import os
from typing import Any

from prefect import Flow

from baserate.sources.fetching.addresses import redact

_MAY_HOLD_A_LOGIN = ("mirror", "export")
_WHOLLY_SECRET = "notify"


class DiscreetFlow(Flow):
    """A flow that is given its secrets, and records only the names of variables in their place."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return super().serialize_parameters(parameters | {key: _stand_in(key) for key in _secret_keys(parameters)})


def moved_to_environment(parameters: dict[str, Any]) -> dict[str, Any]:
    """For a deployment, whose runs start in child processes and have only the recorded parameters."""
    secret = _secret_keys(parameters)
    os.environ.update({_variable(key): parameters[key] for key in secret})
    return parameters | {key: _stand_in(key) for key in secret}


def restored(parameters: dict[str, Any]) -> dict[str, Any]:
    """Undoes `moved_to_environment`."""
    return {
        key: os.environ.get(_variable(key), value) if value == _stand_in(key) else value
        for key, value in parameters.items()
    }


def _secret_keys(parameters: dict[str, Any]) -> list[str]:
    return [
        key
        for key, value in parameters.items()
        if value and (key == _WHOLLY_SECRET or (key in _MAY_HOLD_A_LOGIN and redact(str(value)) != str(value)))
    ]


def _variable(key: str) -> str:
    return f"BASERATE_PRIVATE_{key.upper()}"


def _stand_in(key: str) -> str:
    return f"${{{_variable(key)}}}"
