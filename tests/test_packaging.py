"""The package declares what it imports, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import baserate

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# SQLAlchemy loads the driver by its name.
LOADED_BY_OTHERS = {"psycopg"}


def normalised(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported_modules():
    for package in ("flows", "priors", "sources", "store"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield node.module.partition(".")[0]


def test_the_declared_packages_are_exactly_the_imported_ones():
    extras = (PROJECT["optional-dependencies"][extra] for extra in ("s3", "dask", "postgres"))
    declared = {normalised(name) for names in (PROJECT["dependencies"], *extras) for name in names}
    providers = packages_distributions()
    modules = set(imported_modules()) - set(sys.stdlib_module_names) - {"baserate"}
    imported = [set(map(normalised, providers[module])) for module in modules]
    assert [names for names in imported if not names & declared] == []
    assert declared - set().union(*imported) == LOADED_BY_OTHERS


def test_the_version_heads_the_changelog():
    assert (
        re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)[1]
        == PROJECT["version"]
    )
    assert baserate.__version__ == PROJECT["version"]
