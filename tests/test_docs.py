"""The manual's ```sh and ```python blocks run as written, page by page. A ```bash block needs a network or a server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from baserate.flows.cli import main

from .manual import blocks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page.read_text("utf-8"))], ids=lambda p: p.name)
def test_a_pages_examples_run(page, run_examples):
    run_examples(page.read_text("utf-8"))


def test_the_readmes_answers_are_real(run_examples):
    readme = PAGES[0].read_text(encoding="utf-8")
    answered = re.findall(r"^(```sh\n[^`]*```\n)\n```text\n([^`]*)```", readme, re.MULTILINE)
    assert len(answered) == readme.count("```text")
    for commands, shown in answered:
        assert shown in run_examples(commands)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text().splitlines()


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_each_commands_help_has_an_example(cli, name):
    assert re.search(rf"Example:\s+.*baserate {name}", cli(name, "--help").stdout, re.DOTALL)


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert "Did you mean 'predict'?" in cli("predcit", status=2).stderr


@pytest.mark.parametrize(
    ("words", "expected"), [("baserate pre", "predict"), ("baserate predict movie_g", "movie_grosses")]
)
def test_shell_completion(filled_store, words, expected):
    asked = {"_BASERATE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    environment = os.environ | asked | {"BASERATE_STORE": str(filled_store)}
    done = subprocess.run(
        [sys.executable, "-m", "baserate.flows.cli"], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == [f"plain,{expected}"]


def test_help_groups_commands_and_options_by_job(cli):
    assert re.search(r"Forecast:\n +predict .*\n +backlog ", cli("--help").stdout)
    *sections, others = cli("add", "--help").stdout.split("\n\n")
    assert any(section.startswith("What kind of export it is:\n  --key") for section in sections)
    assert re.findall(r"^  (?:-h, )?(--[\w-]+)", others, re.MULTILINE) == ["--store", "--catalog", "--json", "--help"]
