"""Every file of ../shared/cases/files ends as its case says."""

import json

import pytest
from click.testing import CliRunner

from baserate.flows.cli import main


def fault_of(case, folder):
    arguments = ["fit", str(folder / case["file"]), *case["arguments"], "--family", "exponential", "--json"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    if result.exit_code or case["must"] == "stop":
        return "" if result.exit_code == 2 and "stop" in case["must"] else f"status {result.exit_code}: {result.stderr}"
    rows = json.loads(result.stdout)
    if "groups" in case:
        found, expected = sorted(filter(None, (row["group"] for row in rows))), sorted(case["groups"])
    else:
        found, expected = rows[0]["parameters"]["scale"], pytest.approx(case["mean"], rel=1e-4)
    return "" if found == expected else f"{found}, not {expected}"


def test_ordinary_files_are_read_or_refused(shared):
    folder = shared / "cases" / "files"
    cases = json.loads((folder / "cases.json").read_text(encoding="utf-8"))
    assert len(cases) > 30
    assert {case["file"]: fault for case in cases if (fault := fault_of(case, folder))} == {}
