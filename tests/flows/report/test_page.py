import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from baserate.flows.report import page as report
from baserate.flows.steps import publish_prior
from baserate.priors import Observations, build_prior, prior_from_family
from baserate.priors.models.provenance import Provenance
from baserate.store import Store

GROUPS = ["<script>", "=1+1", "x'); --", '</template></script><img src=x onerror="alert(1)">', "unfinished", "single"]
MARKUP = "<img src=//localhost/x>"
BUILT_IN = ["cakes", "life_spans_by_sex", "marriages", "movie_grosses"]


@pytest.fixture(scope="module")
def store(tmp_path_factory, cli):
    store = Store(tmp_path_factory.mktemp("store"))
    cli("refresh", *BUILT_IN, "--offline", "--direct", "--store", store.location)
    labels = np.repeat(GROUPS, [90, 80, 70, 60, 5, 1])
    heaped = np.ceil(np.random.default_rng(0).lognormal(1 + np.arange(len(labels)) / 200, 0.7)) / 10
    data = Observations.from_values(heaped, labels != "unfinished")
    odd = build_prior(data, labels, unit=MARKUP, families=["lognormal", "weibull"])
    about = Provenance(source_url="javascript:alert(1)", citation=MARKUP, population=MARKUP, dropped={MARKUP: 3})
    publish_prior(store, "odd", replace(odd, provenance=about))
    publish_prior(store, "guess", prior_from_family("gaussian", {"mu": 75, "sigma": 16}))
    publish_prior(store, "scale_free", prior_from_family("power_law", {"gamma": 0.7}))
    return store


@pytest.fixture(scope="module")
def visit(need):
    """Opens a file, and in the end checks that no page logged, failed, asked or fetched anything."""
    program = need(
        next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""), "Chromium"
    )
    complaints = []

    def open_page(path):
        tab = browser.new_page()
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda what: complaints.append(str(what)))
        tab.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        tab.goto(path.as_uri())
        tab.complaints = complaints
        return tab

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, chromium_sandbox=os.geteuid() != 0)
        yield open_page
        browser.close()
    assert complaints == []


