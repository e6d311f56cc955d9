"""The built-in data sets and their baseline, against figures computed independently of baserate."""

import csv
import json
import pickle
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files
from itertools import product

import numpy as np
import pytest

from baserate.priors.building import build_prior
from baserate.priors.models.empirical import estimate
from baserate.priors.models.fits import fit
from baserate.sources.baseline import BUILTIN_NAMES, load_baseline
from baserate.sources.baseline.writing import baseline_text
from baserate.sources.builtin import BUILTINS
from baserate.sources.builtin.reigns import reign_length
from baserate.sources.fetching import fetch
from baserate.sources.readers.cake_names import is_another_kind
from baserate.sources.source import BlockedError, Document, SourceError


@pytest.fixture(scope="module")
def documents(shared):
    return {name: fetch(source, mirror=shared / "upstream") for name, source in BUILTINS.items()}


@pytest.fixture(scope="module")
def parsed(documents):
    return {name: source.parse(documents[name]) for name, source in BUILTINS.items()}


def middles(data):
    return np.where(data.censored, data.lower, (data.lower + data.upper) / 2)


@pytest.mark.parametrize(
    ("name", "rows", "kept", "censored", "median", "slack"),
    [
        ("movie_grosses", 3_201, 3_147, 0, 32.22, 0.005),
        ("movie_run_times", 58_788, 4_491, 0, 105, 0.5),
        ("poem_lengths", 2_831, 2_819, 0, 20, 0.5),
        ("representatives", 29_120, 2_871, 435, 10, 1),
        ("cakes", 14_426, 420, 0, 45, 2.5),
        ("waiting_times", 33_344, 18_028, 3_932, 1.07, 0.012),
    ],
)
def test_counts_and_medians(parsed, name, rows, kept, censored, median, slack):
    """The slack is half a step of the rounding, within which the estimate interpolates."""
    data = parsed[name].observations
    assert (data.n, data.n_censored, data.n + sum(parsed[name].dropped.values())) == (kept, censored, rows)
    assert estimate(data).quantile(0.5) == pytest.approx(median, abs=slack)


def test_the_other_known_figures(parsed):
    data = {name: found.observations for name, found in parsed.items()}
    assert not any(found.unreadable for found in parsed.values())
    assert middles(data["poem_lengths"]).max() == 4_848
    assert "2 of 129 authors" in parsed["poem_lengths"].notes[0]
    assert np.round([np.median(data["roman_emperors"].lower), data["roman_emperors"].lower.max()], 2).tolist() == [
        4.43,
        40.59,
    ]
    assert data["roman_emperors"].n == 68
    assert (data["pharaohs"].n, (data["pharaohs"].lower == 0).sum()) == (148, 4)
    assert fit(data["pharaohs"], "erlang").parameters["beta"] == pytest.approx(9.04, abs=0.02)
    assert data["chinese_monarchs"].n + parsed["chinese_monarchs"].dropped["dates not known to the year"] == 421 + 90
    assert (data["marriages"].n, data["marriages"].n - data["marriages"].n_censored) == (3_371, 1_032)
    assert estimate(data["marriages"]).survival(70) == pytest.approx(0.557, abs=0.001)


def test_life_spans(parsed):
    lives, by_sex = parsed["life_spans"].observations, parsed["life_spans_by_sex"]
    assert lives.population and lives.lower[lives.censored].tolist() == [100]
    assert np.average(middles(lives), weights=lives.weight) == pytest.approx(76.4, abs=0.1)
    assert np.cov(middles(lives), aweights=lives.weight, ddof=0) ** 0.5 == pytest.approx(17.4, abs=0.1)
    parts = map(by_sex.observations.take, by_sex.groups.rows())
    means = [np.average(middles(part), weights=part.weight) for part in parts]
    assert (by_sex.groups.names, by_sex.data_as_of) == (("female", "male"), "2023")
    assert means == pytest.approx([81.06, 75.79], abs=0.01)


def test_empirical_prediction_functions(shared, parsed):
    steps = {"movie_grosses": 0, "representatives": 2, "cakes": 5, "waiting_times": 1 / 60}
    rows = list(csv.DictReader((shared / "reference/empirical_medians.csv").read_text().splitlines()))
    priors = {name: build_prior(parsed[name].observations, plateau=False) for name in {row["name"] for row in rows}}
    for row in rows:
        for rule in ("uniform", "survival"):
            found = priors[row["name"]].predict([float(row["t"])], [0.5], rule, "empirical")
            assert found.item() == pytest.approx(float(row[rule]), rel=0.1, abs=2 * steps.get(row["name"], 1)), row


