"""The parts of the page that answer a team lead, on a tracker that has been refreshed over many days."""

import re
import stat
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import baserate
from baserate.flows.inspection.features import feature_facts
from baserate.flows.report import open_work
from baserate.flows.report.page import write_report
from baserate.store import Store

PHONE, DESKTOP = (360, 640), (1280, 800)
TEAMS = {team: f"Platform / Infrastructure / Integration & <b>delivery</b> / {team}" for team in ("red", "blue")}
TITLE = "</td><img src=x onerror=alert(1)> confidential"
TIMES = {"start": "Created", "end": "Resolved", "unit": "days"}
NOON = datetime(2022, 9, 1, 12, tzinfo=UTC)
sizes = pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tracker):
    """A store, and its pages without and with the open items. The last export is of 29 August 2022."""
    folder, log = tmp_path_factory.mktemp("team"), tracker(0)
    is_large, is_dropped = (np.arange(len(log.totals)) % step == 0 for step in (2, 5))
    log.totals[is_large] *= 3
    for day in range(180, 241, 15):
        export = log.export(day + 0.9).replace({"Team": TEAMS})
        export.insert(1, "Title", TITLE)
        export["Size"] = np.where(is_large, "large", "small")[export.index]
        export["Ending"] = np.where(export.Resolved.isna(), "", np.where(is_dropped, "Dropped", "Fixed")[export.index])
        export.to_csv(folder / "log.csv", index=False)
        if day == 180:
            options = {"by": "Team", "features": ["Size"], "outcome": "Ending", "store": folder / "store"}
            baserate.add("work", folder / "log.csv", **options, **TIMES)
        else:
            assert baserate.refresh("work", store=folder / "store")[0].status == "published"
    write_report(Store(folder / "store"), folder / "plain.html")
    write_report(Store(folder / "store"), folder / "open.html", open_items=True)
    return folder


@pytest.fixture
def command(cli, folder):
    return lambda *arguments: cli(*arguments, "--store", folder / "store")


@sizes
def test_first_screen_has_a_sentence_an_example_and_the_box(visit, folder, size):
    tab = visit(folder / "open.html", size)
    assert re.fullmatch(
        r"Half of these end within [\d.]+ days\. For example, .* days in all\.", tab.inner_text(".opening")
    )
    answer = tab.locator("output .high").bounding_box()
    assert answer["y"] + answer["height"] < size[1]
    assert "leaves out Size" in tab.inner_text(".left-out")
    assert "lognormal" in tab.text_content("main") and "lognormal" not in tab.inner_text("main")
    tab.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert tab.evaluate("document.documentElement.scrollWidth") == size[0]


@sizes
def test_page_says_what_the_commands_say(visit, folder, command, size):
    tab = visit(folder / "plain.html", size, now=NOON)
    assert command("evaluate", "work").stdout.partition("Verdict: ")[2][1:].strip() in tab.inner_text(".verdict")
    assert re.search(r"2022-08-29 [\d:]+, 2 days ago", tab.inner_text(".age"))
    for sentence in command("backlog", "work").stdout.splitlines()[:3]:
        assert sentence in tab.inner_text(".backlog")
    assert tab.locator(".backlog figure").is_visible() and not tab.locator(".backlog .alert").is_visible()
    record = command("evaluate", "work", "--track-record", "--json").rows[0]
    assert f"covered {record['coverage_80']:.0%} of totals" in tab.inner_text(".record")
    assert re.search(r"Size \(.*for large", tab.inner_text(".influences"))
    assert int(re.search(r"Dropped\s+(\d+)%", tab.inner_text(".influences"))[1]) == pytest.approx(20, abs=3)


def test_an_old_page_says_so(visit, folder):
    tab = visit(folder / "plain.html", now=NOON.replace(month=12))
    assert "3 months ago" in tab.inner_text(".age") and "has passed" in tab.inner_text(".backlog")


@sizes
def test_chance_by_a_date_is_kept_in_the_link(visit, folder, command, size):
    tab = visit(folder / "plain.html", size, now=NOON)
    tab.get_by_label("So far").fill("36h")
    tab.locator("[name=group]").select_option(label=TEAMS["red"])
    tab.get_by_label("Done by this date").fill("2022-09-10")
    row = command("predict", "work", "36h", "--group", TEAMS["red"], "--by-time", 1.5 + 9.5, "--json").rows[0]
    answer = tab.inner_text("output")
    assert f"Read as 1.5 days so far, in {TEAMS['red']}." in answer
    assert re.search(rf"by the end of 10 Sept? 2022: {row['chance_by_time']:.0%}", answer)

    tab.get_by_label("So far").click()
    tab.mouse.wheel(0, 120)
    tab.wait_for_function("() => scrollY > 0")
    assert tab.inner_text("output") == answer
    link = f"#{tab.url.partition('#')[2]}"
    assert visit(folder / "open.html", size, link, now=NOON).inner_text("output") == answer
    assert "Choose today or a later" in visit(folder / "open.html", size, link, now=NOON.replace(month=10)).inner_text(
        "output"
    )


