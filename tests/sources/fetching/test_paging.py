import gzip
import json
import time
from email.utils import formatdate

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import baserate
from baserate.priors import InputError
from baserate.sources.fetching import http_client, limits, read_address
from baserate.sources.source import SourceError

SIZE = 7


def jobs(count):
    return [{"id": number, "minutes": 1 + number % 11} for number in range(count)]


def link(page, at, total):
    return page, {"Link": f'</other?from={at}>; rel="next", </other?from=0>; rel="first"'} if at < total else {}


def number(at):
    return -(-at // SIZE)


STYLES = {
    "link header": ("from", link),
    "next address": ("from", lambda page, at, n: ({"next": f"?from={at}" if at < n else None, "results": page}, {})),
    "odata": (
        "from",
        lambda page, at, n: ({"value": page} | ({"@odata.nextLink": f"/x?from={at}"} if at < n else {}), {}),
    ),
    "hal": (
        "from",
        lambda page, at, n: (
            {"_embedded": {"jobs": page}, "_links": {"next": {"href": f"/x?from={at}"}} if at < n else {}},
            {},
        ),
    ),
    "jira token": (
        "nextPageToken",
        lambda page, at, n: ({"issues": page, "nextPageToken": str(at), "isLast": at >= n}, {}),
    ),
    "google token": (
        "pageToken",
        lambda page, at, n: ({"items": page, "nextPageToken": str(at) if at < n else ""}, {}),
    ),
    "cursor": (
        "cursor",
        lambda page, at, n: ({"data": page, "meta": {"next_cursor": str(at) if at < n else None}}, {}),
    ),
    "jira offset": (
        "startAt",
        lambda page, at, n: ({"startAt": at - len(page), "maxResults": 50, "total": n, "issues": page}, {}),
    ),
    "offset and flag": (
        "offset",
        lambda page, at, n: ({"offset": at - len(page), "more": at < n, "incidents": page}, {}),
    ),
    "page numbers": ("page", lambda page, at, n: ({"page": number(at), "total_pages": number(n), "data": page}, {})),
    "wordpress": ("page", lambda page, at, n: (page, {"X-WP-Total": n, "X-WP-TotalPages": number(n)})),
    "total alone": ("offset", lambda page, at, n: ({"dag_runs": page, "total_entries": n}, {})),
    "hubspot": (
        "after",
        lambda page, at, n: ({"results": page, "paging": {"next": {"after": str(at)}} if at < n else {}}, {}),
    ),
    "airtable": ("offset", lambda page, at, n: ({"records": page} | ({"offset": str(at)} if at < n else {}), {})),
    "kubernetes": (
        "continue",
        lambda page, at, n: ({"metadata": {"continue": str(at) if at < n else ""}, "items": page}, {}),
    ),
    "zendesk stream": (
        "cursor",
        lambda page, at, n: ({"tickets": page, "after_cursor": str(at), "end_of_stream": at >= n}, {}),
    ),
    "list of links": (
        "from",
        lambda page, at, n: (
            {"entry": page, "link": [{"relation": "next" if at < n else "self", "url": f"/x?from={at}"}]},
            {},
        ),
    ),
    "numbers as text": (
        "page",
        lambda page, at, n: ({"page": str(number(at)), "pages": str(number(n)), "photo": page}, {}),
    ),
    "bugzilla": ("offset", lambda page, at, n: ({"bugs": page, "limit": str(SIZE), "total_matches": n}, {})),
    "flag alone": ("page", lambda page, at, n: ({"items": page, "has_more": at < n}, {})),
    "page header": (
        "page",
        lambda page, at, n: (page, {"X-Next-Page": number(at) + 1 if at < n else "", "X-Total": n}),
    ),
}


def serve(web, rows, style="link header", before=lambda start: None):
    parameter, shape = STYLES[style]

    def api(path, query, headers):
        start = (int(query.get("page", 1)) - 1) * SIZE if parameter == "page" else int(query.get(parameter, 0))
        if answer := before(start):
            return answer
        page = rows[start : start + SIZE]
        body, more = shape(page, start + len(page), len(rows))
        return web.json(body, headers=more)

    web.api = api
    return f"{web.url}/jobs"


def rows_at(address):
    (document,) = read_address(address)
    rows = json.loads(document.content)
    while isinstance(rows, dict):
        rows = next(inner for key, inner in rows.items() if isinstance(inner, list) or key == "_embedded")
    return rows


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(count=st.sampled_from([1, SIZE, SIZE + 1, 3 * SIZE, 40]))
def test_every_way_of_paging_gives_every_row_once(web, style, count):
    assert rows_at(serve(web, jobs(count), style)) == jobs(count)


@pytest.mark.parametrize("sign", ["totalPages", "last_page"])
def test_pages_may_be_counted_from_zero(web, sign):
    def api(path, query, headers):
        page = int(query.get("page", 0))
        return web.json({"tasks": jobs(30)[page * SIZE :][:SIZE], sign: 5 if sign == "totalPages" else page == 4})

    web.api = api
    assert rows_at(f"{web.url}/jobs") == jobs(30)


@pytest.mark.parametrize("sign", [{"continue": {"rccontinue": "7|7"}}, {"LastEvaluatedKey": {"id": {"N": "6"}}}])
def test_a_bookmark_that_cannot_be_sent_back_fails(web, sign):
    web.api = lambda *_: web.json({"Items": jobs(SIZE)} | sign)
    with pytest.raises(SourceError, match=f"After 7 rows {next(iter(sign))}"):
        read_address(f"{web.url}/jobs")


def test_add_fit_build_and_refresh_all_follow_the_pages(web, cli, tmp_path):
    rows = jobs(30)
    address = serve(web, rows)
    assert "30 items" in cli("fit", address, "--value", "minutes", "--family", "exponential").stderr
    assert "7 items" in cli("fit", address, "--value", "minutes", "--family", "exponential", "--one-page").stderr
    assert baserate.build(address, value="minutes").whole.observations.n == 30
    assert baserate.add("jobs", address, value="minutes", store=tmp_path).n == 30
    rows += jobs(33)[30:]
    assert baserate.refresh("jobs", store=tmp_path)[0].n == 33

    serve(web, rows, before=lambda start: start == 28 and web.json({"message": "The index is down"}, 500))
    (failed,) = baserate.refresh("jobs", store=tmp_path)
    assert (failed.status, failed.n) == ("failed", 33)
    assert "The index is down" in failed.detail


def test_an_unchanged_first_page_does_not_hide_a_new_second_one(web, tmp_path):
    rows = jobs(SIZE)
    baserate.add("jobs", serve(web, rows), value="minutes", store=tmp_path)
    rows += jobs(SIZE + 1)[SIZE:]
    assert baserate.refresh("jobs", store=tmp_path)[0].n == SIZE + 1


@pytest.mark.parametrize("style", ["link header", "jira offset"])
@pytest.mark.parametrize(("old", "new"), [(2, 29), (25, 0)])
def test_a_row_that_moves_between_pages_hides_no_other(web, style, old, new):
    rows, moves = jobs(30), [(old, new)]

    def move(start):
        if start == 14 and moves:
            rows.insert(moves.pop()[1], rows.pop(old) | {"minutes": 99})

    assert rows_at(serve(web, rows, style, move)) == rows


def test_a_deleted_row_hides_no_other(web):
    rows = jobs(30)
    assert (
        rows_at(serve(web, rows, "jira offset", lambda at: at == 14 and len(rows) == 30 and rows.remove(rows[0])))
        == rows
    )


def test_a_list_that_grows_at_its_head_all_the_time_is_read(web):
    rows = jobs(30)
    found = rows_at(serve(web, rows, before=lambda _: rows.insert(0, {"id": len(rows)})))
    ids = [row["id"] for row in found]
    assert set(range(30)) <= set(ids) and len(ids) == len(set(ids))


def test_the_events_of_one_id_are_not_repeats(web):
    rows = [{"id": place % 10, "step": place} for place in range(30)]
    assert rows_at(serve(web, rows)) == rows


@pytest.mark.parametrize(
    ("beside", "headers", "words"),
    [
        ({"has_more": True}, {}, "has_more is true"),
        ({"isLast": False}, {}, "isLast is false"),
        ({"last": False}, {}, "last is false"),
        ({"info": {"more_records": True}}, {}, "more_records is true"),
        ({"total": {"value": 90, "relation": "eq"}}, {}, "7 of 90 rows"),
        ({"numFound": 90}, {}, "7 of 90 rows"),
        ({}, {"Content-Range": "items 0-6/90"}, "7 of 90 rows"),
        ({"cursor": "abc"}, {}, "repeats an earlier one"),
        ({"total_count": 2000}, {}, "7 of 2,000 rows"),
        ({}, {"X-Total-Count": 90}, "7 of 90 rows"),
        ({"next_cursor": "abc"}, {}, "repeats an earlier one"),
        ({}, {"Link": '</jobs>; rel="next"'}, "repeats an earlier one"),
    ],
)
def test_more_rows_that_cannot_be_reached_fail(web, beside, headers, words):
    web.api = lambda *_: web.json({"jobs": jobs(SIZE), **beside}, headers=headers)
    with pytest.raises(SourceError, match=f"{words}.*--one-page"):
        read_address(web.url)


@pytest.mark.parametrize("beside", [{"count": 7}, {"total": 7, "next": None}, {"billing": {"total": 90}}])
def test_a_whole_list_is_left_as_it_came(web, beside):
    answer = web.json({"jobs": jobs(SIZE), **beside})
    assert read_address(web.serve("/jobs", answer))[0].content == answer.body
    assert len(web.requests) == 1


def test_a_next_page_is_under_the_rules_of_any_link(web, monkeypatch):
    monkeypatch.setenv("LOGIN", "ann:open-sesame")
    with type(web)() as other:
        other.serve("/2", web.json(jobs(9)[7:]))
        web.serve("/1", web.json(jobs(7), headers={"Link": f'<{other.url}/2>; rel="next"'}))
        address = web.url.replace("//", "//${LOGIN}@") + "/1"
        assert rows_at(address) == jobs(9)
        assert web.requests[0][1]["Authorization"] == "Basic YW5uOm9wZW4tc2VzYW1l"
        assert "Authorization" not in other.requests[0][1]
    web.serve("/1", web.json(jobs(7), headers={"Link": '<file:///jobs.json>; rel="next"'}))
    with pytest.raises(SourceError, match="http or https"):
        read_address(address)
    monkeypatch.setattr(limits, "MOST_PAGES", 3)
    with pytest.raises(SourceError, match="The crawl stopped"):
        read_address(serve(web, jobs(40)))


def test_a_key_reaches_every_page_and_no_message(web, monkeypatch):
    monkeypatch.setenv("API_KEY", "sesame-1234")

    def api(path, query, headers):
        if "page" in query:
            return web.json({"error": {"message": f"{query['key']} has\x1b expired"}}, 401)
        return web.json({"jobs": jobs(7), "next": f"/jobs?key={query['key']}&page=2"})

    web.api = api
    with pytest.raises(SourceError, match=r'401 Unauthorized \("\$\{API_KEY\} has expired"\)') as caught:
        read_address(web.url + "/jobs?key=${API_KEY}")
    assert "sesame" in web.requests[-1][0] and "sesame" not in str(caught.value)


def test_a_spent_limit_is_waited_out_or_says_when_to_return(web, monkeypatch):
    waits = []
    monkeypatch.setattr(http_client.time, "sleep", waits.append)

    def spent(seconds):
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time() + seconds)}
        return web.json({"message": "API rate limit exceeded"}, 403, headers)

    assert rows_at(web.serve("/jobs", spent(30), web.json(jobs(3)))) == jobs(3)
    assert max(waits) == pytest.approx(30, abs=2)
    with pytest.raises(SourceError, match=r"API rate limit exceeded.*Try again after \d{4}-.* UTC"):
        read_address(web.serve("/jobs", spent(120)))
    with pytest.raises(SourceError, match="Try again later"):
        read_address(web.serve("/jobs", web.json({}, 429, {"Retry-After": formatdate(2e11, usegmt=True)})))


