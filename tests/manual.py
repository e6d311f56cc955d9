"""Running a page's ```sh and ```python blocks as written, in a folder of their own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="session")
def filled_store(tmp_path_factory, cli):
    location = tmp_path_factory.mktemp("store")
    cli("refresh", "--offline", "--direct", "--store", location)
    return location


@pytest.fixture
def run_examples(filled_store, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.setenv("BASERATE_STORE", str(shutil.copytree(filled_store, tmp_path / "store")))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)

    def run(page):
        """Gives what the shell blocks printed."""
        names, printed = {}, ""
        assert blocks(page)
        for language, code in blocks(page):
            if language == "python":
                exec(code, names)
            else:
                done = subprocess.run(["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True)
                assert done.returncode == 0, f"{code}\n{done.stderr}"
                printed += done.stdout
        return printed

    return run