@pytest.mark.parametrize("name", BUILTINS)
def test_the_packaged_baseline_is_what_the_parser_gives(parsed, name):
    packaged = files("baserate.sources.baseline").joinpath(f"{name}.json").read_text(encoding="utf-8")
    assert packaged == baseline_text(BUILTINS[name], parsed[name])
    baseline = load_baseline(name)
    assert len(baseline.observations) <= 1_000 * len(baseline.groups.names if baseline.groups else [""])
    assert baseline.observations.n == pytest.approx(parsed[name].observations.n)
    assert baseline.observations.n_censored == pytest.approx(parsed[name].observations.n_censored)


def test_the_baseline_of_brazilian_grosses_predicts_within_five_percent(parsed):
    found = (load_baseline("film_grosses_brazil"), parsed["film_grosses_brazil"])
    priors = [build_prior(items.observations, items.groups) for items in found]
    for rule, group in product(["survival", "uniform"], ["", "brazilian", "foreign"]):
        small, whole = (p.predict(np.geomspace(0.001, 100, 25), [0.1, 0.5, 0.9], rule, "best", group) for p in priors)
        np.testing.assert_allclose(small, whole, rtol=0.05)


@pytest.mark.parametrize("name", [name for name in BUILTINS if name != "film_grosses_brazil"])
def test_the_baseline_predicts_within_one_percent(parsed, name):
    source, full = BUILTINS[name], parsed[name].observations
    t = [*source.paper_t, *np.quantile(middles(full), np.linspace(0.02, 0.98, 25)), 2 * full.lower.max()]
    priors = [
        build_prior(found.observations, found.groups, plateau=source.plateau)
        for found in (load_baseline(name), parsed[name])
    ]
    for rule in ["survival"] if source.plateau else ["survival", "uniform"]:
        for group in priors[1].groups or [""]:
            small, whole = (prior.predict(t, [0.1, 0.5, 0.9], rule, "best", group) for prior in priors)
            np.testing.assert_allclose(small[:, 1], whole[:, 1], rtol=0.01)
            np.testing.assert_allclose(small[: len(source.paper_t)], whole[: len(source.paper_t)], rtol=0.01)
            # Small grosses are sparse, and there the 10% point under the uniform rule moves by up to 2%.
            np.testing.assert_allclose(
                small, whole, rtol=0.02 if (name, rule) == ("movie_grosses", "uniform") else 0.01
            )


def test_a_mirror_over_http_gives_the_same_and_then_304(web, shared, documents):
    web.folder = shared / "upstream"
    for name, source in BUILTINS.items():
        served = fetch(source, mirror=web.url)
        assert [replace(document, etag="") for document in served] == documents[name]
        web.requests.clear()
        assert fetch(source, mirror=web.url, previous=served) == served
        assert {status for _, _, status in web.requests} == {304}


def test_ssa_blocks_with_403(web, shared):
    source = BUILTINS["life_spans_by_sex"]
    denied = (shared / "samples/pages/ssa_access_denied.html").read_bytes()
    web.serve(web.mirror_path(source.addresses[0]), web.answer(denied, status=403))
    with pytest.raises(BlockedError, match="blocked"):
        fetch(source, mirror=web.url)
    blocking = {source.name, "businesses", "federal_judges", "supreme_court_justices"}
    assert {name for name, other in BUILTINS.items() if other.often_blocked} == blocking


