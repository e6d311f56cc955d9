"""The Prefect flows, and the server that records and schedules them."""

import os

# Prefect reads these when it is imported, and by default reports usage.
_NO_ANALYTICS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
for _name, _value in _NO_ANALYTICS.items():
    os.environ.setdefault(_name, _value)


def quiet_console() -> None:
    """Keeps Prefect's log off the terminal, if called before Prefect is imported. Only our own commands do."""
    for handler in ("CONSOLE", "DEBUG"):
        os.environ.setdefault(f"PREFECT_LOGGING_HANDLERS_{handler}_LEVEL", "CRITICAL")
