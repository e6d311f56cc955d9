"""The manual's ```sh and ```python blocks run as written, page by page. A ```bash block needs a network or a server."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from baserate.flows.cli import main

from .flows.cli.test_usage import commands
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
    for script, shown in answered:
        assert shown in run_examples(script, always_in_a_shell=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_paths_that_the_manual_names_exist():
    folders = "flows|priors|sources|store|tests|benchmarks|examples"
    for page in PAGES:
        for path in re.findall(rf"(?:`|python )((?:{folders})/[\w/.]*)[` ]", page.read_text("utf-8")):
            assert (ROOT / path).exists(), f"{page.name} names {path}"


def test_the_commands_that_need_a_network_or_a_server_are_well_formed():
    manual = "".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", "")
    scripts = "".join(re.findall(r"^```(?:bash|ini)\n(.*?)^```", manual, re.DOTALL | re.MULTILINE))
    lines = re.findall(r"^(?:ExecStart=\S*/)?baserate (.*)", scripts, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        name, command, arguments = main.resolve_command(click.Context(main), shlex.split(line, comments=True))
        command.make_context(name, arguments)


def test_the_deployment_for_a_work_pool_leads_back_to_the_flow():
    from prefect.flows import load_flow_from_entrypoint

    page, names = (ROOT / "docs/scheduling.md").read_text("utf-8"), {}
    script = re.search(r"work pool\n.*?<<'END'\n(.*?)\.apply\(\)", page, re.DOTALL)[1]
    exec(script.replace("refresh.to_deployment", "deployment = refresh.to_deployment"), names)
    flow = load_flow_from_entrypoint(names["deployment"].entrypoint)
    assert flow is names["refresh"]
    listed = re.search(r"Its parameters are (.*?)\.", page, re.DOTALL)[1]
    assert set(re.findall(r"`(\w+)`", listed)) == set(flow.parameters.properties) > set(names["deployment"].parameters)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            assert not anchor or anchor in anchors(linked), f"{page.name} links to {target}#{anchor}"
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text().splitlines()


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_each_commands_help_has_an_example(cli, name):
    assert re.search(rf"Example:\s+.*baserate {name}", cli(name, "--help").stdout, re.DOTALL)


def test_every_option_has_help():
    for path, command in commands(main):
        assert [o.name for o in command.params if isinstance(o, click.Option) and not o.help] == [], path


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
