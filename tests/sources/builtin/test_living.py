"""The built-ins whose publishers keep them up to date, against figures computed independently of baserate."""

import numpy as np
import pytest

import baserate
from baserate.priors.models.empirical import estimate
from baserate.sources.builtin import BUILTINS
from baserate.sources.fetching import fetch
from baserate.sources.source import Document, SourceError
from baserate.store import Store

# Rows, censored rows, Kaplan-Meier's quartiles, the step within which those may differ, the date, and the older rows.
FIGURES = {
    "film_grosses_brazil": (6_768, 0, (0.0373, 0.237, 2.24), 0, "2026-04", 5_833),
    "senators": (561, 102, (6, 12, 22), 1, "2021", None),
    "supreme_court_justices": (116, 9, (8.42, 17.5, 27.0), 0, "2025-11", 116),
    "federal_judges": (3_035, 824, (12.9, 16.0, 21.5), 0, "2025-11", 2_959),
    "recessions": (34, 0, (10, 13, 18), 0.51, "2026-05", 34),
    "expansions": (35, 1, (21, 33, 50), 0.5, "2026-05", 35),
    "businesses": (19_798_834, 6_657_105, (2, 5, 16), 1, "2023-03", None),
    "wildfire_sizes": (3_378, 7, (26, 72, 300), 0, "2026-06", 2_690),
    "el_nino": (43, 0, (7, 10, 14), 0.5, "2025-04", 36),
    "github_incidents": (779, 0, (34, 76, 154), 0.5, "2026-08", 632),
    "stock_market_slumps": (106, 0, (1, 2, 6), 0.5, "2026-06", 101),
}


def read(name, mirror):
    return BUILTINS[name].parse(fetch(BUILTINS[name], mirror=mirror))


@pytest.mark.parametrize("name", FIGURES)
def test_counts_quartiles_and_dates(shared, name):
    rows, censored, quartiles, step, date, _ = FIGURES[name]
    items = read(name, shared / "upstream")
    assert (items.observations.n, items.observations.n_censored, items.data_as_of) == (rows, censored, date)
    assert estimate(items.observations).quantile([0.25, 0.5, 0.75]) == pytest.approx(quartiles, rel=0.005, abs=step)


@pytest.mark.parametrize(
    ("name", "group", "rows"),
    [("film_grosses_brazil", "brazilian", 2_146), ("el_nino", "el_nino", 24), ("el_nino", "la_nina", 19)],
)
def test_groups(shared, name, group, rows):
    groups = read(name, shared / "upstream").groups
    assert np.sum(groups.codes == groups.names.index(group)) == rows


def test_each_newer_edition_passes_the_gate_after_the_older(shared, cli, tmp_path):
    older = {name: figures[-1] for name, figures in FIGURES.items() if figures[-1]}
    for edition, counts in (("upstream-older", older), ("upstream", {name: FIGURES[name][0] for name in older})):
        rows = cli("refresh", *older, "--direct", "--mirror", shared / edition, "--store", tmp_path, "--json").rows
        assert {row["name"]: row["n"] for row in rows} == counts
        assert {row["status"] for row in rows} == {"published"}
    for name in older:
        changes = {row["measure"]: row for row in cli("diff", name, "--store", tmp_path, "--json").rows}
        assert (changes["n"]["old"], changes["n"]["new"]) == (older[name], FIGURES[name][0])
        assert changes["data_as_of"]["old"] < changes["data_as_of"]["new"] == FIGURES[name][4]


def test_an_older_edition_is_held_although_its_rows_would_pass(shared, tmp_path):
    baserate.refresh("el_nino", mirror=shared / "upstream", store=tmp_path)
    (result,) = baserate.refresh("el_nino", mirror=shared / "upstream-older", store=tmp_path)
    assert (result.status, result.n) == ("held", 43)
    assert "the data went back from 2025-04 to 2017-06" in result.detail


def test_an_address_that_two_priors_share_is_fetched_once(shared, web, cli, tmp_path):
    web.folder = shared / "upstream"
    cli("refresh", "recessions", "expansions", "--direct", "--mirror", web.url, "--store", tmp_path)
    assert len(web.requests) == 1
    assert Store(tmp_path).names() == ["expansions", "recessions"]


def test_a_half_filled_congress_retires_nobody(shared):
    (document,) = fetch(BUILTINS["senators"], mirror=shared / "upstream")
    sitting = [line for line in document.content.splitlines(True) if line.startswith(b"117,Senate")]
    content = document.content + b"".join(line.replace(b"117", b"118", 1) for line in sitting[:40])
    assert BUILTINS["senators"].parse([Document("members.csv", content)]).observations.n_censored == 102


def series(*flags, skip=None):
    rows = [f"2020-{month:02}-01,{flag}\n" for month, flag in enumerate(flags, 1) if month != skip]
    return [Document("series.csv", "".join(["DATE,USREC\n", *rows]).encode())]


def test_the_first_run_is_left_out_and_the_last_is_censored():
    data = BUILTINS["recessions"].parse(series(1, 1, 0, 1, 1, 1, 0, 0, 1, 1)).observations
    assert (data.lower.tolist(), data.upper.tolist()) == ([2.5, 1.5], [3.5, np.inf])


@pytest.mark.parametrize("documents", [series(0, 1, ".", 1, 0), series(0, 1, 0, 1, 0, skip=3)])
def test_a_month_that_is_missing_stops_the_parse(documents):
    with pytest.raises(SourceError, match="2020-0"):
        BUILTINS["recessions"].parse(documents)
