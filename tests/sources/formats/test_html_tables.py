import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.sources.fetching import fetch
from baserate.sources.formats.html_pages import follow_next_pages, is_html, next_link
from baserate.sources.formats.html_tables import read_tables
from baserate.sources.source import Source, SourceError


def table(rows):
    return read_tables(f"<table>{rows}</table>".encode())[0]


def crawl(*addresses):
    return fetch(Source("test", "", tuple(map(str, addresses)), parse=None, collect=follow_next_pages))


@pytest.mark.parametrize(
    ("page", "column", "rows", "positive", "median"),
    [
        ("the-numbers_*", "Worldwide Gross", 5_150, 4_779, 32_653_000),
        ("wikipedia_*", "Worldwide gross", 50, 50, 1_253_163_242.5),
    ],
)
def test_real_pages(shared, page, column, rows, positive, median):
    [file] = (shared / "samples/pages").glob(page)
    header, *body = next(found for found in read_tables(file.read_bytes()) if column in found[0])
    dollars = [int(row[header.index(column)].removeprefix("$").replace(",", "")) for row in body]
    above_zero = [amount for amount in dollars if amount]
    assert (len(dollars), len(above_zero), statistics.median(above_zero)) == (rows, positive, median)


def test_spans_are_expanded_and_banners_left_out():
    assert table(
        "<tr><th colspan=3>Jobs of May<tr><th rowspan=2>Job<th colspan='2;'>Minutes<tr><th>Queue<th>Run<tr>"
        "<tr><td>a<td>1<td rowspan=0>2<tr><td>b<tr><td><td>"
    )[:4] == [["Job", "Minutes", "Minutes"], ["Job", "Queue", "Run"], ["a", "1", "2"], ["b", "", "2"]]
    assert table("<thead><tr><th rowspan=5>a<th>b</thead><tbody><tr><td>1<td>2") == [["a", "b"], ["1", "2"]]


@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=4), min_size=2, max_size=4))
def test_row_spans_give_back_the_grid_that_they_abbreviate(runs_by_column):
    columns = [[f"{c}.{r}" for r, run in enumerate(runs) for _ in range(run)] for c, runs in enumerate(runs_by_column)]
    columns.append([str(row) for row in range(min(map(len, columns)))])
    grid = [list(row) for row in zip(*columns, strict=False)]
    markup = "".join(
        "<tr>"
        + "".join(f"<td rowspan={own.count(own[row])}>{own[row]}" for own in columns if own.index(own[row]) == row)
        for row in range(len(grid))
    )
    assert table(markup) == grid


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("1908–1912<sup>10</sup>", "1908–1912"),
        ("<sup><a href=#n>F8</a></sup>$1,238", "$1,238"),
        ("<span style='display: none'>7001120000</span>12[3][a]†", "12"),
        ("12³ *", "12"),
        ("12<!-- 3 --><style>b{}</style><a class=footnote>4</a>", "12"),
        ("Time [s] per m²", "Time [s] per m²"),
        ("1<sup>st</sup>&nbsp;run<br>time", "1st run time"),
        ("1.5 × 10<sup>−3</sup>", "1.5e-3"),
        ("2×10⁶", "2e6"),
        ("100<br>200", "100; 200"),
        ("2024-05-01<br>09:30", "2024-05-01 09:30"),
    ],
)
def test_a_cell_is_what_a_reader_sees(cell, text):
    assert table(f"<tr><td>{cell}") == [[text]]


def test_inner_tables_and_unclosed_tags():
    layout = b"<table><tr><td>menu<td><table><tr><td>a<td>1<tr><td>b<td>2</table></table>"
    assert read_tables(layout)[1] == [["a", "1"], ["b", "2"]]
    rows = table("".join(f"<tr><td><font>{row}<td><div><b>x" for row in range(400)))
    assert rows == [[str(row), "x"] for row in range(400)]


def test_huge_spans_are_refused():
    with pytest.raises(SourceError, match="cells"):
        table("<tr>" + "<td colspan=999999 rowspan=999999>x" * 20 + "<tr><td>y" * 2_000)


def test_what_is_a_page():
    assert all(is_html("\n<!-- saved --><TABLE>".encode(encoding)) for encoding in ("utf-8-sig", "utf-16"))
    assert not any(map(is_html, (b"note\n<table>", b"<?xml version='1.0'?><urlset>", b"")))


@pytest.mark.parametrize(
    ("links", "target"),
    [
        ("<link rel=next href=2><a href=9>Next</a>", "2"),
        ("<a href=9>Next of Kin</a><a href=2><span>Next page</span> →</a>", "2"),
        ("<a href=9>»</a><a href=2>›</a>", "2"),
        ("<a href=2 aria-label='Go to next page'><svg/></a>", "2"),
        ("<base href=/list/><a href=2 class='page next'></a>", "/list/2"),
        ("<a href=#>Next</a><a href=javascript:go()>Next</a><a href=2 class=disabled>Next</a>", ""),
    ],
)
def test_next_links(links, target):
    assert next_link(f"<html>{links}</html>".encode()) == target


def page(number, target):
    return f"<table><tr><td>{number}</table><a href='{target}'>Next</a>".encode()


def test_pages_are_followed_from_where_a_redirect_led_until_they_come_round(web):
    web.serve("/list/", page(1, "more?page=2"))
    web.serve("/list/more?page=2", page(2, "?page=3"))
    web.serve("/list/more?page=3", page(3, "/list/"))
    pages = crawl(web.serve("/start", web.redirect("/list/")))
    assert [read_tables(found.content) for found in pages] == [[[["1"]]], [[["2"]]], [[["3"]]]]


def test_a_lost_page_fails_the_crawl_rather_than_shorten_the_table(web):
    with pytest.raises(SourceError, match="/2 answered 404"):
        crawl(web.serve("/1", page(1, "2")))


def test_saved_pages_lead_only_to_each_other_and_count_once(tmp_path, web):
    (tmp_path / "page 1.html").write_bytes(page(1, "page%202.html"))
    (tmp_path / "page 2.html").write_bytes(page(2, web.serve("/3", page(3, ""))))
    assert len(crawl(tmp_path / "page 1.html")) == len(crawl(tmp_path / "*.html")) == 2
    assert not web.requests