@pytest.fixture(scope="module")
def tab(store, visit, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "priors.html"
    cli("report", "--output", path, "--store", store.location)
    return visit(path)


def ask(tab, name, amounts, rule, group="All rows together"):
    """The box's answer to each amount."""
    script = """(form, [amounts, rule, group]) => {
        form.elements.rule.value = rule;
        [...form.elements.group.options].find((option) => option.textContent === group).selected = true;
        form.elements.group.dispatchEvent(new Event("input", { bubbles: true }));
        return amounts.map((t) => {
            form.elements.t.value = t;
            form.elements.t.dispatchEvent(new Event("input", { bubbles: true }));
            return form.elements.answer.textContent;
        });
    }"""
    return tab.locator(f"#prior-{name} form").evaluate(script, [amounts, rule, group])


def totals_in(answer):
    found = re.search(r"Median total: (never|[\d.,]+).*80% of totals: (\S+) to (\S+)\.", answer)
    return [np.inf if total == "never" else float(total.replace(",", "")) for total in found.group(2, 1, 3)]


def test_page_loads_with_no_error_and_no_request(tab, store):
    assert tab.locator("h2").all_text_contents() == store.names()
    assert tab.locator("#prior-cakes figure").count() == 3
    assert tab.complaints == []


@pytest.mark.parametrize(
    ("name", "group", "rule"),
    [
        *((name, "", "survival") for name in [*BUILT_IN, "guess"]),
        *((name, "", "uniform") for name in ["cakes", "movie_grosses", "guess", "scale_free"]),
        *(("odd", group, "survival") for group in GROUPS),
        ("odd", "=1+1", "uniform"),
    ],
)
def test_box_agrees_with_predict(tab, store, cli, name, group, rule):
    amounts = [0.1, 0.2, 0.3, 0.7, 30, 45, 100, *np.geomspace(0.003, 1e6, 60).tolist(), *[0] * (rule == "survival")]
    options = ["--group", group, "--sampling", rule, "--quantiles", "0.1,0.5,0.9", "--store", store.location, "--json"]
    rows = cli("predict", name, *amounts, *options).rows
    answers = ask(tab, name, amounts, rule, group or "All rows together")
    ours = [np.inf if row["total"] is None else row["total"] for row in rows]
    np.testing.assert_allclose(np.ravel([totals_in(answer) for answer in answers]), ours, rtol=0.01)
    for answer, median in zip(answers, rows[1::3], strict=True):
        assert ("Extrapolated" in answer) == (median["extrapolated"] and median["total"] is not None)


def test_box_says_why_it_has_no_answer(tab):
    assert "never end" in ask(tab, "marriages", [5], "uniform")[0]
    assert "improper" in ask(tab, "scale_free", [5], "survival")[0]
    at_zero, negative, empty = ask(tab, "scale_free", [0, -1, ""], "uniform")
    assert "above 0" in at_zero and "0 or above" in negative and negative == empty


def test_users_text_stays_text(tab):
    section = tab.locator("#prior-odd")
    assert section.locator(".groups button").all_text_contents() == GROUPS
    for place, group in enumerate(GROUPS):
        section.locator(".groups button").nth(place).click()
        assert section.locator(".facts b").text_content() == group
    assert section.locator(".lead").text_content() == MARKUP
    assert (tab.locator("img").count(), section.locator("a").count(), section.locator("script").count()) == (0, 0, 1)


def test_page_fits_a_phone(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_many_groups_can_be_searched_and_all_forecast(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_DRAWN_GROUPS", 2)
    monkeypatch.setattr(report, "MOST_GROUPS", 14)
    labels = np.repeat([f"job {size}" for size in range(5, 20)], range(5, 20))
    data = Observations.from_values(np.random.default_rng(0).exponential(9, len(labels)))
    prior, store = build_prior(data, labels, families=["exponential"]), Store(tmp_path / "store")
    publish_prior(store, "jobs", prior)
    report.write_report(store, tmp_path / "jobs.html")
    tab = visit(tmp_path / "jobs.html")
    assert "15, largest first; the first 14 are listed" in tab.locator(".groups summary").text_content()
    tab.get_by_label("Find a group").fill("JOB 7")
    tab.locator(".groups button:visible").click()
    tab.get_by_label("So far").fill("4")
    expected = prior.predict(4, [0.1, 0.5, 0.9], group="job 7")[0]
    np.testing.assert_allclose(totals_in(tab.locator("output").text_content()), expected, rtol=0.01)
    assert "2 largest groups have charts" in tab.locator(".view").text_content()


def test_page_gives_source_scores_and_history_and_fits_nothing(store, tmp_path, monkeypatch):
    monkeypatch.setattr("baserate.priors.models.group_prior.rank_groups", None)
    report.write_report(store, tmp_path / "one.html", ["movie_grosses"])
    text, about = (tmp_path / "one.html").read_text(encoding="utf-8"), store.load("movie_grosses").provenance
    loss = store.tables("movie_grosses")["evaluation"]["pinball_loss"][0].as_py()
    for fact in (about.citation, about.licence, about.version, *about.dropped, f"{loss:.4f}", "<td>published"):
        assert fact in text
    assert "cakes" not in text


def test_damaged_prior_is_named_and_the_others_are_shown(store, cli, tmp_path):
    copy = shutil.copytree(store.location, tmp_path / "store", ignore=shutil.ignore_patterns("odd", "life*", "m*s"))
    (copy / "cakes" / store.current("cakes") / "fits.parquet").write_bytes(b"")
    result = cli("report", "--output", tmp_path / "all.html", "--store", copy, status=1)
    text = (tmp_path / "all.html").read_text(encoding="utf-8")
    assert "is damaged" in result.stderr and "is damaged" in text and 'id="prior-guess"' in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["caeks"], "Did you mean"), (["out.html"], "--output out.html"), (["-o", "data.csv"], "End the name with .html")],
)
def test_mistakes_get_a_message_and_write_nothing(store, cli, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in cli("report", *arguments, "--store", store.location, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_refresh_keeps_the_page_current_and_flags_trouble(cli, tmp_path):
    table, page, options = tmp_path / "jobs.csv", tmp_path / "jobs.html", ["--store", tmp_path / "store"]
    minutes = np.random.default_rng(0).lognormal(2, 0.5, 200)
    np.savetxt(table, minutes, header="minutes", comments="")
    cli("add", "jobs", table, "--value", "minutes", *options)
    np.savetxt(table, minutes[:60] * 60, header="minutes", comments="")
    cli("refresh", "jobs", "--direct", "--report", page, *options, status=1)
    assert "is held and not in use" in page.read_text(encoding="utf-8")
    table.unlink()
    cli("refresh", "jobs", "--direct", "--report", page, *options, status=1)
    assert "The last refresh failed" in page.read_text(encoding="utf-8")