def test_a_link_that_no_longer_fits_says_so_in_plain_text(visit, folder):
    tab = visit(folder / "plain.html", link="#prior-work?t=3&rule=none&limit=1,5&group=<img src=x>")
    for words in ("no group “<img src=x>”", "Typically", "two ways"):
        assert words in tab.inner_text("output")


@sizes
def test_long_group_names_are_shown_whole(visit, folder, size):
    buttons = visit(folder / "plain.html", size).locator(".groups button")
    assert sorted(buttons.all_inner_texts()) == sorted(TEAMS.values())
    assert buttons.evaluate_all("(all) => all.every((at) => at.scrollWidth <= Math.min(at.clientWidth, innerWidth))")


@sizes
def test_open_items_are_listed_overdue_first_as_text(visit, folder, command, size):
    tab, rows = visit(folder / "open.html", size), command("predict", "work", "--open", "--json").rows
    by_key, keys = {row["Key"]: row for row in rows}, tab.locator(".items .name b").all_inner_texts()
    overdue = [by_key[key]["overdue"] for key in keys]
    assert sorted(keys) == sorted(by_key) and overdue == sorted(overdue, reverse=True)
    assert tab.locator(".items .flag").count() == sum(overdue) > 0
    tab.get_by_label("Find an item").fill(keys[-1].lower())
    shown = tab.locator(".items tbody tr:visible").inner_text()
    assert TITLE in shown and by_key[keys[-1]]["finish_at"][:10] in shown and tab.locator("img").count() == 0


def test_a_long_list_keeps_the_most_overdue(folder, command, monkeypatch, tmp_path):
    monkeypatch.setattr(open_work, "MOST_ITEMS", 2)
    command("report", "--open", "--output", tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "The first 2 are listed" in text and text.count('"flag">overdue') == len(re.findall(r"<b>T-\d+", text)) == 2


def test_without_open_no_key_or_cell_is_in_the_page(folder, store, cli, tracker, tmp_path):
    assert not re.search(r"T-\d+<|confidential", (folder / "plain.html").read_text(encoding="utf-8"))
    export, table, page = tracker(0).export(100).astype("string"), tmp_path / "log.csv", tmp_path / "page.html"
    export.loc[5, "Created"] = "it's confidential"
    export.to_csv(table, index=False)
    baserate.add("work", table, **TIMES)
    table.write_text(table.read_text() + "T-0,confidential,a,b,c,d\n" * 200)
    cli("refresh", "work", "--direct", status=1)
    for options, is_shown in (([], False), (["--open"], True)):
        cli("report", "--output", page, *options)
        text = page.read_text(encoding="utf-8")
        assert "The last refresh failed" in text and ("confidential" in text) == is_shown


def test_a_feature_does_not_give_away_single_items_text(store, tmp_path):
    random = np.random.default_rng(0)
    size = random.normal(size=600)
    table = pd.DataFrame({"days": random.lognormal(size, 0.5), "size": size})
    table["title"] = [f"confidential {row}" for row in table.index]
    prior = baserate.build(table, value="days", features=["size", "title"])
    assert [effect["factors"] for effect in feature_facts(prior)["effects"] if effect["feature"] == "title"] == [[]]
    baserate.save(prior, "work")
    write_report(store, tmp_path / "page.html")
    assert "confidential" not in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_page_with_items_is_no_more_readable_than_its_source(store, cli, tracker, tmp_path):
    table, page = tmp_path / "log.csv", tmp_path / "page.html"
    tracker(0).export(60).to_csv(table, index=False)
    table.chmod(0o600)
    baserate.add("work", table, **TIMES)
    page.touch()
    page.chmod(0o644)
    for options, mode in (([], 0o644), (["--open"], 0o600)):
        cli("report", "--output", page, *options)
        assert stat.S_IMODE(page.stat().st_mode) == mode


def test_stale_data_and_missed_forecasts_overrule_the_verdict(folder, visit, monkeypatch, tmp_path):
    monkeypatch.setattr("baserate.flows.report.sections.staleness", lambda *_: "no new data for 9 days")
    monkeypatch.setattr("baserate.flows.report.sections.stopped_covering", lambda *_: "They covered 40%.")
    write_report(Store(folder / "store"), tmp_path / "page.html")
    tab = visit(tmp_path / "page.html", PHONE)
    assert tab.locator(".flag").all_inner_texts() == ["stale", "off track"]
    assert "no new data for 9 days" in tab.inner_text("main") and "Not at present" in tab.inner_text(".verdict")
