"""A refresh as plain functions: fetch, parse, fit, check, publish. Nothing here knows of Prefect."""

from baserate.flows.steps.refreshing import refresh_source
from baserate.flows.steps.result import RefreshResult
from baserate.flows.steps.saving import publish_prior

__all__ = ["RefreshResult", "publish_prior", "refresh_source"]
