import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from baserate.flows.forecasts.horizon import longest_watched, more_than
from baserate.flows.forecasts.question import Question
from baserate.flows.report import page as report
from baserate.flows.report import sections
from baserate.flows.steps import publish_prior
from baserate.priors import InputError, Observations, build_prior, prior_from_family
from baserate.priors.models.provenance import Provenance
from baserate.store import Store

GROUPS = ["<script>", "=1+1", "x'); --", '</template></script><img src=x onerror="alert(1)">', "unfinished", "single"]
MARKUP = "<img src=//localhost/x>"
SPELLINGS = (
    "36h|36 H|1h30m|1h 30m|1h30|5m30|01:30:00|1:30|1:30.5|1-04:18:35|1.04:18:35|2d 04:18|1.5k|1,5|1,500|"
    "1,500,000|1,500.5|constructor|3 constructor|soon|"
    "$1,500|$1.2M|40 USD|€3bn|5m|5M|1y 6m|2m 3d|PT90M|p1y2m3dt4h|P2W|P1DT|PT|3 Tage|2 días|1 hour and 5 minutes|250µs|"
    "12 lines|5%|1e3|1E-2|.5|5.|1_000|+3|-3|-0|-2h|−4|inf|nan|1e999|0x10| 7 |３６ｈ|٣٦|1 500|"
    f"{'1' * 120}|{'1s' * 60}"
)
PIECES = "0|1|2|15|30|59|60|500|1.5|7|12|.|,|:|:|-|$|USD|k|m|m|M|h|h|d|w|y|s|mo|min|e|P|PT|D|H|%|_|and|lines| "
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
def tab(store, visit, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "priors.html"
    cli("report", "--output", path, "--store", store.location)
    return visit(path)


def ask(tab, name, amounts, rule, group="All together", limit=""):
    """The box's answer to each amount: its lines, by their kind."""
    script = """(form, [amounts, rule, group, limit]) => {
        form.elements.rule.value = rule;
        form.elements.limit.value = limit;
        [...form.elements.group.options].find((option) => option.textContent === group).selected = true;
        form.elements.group.dispatchEvent(new Event("input", { bubbles: true }));
        history.replaceState = () => {}; // Chromium complains of hundreds of changes to the link in a second.
        return amounts.map((t) => {
            form.elements.t.value = t;
            form.elements.t.dispatchEvent(new Event("input", { bubbles: true }));
            return Object.fromEntries([...form.elements.answer.children].map((at) => [at.className, at.textContent]));
        });
    }"""
    return tab.locator(f"#prior-{name} form").evaluate(script, [amounts, rule, group, limit])


def number_in(line):
    return float(re.findall(r"\d[\d.,]*", re.sub(r"\d in 10|<.*>", "", line))[0].replace(",", "").rstrip("."))


def test_page_loads_with_no_error_and_no_request(tab, store):
    assert tab.locator("h2").all_text_contents() == ["guess", "odd", "scale_free", *BUILT_IN]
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
    rows = cli("predict", name, *amounts, *options, "--by-time", 50).rows
    prior = store.load(name)
    answers, watched = ask(tab, name, amounts, rule, group or "All together", "50"), longest_watched(prior)
    for place, row in enumerate(rows):
        answer, total = answers[place // 3], np.inf if row["total"] is None else row["total"]
        line, floor = answer.get(("low", "typical", "high")[place % 3]), more_than(total, watched, row["t"]).item()
        chance = float(re.search(r"([\d.]+)%", answer["chance"])[1])
        assert chance == pytest.approx(100 * row["chance_by_time"], abs=0.7)
        if np.isinf(total):
            assert "never end" in answer["never"] and (line is None or "most likely never end" in line)
        elif np.isnan(floor):
            assert number_in(line) == pytest.approx(total, rel=0.01) and "more than" not in line
        else:
            assert number_in(answer["far"]) == pytest.approx(floor) and (line is None or "more than" in line)
            expected = prior.model(group=group).chance_by(row["t"], floor, rule).item()
            assert float(re.search(r"([\d.]+)%", answer["far"])[1]) == pytest.approx(100 * expected, abs=0.7)
        assert line is None or ("[extrapolated]" in line) == row["extrapolated"]


def test_box_says_why_it_has_no_answer(tab):
    assert "never end" in ask(tab, "marriages", [5], "uniform")[0]["refusal"]
    assert "improper" in ask(tab, "scale_free", [5], "survival")[0]["refusal"]
    at_zero, negative, empty = (answer["refusal"] for answer in ask(tab, "scale_free", [0, -1, ""], "uniform"))
    assert "above 0" in at_zero and "negative" in negative and "Type the amount" in empty


def test_never_is_no_amount(tab):
    text = " ".join([tab.locator("main").text_content(), *ask(tab, "marriages", [60], "survival")[0].values()])
    assert "never end" in text and not re.search(r"never (years|to)|to never", text)


def test_box_repeats_what_it_read(tab):
    hours, clock, comma = ask(tab, "cakes", ["1h30m", "00:01:00", "1,5"], "survival")
    assert (hours["read"], clock["read"]) == ("Read as 90 minutes so far. ", "Read as 1 minute so far. ")
    assert list(comma) == ["refusal"] and "can be read in two ways" in comma["refusal"]
    assert ask(tab, "movie_grosses", ["$1.5bn"], "uniform")[0]["read"] == "Read as 1,500 million USD so far. "


@pytest.mark.parametrize("unit", ["days", "minutes", "hrs", "months", "years", "million USD", "lines", "m", "%", ""])
def test_box_reads_amounts_as_predict_does(tab, unit):
    random = np.random.default_rng(0)
    pieces = PIECES.split("|")
    texts = [*SPELLINGS.split("|"), *("".join(random.choice(pieces, random.integers(1, 7))) for _ in range(3000))]
    script = """([texts, unit]) => texts.map((text) => {
        try { return parseAmount(text, unit); } catch (error) { return refused(error)[1]; }
    })"""
    read = 0
    for text, found in zip(texts, tab.evaluate(script, [texts, unit]), strict=True):
        try:
            expected = Question("", prior_from_family("erlang", {"beta": 1}, unit=unit), None, "", "", ()).amount(text)
        except InputError as error:
            assert isinstance(found, str), text
            assert all((cause in found) == (cause in str(error)) for cause in ("two ways", "hours:minutes")), text
        else:
            assert found == pytest.approx(expected, rel=1e-9, abs=1e-6 * text.upper().startswith("P")), text
            read += 1
    assert read > 200


def test_users_text_stays_text(tab):
    section = tab.locator("#prior-odd")
    section.locator(".groups summary").click()
    assert section.locator(".groups button").all_text_contents() == GROUPS
    for place, group in enumerate(GROUPS):
        section.locator(".groups button").nth(place).click()
        assert section.locator(".facts b").text_content() == group
    assert section.locator(".population").text_content() == MARKUP
    assert (tab.locator("img").count(), section.locator("a").count(), section.locator("script").count()) == (0, 0, 1)


def test_page_fits_a_phone(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_many_groups_can_be_searched_and_all_forecast(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "MOST_DRAWN_GROUPS", 2)
    monkeypatch.setattr(sections, "MOST_GROUPS", 14)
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
    lines = [tab.locator(f"output .{kind}").text_content() for kind in ("low", "typical", "high")]
    np.testing.assert_allclose(list(map(number_in, lines)), expected, rtol=0.01)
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
