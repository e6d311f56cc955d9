"""How fetching ends for each way in which a server can answer."""

import gzip
import io
import socket
import time
import zipfile
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from baserate.sources.fetching import fetch, http_client, limits, read_address
from baserate.sources.formats.html_pages import follow_next_pages
from baserate.sources.source import BlockedError, Source, SourceError, UnavailableError

TABLE = b"minutes\n" + b"12\n" * 50
LAST_YEAR = "Wed, 01 Jan 2025 00:00:00 GMT"


def source(*addresses, **settings):
    return Source("test", "minutes", addresses, parse=None, **settings)


@pytest.fixture
def sleeps(monkeypatch):
    """The client's pauses, on a clock that only they move."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: sum(taken), time=time.time)
    monkeypatch.setattr(http_client, "time", clock)
    monkeypatch.setattr(http_client, "_last_turn", {})
    return taken


def test_the_client_says_who_it_is(web, monkeypatch):
    monkeypatch.setenv("BASERATE_CONTACT", "ops@example.org")
    assert read_address(web.serve("/a.csv", TABLE))[0].content == TABLE
    agent = web.requests[0][1]["User-Agent"]
    assert agent.startswith("baserate/") and "ops@example.org" in agent and "Mozilla" not in agent


@pytest.mark.parametrize("headers", [{}, {"ETag": None, "Last-Modified": LAST_YEAR}])
def test_an_unchanged_file_is_not_sent_again_but_a_changed_one_is(web, headers):
    remote = source(web.serve("/a.csv", *[web.answer(TABLE, headers=headers)] * 2, b"new"))
    first = fetch(remote)
    assert fetch(remote, previous=first) == first
    assert fetch(remote, previous=first)[0].content == b"new"
    assert web.statuses("/a.csv") == [200, 304, 200]


def test_a_date_that_is_not_yet_past_is_no_validator(web):
    headers = {"ETag": None, "Last-Modified": formatdate(time.time() + 5, usegmt=True)}
    remote = source(web.serve("/a.csv", web.answer(b"old", headers=headers), web.answer(b"new", headers=headers)))
    assert fetch(remote, previous=fetch(remote))[0].content == b"new"


def test_the_date_of_one_mirror_says_nothing_of_another(web):
    headers = {"ETag": None, "Last-Modified": LAST_YEAR}
    web.serve("/one/example.org/a.csv", web.answer(b"one", headers=headers))
    web.serve("/two/example.org/a.csv", web.answer(b"two", headers=headers))
    remote = source("https://example.org/a.csv")
    first = fetch(remote, mirror=web.url + "/one")
    assert fetch(remote, mirror=web.url + "/two", previous=first)[0].content == b"two"


@pytest.mark.parametrize(
    ("status", "error"),
    [(403, BlockedError), (404, UnavailableError), (401, SourceError), (304, SourceError), (206, SourceError)],
)
def test_a_final_answer_is_not_retried(web, status, error):
    with pytest.raises(error, match=f"/a.csv answered {status}"):
        read_address(web.serve("/a.csv", status, TABLE))
    assert web.statuses("/a.csv") == [status]


def test_passing_faults_are_retried_after_the_wait_that_the_server_asks_for(web, sleeps):
    busy = web.answer(status=429, headers={"Retry-After": "7"})
    down = web.answer(status=503, headers={"Retry-After": formatdate(time.time() + 50, usegmt=True)})
    assert read_address(web.serve("/a.csv", busy, down, web.answer(TABLE, cut_off=True), TABLE))[0].content == TABLE
    assert sleeps == [7, pytest.approx(40, abs=10), 0]


def test_a_long_retry_after_is_reported_and_not_waited_for(web, sleeps):
    with pytest.raises(SourceError, match=r"429.*wait of 3,600 s"):
        read_address(web.serve("/a.csv", web.answer(status=429, headers={"Retry-After": "3600"})))
    assert (sleeps, len(web.requests)) == ([], 1)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 503}, "503 Service Unavailable"),
        ({"body": TABLE, "cut_off": True}, "cut-off"),
        ({"body": TABLE, "headers": {"Content-Encoding": "gzip"}}, "damaged"),
    ],
)
def test_a_lasting_fault_is_named(web, answer, cause):
    with pytest.raises(SourceError, match=f"{cause}.* in 4 tries"):
        read_address(web.serve("/a.csv", web.answer(**answer)))
    assert len(web.requests) == 4


@pytest.mark.parametrize(("listens", "cause"), [(False, "could not be reached"), (True, "was silent")])
def test_a_closed_or_silent_port_is_named(web, monkeypatch, listens, cause):
    monkeypatch.setattr(limits, "MOST_SILENT_SECONDS", 0.02)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        with pytest.raises(SourceError, match=cause):
            read_address(f"http://127.0.0.1:{port.getsockname()[1]}/a.csv")


def test_sources_share_one_rate_limit_for_a_host_and_a_mirror_has_none(web, sleeps, monkeypatch):
    monkeypatch.setattr(http_client, "SECONDS_BETWEEN_REQUESTS", 0.5)
    for _ in range(3):
        read_address(web.serve("/example.org/a.csv", TABLE))
    assert sum(sleeps) == 1
    fetch(source("https://example.org/a.csv", scraped=True), mirror=web.url)
    assert sum(sleeps) == 1
    assert len(web.requests) == 4


def test_robots_txt_binds_scraped_pages_also_behind_a_redirect(web, sleeps):
    web.serve("/robots.txt", b"User-agent: *\nDisallow: /*/private$\nCrawl-delay: 3\n")
    closed = web.serve("/a/private", TABLE)
    for address in (closed, web.serve("/moved", web.redirect(closed))):
        with pytest.raises(UnavailableError, match=r"robots\.txt forbids"):
            fetch(source(address, scraped=True))
    assert web.statuses("/a/private") == []
    sleeps.clear()
    http_client._last_turn.clear()
    fetch(source(web.serve("/a/public", TABLE), web.serve("/b/public", TABLE), scraped=True))
    assert sum(sleeps) == 3
    assert fetch(source(closed))[0].content == TABLE


def test_a_refused_robots_txt_allows_all_and_a_broken_one_nothing(web):
    page = source(web.serve("/page", TABLE), scraped=True)
    web.serve("/robots.txt", 403, 500)
    assert fetch(page)[0].content == TABLE
    with pytest.raises(SourceError, match=r"robots\.txt.*500"):
        fetch(page)


def test_redirects_are_followed_up_to_the_limit(web):
    for hop in range(11):
        web.serve(f"/{hop}", web.redirect(str(hop + 1)))
    web.serve("/11", TABLE)
    assert [(found.address, found.content) for found in read_address(f"{web.url}/1")] == [(f"{web.url}/1", TABLE)]
    with pytest.raises(SourceError, match="redirects more than 10 times"):
        read_address(f"{web.url}/0")


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("pack", "headers"),
    [
        (bytes, {}),
        (bytes, {"Content-Length": None}),
        (gzip.compress, {"Content-Encoding": "gzip"}),
        (gzip.compress, {}),
        (zipped, {}),
    ],
)
def test_the_size_limit_holds_however_the_bytes_are_packed(web, monkeypatch, pack, headers):
    monkeypatch.setattr(limits, "MOST_BYTES", 10_000)
    assert read_address(web.serve("/fits", web.answer(pack(b"0" * 10_000), headers=headers)))
    with pytest.raises(SourceError, match="limit for one download"):
        read_address(web.serve("/large", web.answer(pack(b"0" * 10_001), headers=headers)))


def test_a_cut_off_archive_is_refused(web):
    with pytest.raises(SourceError, match="cut-off archive"):
        read_address(web.serve("/a.csv.gz", gzip.compress(TABLE)[:-9]))


def test_a_slow_download_ends(web, monkeypatch):
    monkeypatch.setattr(limits, "MOST_SECONDS", -1)
    with pytest.raises(SourceError, match="took over"):
        read_address(web.serve("/a.csv", TABLE))


@pytest.mark.parametrize(("limit", "value"), [("MOST_PAGES", 3), ("MOST_CRAWL_BYTES", 90)])
def test_an_endless_crawl_ends(web, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    for page in range(9):
        web.serve(f"/{page}", b'<html><a href="%d">Next</a></html>' % (page + 1))
    with pytest.raises(SourceError, match="The crawl stopped"):
        fetch(source(f"{web.url}/0", collect=follow_next_pages))
    assert len(web.requests) == 3


def test_a_proxy_of_the_environment_is_used(web, monkeypatch):
    def resolve(host, *rest, real=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            raise socket.gaierror
        return real(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    with pytest.raises(SourceError, match="was not found"):
        read_address("http://data.test/a.csv")
    monkeypatch.setenv("http_proxy", web.url)
    web.serve("http://data.test/a.csv", TABLE)
    assert read_address("http://data.test/a.csv")[0].content == TABLE
