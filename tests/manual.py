"""Running a page's ```sh and ```python blocks as written, in a folder of their own."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def commands_in(script):
    """The words of each line, if the script needs neither a shell nor Prefect. Running it here saves each start-up."""
    if re.search(r"[|<>&;$*`~(]", re.sub(r'"[^"$`]*"', "", script)):
        return None
    lines = [shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines()]
    if all(words[:1] == ["baserate"] and _needs_no_server(words) for words in lines):
        return [words[1:] for words in lines]
    return None


def _needs_no_server(words):
    return words[1] not in ("refresh", "reproduce") or "--direct" in words


@pytest.fixture(scope="session")
def filled_store(tmp_path_factory, cli):
    location = tmp_path_factory.mktemp("store")
    cli("refresh", "--offline", "--direct", "--store", location)
    return location


@pytest.fixture
def run_examples(filled_store, tmp_path, monkeypatch, cli):
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.setenv("BASERATE_STORE", str(shutil.copytree(filled_store, tmp_path / "store")))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)

    def run(page, always_in_a_shell=False):
        """Gives what the shell blocks printed."""
        names, printed = {}, ""
        assert blocks(page)
        for language, code in blocks(page):
            if language == "python":
                exec(code, names)
            elif not always_in_a_shell and (commands := commands_in(code)):
                printed += "".join(cli(*words).stdout for words in commands)
            else:
                done = subprocess.run(["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True)
                assert done.returncode == 0, f"{code}\n{done.stderr}"
                printed += done.stdout
        return printed

    return run