@pytest.mark.parametrize("name", BUILTINS)
@pytest.mark.parametrize(
    "body", [b"<html><body><h1>Try again later</h1></body></html>", b"", b'{"status": 500}', b"[1]"]
)
def test_an_error_page_with_status_200_is_refused(web, name, body):
    source = BUILTINS[name]
    web.serve(web.mirror_path(source.addresses[0]), body)
    with pytest.raises(SourceError, match=r"^https://"):
        source.parse(fetch(source, mirror=web.url))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("movie_grosses", "Worldwide Gross"),
        ("movie_run_times", "length"),
        ("poem_lengths", "linecount"),
        ("life_spans_by_sex", "Female"),
        ("pharaohs", "r_dodson"),
        ("chinese_monarchs", "Reign"),
        ("roman_emperors", "reign.end"),
        ("representatives", "cmltv_chamber"),
        ("cakes", "cook_time"),
        ("waiting_times", "q_time"),
        ("marriages", "div"),
        ("film_grosses_brazil", "PUBLICO_TOTAL"),
        ("senators", "bioguide_id"),
        ("federal_judges", "Commission Date"),
        ("recessions", "USREC"),
        ("stock_market_slumps", "SP500"),
        ("el_nino", "ANOM"),
        ("wildfire_sizes", "incident_acres_burned"),
        ("github_incidents", "impact"),
    ],
)
def test_a_renamed_column_is_named(documents, name, column):
    renamed = [replace(found, content=found.content.replace(column.encode(), b"other")) for found in documents[name]]
    with pytest.raises(SourceError, match=f"'{column}'"):
        BUILTINS[name].parse(renamed)


def test_a_few_unreadable_rows_are_counted_and_many_stop_the_parse():
    def grosses(*cells):
        content = json.dumps([{"Worldwide Gross": cell} for cell in cells]).encode()
        return BUILTINS["movie_grosses"].parse([Document("movies.json", content)])

    found = grosses(*[5e6] * 20, "a lot", -1, None, 0)
    assert (found.unreadable, found.dropped) == (2, {"no gross given": 2, "unreadable Worldwide Gross": 2})
    with pytest.raises(SourceError, match="cannot be read in 1 of 2 rows"):
        grosses(5e6, "$5M")


def test_the_poem_crawl_bears_a_few_missing_authors_but_not_many(web, shared):
    source = BUILTINS["poem_lengths"]
    web.folder = shared / "upstream"
    web.serve("/poetrydb.org/author/Thomas Flatman:abs/author,title,linecount", 404)
    found = source.parse(fetch(source, mirror=web.url))
    assert found.observations.n == 2_818 and "Thomas Flatman" in found.notes[0]
    web.serve("/poetrydb.org/authors", b'{"authors": ["Oscar Wilde", "Nobody"]}')
    with pytest.raises(SourceError, match="no poems for 1 of 2 authors"):
        source.parse(fetch(source, mirror=web.url))


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("1661–1722", (60.5, 61.5)),
        ("141-87 BC", (53.5, 54.5)),
        ("1 BC – 5 AD", (4.5, 5.5)),
        ("202 BCE–9 CE", (209.5, 210.5)),
        ("c. 577–579?", (1.5, 2.5)),
        ("(246) 221–210 BCE", (10.5, 11.5)),
        ("325–329 and 335–337", (5.5, 6.5)),
        ("684 and 705–710", (4.5, 5.5)),
        ("303 – 310 or 311", (6.5, 8.5)),
        ("520 BCE", (0, 0.5)),
        ("several months in 303", (0, 1)),
        ("7 days in 310", (6.5 / 365.25, 7.5 / 365.25)),
        ("7 months in 334", (6.5 / 12, 7.5 / 12)),
        ("22 December 1915 – 22 March 1916", (90.5 / 365.25, 91.5 / 365.25)),
        ("1722–1661", None),
        ("long ago", None),
    ],
)
def test_reigns_as_historians_write_them(text, bounds):
    assert reign_length(text) == (bounds and pytest.approx(bounds))


def test_cake_names():
    cakes = ["Sweet Potato Pound Cake", "Homemade Cookie Cake", "Fig Cake with Lemon Glaze", "Candy Bar Cake"]
    others = [
        "Crab Cakes with Sauce",
        "Cake Mix Cookies",
        "Chocolate Cake Frosting",
        "Mug Cake",
        "Glaze for Pound Cake",
    ]
    assert [name for name in cakes + others if is_another_kind(name)] == others


def test_sources_are_described_picklable_and_light_to_import():
    assert len(BUILTINS) == 23
    for source in BUILTINS.values():
        assert source.description and source.licence and source.citation and source.population
        assert replace(pickle.loads(pickle.dumps(source)), parse=source.parse) == source
    script = "import sys, baserate.sources.baseline, baserate.sources.fetching; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "pyarrow", "requests", "bs4", "lxml", "python_calamine"} & set(loaded)


def test_each_built_in_has_a_baseline_and_nothing_else_has():
    assert sorted(BUILTINS) == BUILTIN_NAMES