@pytest.mark.parametrize("style", ["jira offset", "jira token", "next address"])
def test_saved_pages_must_be_all_there(tmp_path, style):
    pages = [json.dumps(STYLES[style][1](jobs(20)[at : at + SIZE], min(at + SIZE, 20), 20)[0]) for at in (0, 7, 14)]
    for place, page in enumerate(pages):
        (tmp_path / f"{place}.json").write_text(page)
    (tmp_path / "all.txt").write_text("\n".join(pages))
    for address, count in (("*.json", 20), ("all.txt", 20)):
        assert baserate.build(tmp_path / address, value="minutes").whole.observations.n == count
    for address in ("0.json", "[01].json"):
        with pytest.raises(InputError, match=r"saved from a paged API.*--one-page"):
            baserate.build(tmp_path / address, value="minutes")
    assert baserate.build(tmp_path / "0.json", value="minutes", one_page=True).whole.observations.n == SIZE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_saved_page_is_noticed_however_it_was_saved(tmp_path, encoding, pack):
    page = json.dumps({"startAt": 0, "total": 90, "team": "Zoë", "issues": jobs(9)}, ensure_ascii=False)
    (tmp_path / "page").write_bytes(pack(page.encode(encoding)))
    with pytest.raises(InputError, match="9 of 90 rows"):
        read_address(tmp_path / "page")


