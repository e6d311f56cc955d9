"""A refresh as plain functions: fetch, parse, fit, check, publish. Nothing here knows of Prefect."""

from baserate.flows.steps.outcome import Outcome
from baserate.flows.steps.publishing import publish_prior
from baserate.flows.steps.refreshing import refresh_source

__all__ = ["Outcome", "publish_prior", "refresh_source"]
