import csv
import json
import shutil
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from baserate.store import Store

TICKETS = Path(__file__).resolve().parents[3] / "examples" / "tickets.csv"
SPAN = ("--start", "Created", "--end", "Resolved")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BASERATE_STORE", str(tmp_path / "store"))
    Path("waits.csv").write_text("wait\n" + "\n".join(map(str, range(1, 31))))
    return Store()


@pytest.fixture
def site():
    """Serves `pages`, by path and query, on this machine."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", pages
        server.shutdown()


def data_of(store, name):
    return store.load(name).part().observations


def totals(data):
    return np.repeat((data.lower + data.upper) / 2, data.weight.astype(int))


def test_add_then_refresh_from_another_folder(cli, store, tmp_path, monkeypatch):
    shutil.copy(TICKETS, "export.csv")
    added = cli("add", "tickets", "export.csv", *SPAN, "--by", "Type", "--where", "Status != 'Cancelled'")
    assert "386 items, 21 still running, 3 groups, in days" in added.stdout
    assert "Left out 14 rows" in added.stderr
    monkeypatch.chdir(tmp_path.parent)
    assert cli("refresh", "tickets", "--direct", "--json").rows[0]["status"] == "unchanged"


def test_as_of_holds_only_for_the_bytes_it_was_given_for(cli, store):
    shutil.copy(TICKETS, "export.csv")
    cli("add", "tickets", "export.csv", *SPAN, "--as-of", "2026-07-02")
    assert cli("refresh", "tickets", "--direct", "--json").rows[0]["status"] == "unchanged"
    assert store.load("tickets").provenance.data_as_of == "2026-07-02T00:00:00"
    Path("export.csv").write_text(TICKETS.read_text() + "APP-401,Bug,Open,2026-07-03 09:00,\n")
    cli("refresh", "tickets", "--direct")
    assert store.load("tickets").provenance.data_as_of == "2026-07-03T09:00:00"


def test_add_detects_rounding_unless_told_not_to(cli, store):
    assert "rounded to 1" in cli("add", "waits", "waits.csv").stderr
    assert data_of(store, "waits").lower[0] == 0.5
    assert "replaces the earlier settings" in cli("add", "waits", "waits.csv", "--resolution", "0").stderr
    assert data_of(store, "waits").lower[0] == 1


@pytest.mark.parametrize(
    "arguments",
    [("new", "absent.csv"), ("waits", "waits.csv", "--value", "nope"), ("../up", "waits.csv"),
     ("new", "open.csv", "--value", "v", "--event", "e"), ("cakes", "waits.csv", "--value", "wait")],
)  # fmt: skip
def test_a_failed_add_changes_nothing(cli, store, arguments):
    store.catalog_path.parent.mkdir(exist_ok=True)
    store.catalog_path.write_text(before := '# mine\n[waits]\naddress = "../waits.csv"\n')
    Path("open.csv").write_text("v,e\n1,no\n2,no\n")
    cli("add", *arguments, status=2)
    assert (store.catalog_path.read_text(), store.names(unpublished=True)) == (before, [])


def test_remove_undoes_add_and_keeps_the_rest(cli, store):
    Path("mine.toml").write_text(before := '# mine\n[other]\naddress = "a.csv"  # weekly\n')
    cli("add", "waits", "waits.csv", "--catalog", "mine.toml")
    cli("remove", "waits", "--catalog", "mine.toml")
    assert (Path("mine.toml").read_text().rstrip(), store.names(unpublished=True)) == (before.rstrip(), [])
    assert Path("waits.csv").exists()
    assert "Did you mean 'other'" in cli("remove", "othr", "--catalog", "mine.toml", status=2).stderr


def test_odd_names_stay_text_in_the_catalogue(cli, store):
    name = 'a"\\ [b] = 1'
    Path("odd.tsv").write_text(f"id\t{name}\n" + "".join(f"x\t{value}\n" for value in range(1, 9)))
    cli("add", "odd", "odd.tsv", "--value", name)
    assert tomllib.loads(store.catalog_path.read_text())["odd"]["value"] == name


def test_no_credential_is_written(cli, store, site, monkeypatch):
    url, pages = site
    pages["/w.csv?token=hunter2"] = Path("waits.csv").read_text()
    added = cli("add", "waits", url.replace("//", "//me:open%40sesame@") + "/w.csv?token=hunter2")
    written = b"".join(path.read_bytes() for path in Path(store.location).rglob("*") if path.is_file())
    for secret in ("hunter2", "sesame"):
        assert secret not in added.output and secret.encode() not in written
    assert "BASERATE_WAITS_SECRET" in cli("refresh", "waits", "--direct", status=1).output
    monkeypatch.setenv("BASERATE_WAITS_SECRET", "open@sesame")
    monkeypatch.setenv("BASERATE_WAITS_SECRET_2", "hunter2")
    assert cli("refresh", "waits", "--direct", "--json").rows[0]["status"] == "unchanged"


def test_pages_are_followed_and_robots_obeyed(cli, store, site):
    url, pages = site
    page = "<table><tr><th>Gross<tr><td>$1.2M<tr><td>$3–4M<tr><td>${}M</table>"
    pages |= {"/a.html": page.format(5) + '<a href="b.html">Next</a>', "/b.html": page.format(6)}
    assert cli("add", "films", f"{url}/a.html", "--value", "gross", "--json").rows[0]["n"] == 6
    pages["/robots.txt"] = "User-agent: *\nDisallow: /"
    assert "robots.txt" in cli("add", "other", f"{url}/a.html", "--value", "gross", status=1).stderr


@pytest.mark.parametrize(
    ("pattern", "where", "rows", "left_out", "median"),
    [("the-numbers*", "`Worldwide Gross` > 0", 4779, 371, 32_653_000), ("wikipedia*", "", 50, 0, 1_253_163_242.5)],
)
def test_real_pages(cli, store, shared, pattern, where, rows, left_out, median):
    cli("add", "films", shared / "samples/pages" / pattern, "--value", "Worldwide Gross", "--where", where)
    prior = store.load("films")
    grosses = totals(prior.part().observations)
    assert (len(grosses), sum(prior.provenance.dropped.values()), np.median(grosses)) == (rows, left_out, median)


@pytest.mark.parametrize(("pattern", "mean"), [("hmd_*", 74.14), ("PerLife*", 74.02)])
def test_real_life_tables(cli, store, shared, pattern, mean):
    cli("add", "lives", shared / "samples/life_tables" / pattern, "--year", 2000)
    data = data_of(store, "lives")
    assert data.population
    assert np.average(data.lower + 0.5, weights=data.weight) == pytest.approx(mean, abs=0.02)


def test_a_built_in_from_a_local_file(cli, store, shared):
    cli("add", "life_spans", shared / "samples/life_tables/hmd_USA_mltper_1x1.txt")
    assert cli("refresh", "life_spans", "--direct", "--json").rows[0]["status"] == "unchanged"
    assert "hmd_USA" in store.load("life_spans").provenance.source_url


def test_a_real_folder_of_recipes(cli, store, shared):
    cli("add", "bakes", shared / "samples/recipes")
    with (shared / "reference/recipes.csv").open() as file:
        cakes = [row for row in csv.DictReader(file) if row["baked_cake"] == "true"]
    middles = sorted((int(row["minutes_from"]) + int(row["minutes_to"])) / 2 for row in cakes)
    assert sorted(totals(data_of(store, "bakes"))) == middles


@pytest.mark.parametrize(
    ("name", "listing"),
    [("sitemap.xml", "<urlset><url><loc>0.html</loc></url><url><loc>1.html</loc></url></urlset>"),
     ("pages.txt", "0.html\n1.html\n")],
)  # fmt: skip
def test_recipes_from_a_sitemap_or_a_list(cli, store, name, listing):
    for number, time in enumerate(["30 to 35 minutes", "40-50 minutes"]):
        recipe = {"@type": "Recipe", "name": f"Cake {number}", "recipeInstructions": f"Bake for {time}."}
        Path(f"{number}.html").write_text(f'<html><script type="application/ld+json">{json.dumps(recipe)}</script>')
    Path(name).write_text(listing)
    cli("add", "bakes", name)
    assert (data_of(store, "bakes").lower.tolist(), data_of(store, "bakes").upper.tolist()) == ([30, 40], [35, 50])
    assert cli("refresh", "bakes", "--direct", "--json").rows[0]["status"] == "unchanged"


def test_late_entry_gives_the_men_of_channing_house_sensible_forecasts(cli, store, shared):
    columns = ("--value", "exit", "--entry", "entry", "--event", "cens == 1", "--by", "sex", "--unit", "months")
    assert cli("add", "channing", shared / "samples/fits/channing.csv", *columns, "--json").rows[0]["n"] == 457
    medians = store.load("channing").predict([780, 900], [0.5], group="Male")[:, 0] / 12
    assert 75 < medians[0] <= medians[1] < 90