def test_a_sum_in_a_file_is_no_count_of_rows(tmp_path):
    (tmp_path / "jobs.json").write_text(json.dumps({"total": 1234, "jobs": jobs(9)}))
    assert len(read_address(tmp_path / "jobs.json")) == 1


def test_a_mirror_that_holds_one_page_of_many_fails(tmp_path):
    (tmp_path / "tracker.example").mkdir()
    (tmp_path / "tracker.example/jobs").write_text(json.dumps({"startAt": 0, "total": 90, "issues": jobs(9)}))
    with pytest.raises(InputError, match="9 of 90 rows"):
        baserate.add(
            "jobs", "https://tracker.example/jobs", value="minutes", mirror=str(tmp_path), store=tmp_path / "s"
        )


def test_has_more_alone_goes_on_after_the_last_id(web):
    rows = jobs(20)

    def api(_, query, *__):
        at = int(query.get("starting_after", -1)) + 1
        return web.json({"object": "list", "data": rows[at : at + SIZE], "has_more": at + SIZE < len(rows)})

    web.api = api
    assert json.loads(read_address(web.url)[0].content) == {"data": rows}


@pytest.mark.parametrize("failure", [{"errors": [{"message": "too slow"}]}, {"ok": False, "error": "too slow"}])
def test_an_empty_page_with_an_error_is_not_the_last(web, failure):
    first, second = {"jobs": jobs(SIZE), "next_cursor": "abc"}, {"jobs": [], **failure}
    web.api = lambda _, query, *__: web.json(second if "cursor" in query else first)
    with pytest.raises(SourceError, match="too slow"):
        read_address(web.url)


@pytest.mark.parametrize("beside", [{"after": "2026-01-01"}, {"cursor": "abc", "total": SIZE}, {"nextId": 8}])
def test_a_whole_list_is_not_taken_for_a_page(web, beside):
    web.api = lambda *_: web.json({"jobs": jobs(SIZE), **beside}, headers={"X-RateLimit-Total": 5000})
    assert json.loads(read_address(web.url)[0].content)["jobs"] == jobs(SIZE)
