"""Priors for other tools: flat tables, distributions as objects and as code, SQL and samples."""

from baserate.flows.export.code import to_code
from baserate.flows.export.distributions import to_scipy
from baserate.flows.export.package import write_package
from baserate.flows.export.samples import draw
from baserate.flows.export.sql import to_sql

__all__ = ["draw", "to_code", "to_scipy", "to_sql", "write_package"]
