import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from baserate.flows.steps import publish_prior, refresh_source
from baserate.flows.steps.identity import inputs_digest
from baserate.flows.steps.runner import Runner
from baserate.priors import InputError, Observations
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.priors.models.prior import prior_from_family
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog import load_sources

ERROR_PAGE = b"<html><body><h1>Down for maintenance</h1></body></html>"


def test_all_twelve_publish_over_http_and_then_stay_unchanged(cli, store, web, shared):
    web.folder = shared / "upstream"
    first = cli("refresh", "--direct", "--json", "--mirror", web.url).rows
    assert [(row["name"], row["status"], row["origin"]) for row in first] == [
        (name, "published", "source") for name in BUILTINS
    ]
    web.requests.clear()
    for options in (["--mirror", web.url], ["--mirror", web.folder], ["--offline"]):
        again = cli("refresh", "--direct", "--json", *options).rows
        assert [(row["status"], row["version"]) for row in again] == [("unchanged", row["version"]) for row in first]
    assert {status for _, _, status in web.requests} == {304}
    assert "Versions checked" in cli("verify").stdout


def test_passing_trouble_is_retried(refresh, web, minutes):
    slow_down = web.answer(status=429, headers={"Retry-After": "0"})
    assert refresh(slow_down, 503, web.answer(minutes(), cut_off=True), minutes())["n"] == 200


def test_lasting_trouble_names_its_cause_and_keeps_the_last_version(refresh, cli, store, web, minutes):
    good = refresh(minutes())["version"]
    troubles = {
        "403": 403,
        "429": 429,
        "503": 503,
        "cut-off": web.answer(minutes(300), cut_off=True),
        "page": ERROR_PAGE,
        "minutes": minutes().replace(b"minutes", b"length"),
        "empty": b"",
    }
    for cause, answer in troubles.items():
        row = refresh(answer, status=1)
        assert (row["status"], row["version"]) == ("failed", good)
        assert cause in store.status("jobs").failure, row["detail"]
        cli("verify")
    assert web.statuses("/jobs.csv").count(403) == 1
    assert store.status("jobs").failing
    assert refresh(minutes())["status"] == "unchanged"
    assert (web.statuses("/jobs.csv")[-1], store.versions("jobs"), store.status("jobs").failing) == (304, [good], False)


def test_other_bytes_with_the_same_observations_make_no_version_and_do_not_pile_up(refresh, store, web, minutes):
    refresh(minutes())
    header, *rows = minutes().splitlines(keepends=True)
    for content in (header + b"".join(reversed(rows)), minutes().replace(b"\nj", b"\nJob "), minutes() + b"\n"):
        assert refresh(content)["status"] == "unchanged"
    assert (refresh()["status"], web.statuses("/jobs.csv")[-1]) == ("unchanged", 304)
    assert (len(store.files.children("jobs/snapshots")), len(store.files.children("jobs/fetched"))) == (1, 2)


def test_every_column_and_setting_is_part_of_a_version():
    source, data = BUILTINS["cakes"], Observations.from_values([1.0, 2.0, 3.0])
    parsed = Items(data, Groups.from_labels(["a", "b", "b"], 3))
    variants = [
        parsed,
        replace(parsed, groups=Groups.from_labels(["b", "a", "b"], 3)),
        replace(parsed, groups=Groups.from_labels(["a", "c", "c"], 3)),
        replace(parsed, started=np.arange(3.0)),
        replace(parsed, unit="hours"),
        *(
            replace(parsed, observations=replace(data, **{column: getattr(data, column) + 0.5}))
            for column in ("lower", "upper", "weight", "entry")
        ),
    ]
    digests = [inputs_digest(source, variant, "source", ["a"]) for variant in variants]
    digests += [inputs_digest(source, parsed, "baseline", ["a"]), inputs_digest(source, parsed, "source", ["b"])]
    digests += [inputs_digest(replace(source, sampling="uniform"), parsed, "source", ["a"])]
    assert len(set(digests)) == len(digests)


def test_a_broken_source_gets_the_baseline_and_does_not_stop_the_others(refresh, cli, store, web, minutes, tmp_path):
    copy = tmp_path / "mirror" / web.url.removeprefix("http://") / "jobs.csv"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(minutes())
    rows = cli("refresh", "cakes", "jobs", "--direct", "--json", "--mirror", tmp_path / "mirror", status=1).rows
    assert [(row["status"], row["origin"]) for row in rows] == [("failed", "baseline"), ("published", "source")]
    assert store.status("cakes").failing
    assert not store.status("cakes").checked_at


def test_a_parser_that_crashes_is_a_failure_like_any_other(refresh, store, web, minutes):
    web.serve("/jobs.csv", minutes())
    crashing = replace(load_sources(store.catalog_path)["jobs"], parse=lambda documents: {}["rows"])
    assert "KeyError: 'rows'" in refresh_source(store, crashing).detail


def test_a_403_is_excused_only_for_ssa_when_it_was_not_named(store, web):
    def status(name, named):
        web.serve(web.mirror_path(BUILTINS[name].addresses[0]), 403)
        return refresh_source(store, BUILTINS[name], mirror=web.url, named=named).status

    assert status("life_spans_by_sex", False) == "blocked"
    assert status("life_spans_by_sex", True) == status("roman_emperors", False) == "failed"


def test_offline_never_goes_back_to_the_baseline(cli, store, shared):
    def run(*options, status=0):
        row = cli("refresh", "pharaohs", "--direct", "--json", *options, status=status).rows[0]
        return row["status"], row["origin"]

    assert run("--offline") == ("published", "baseline")
    assert run("--mirror", shared / "upstream") == ("published", "source")
    checks = store.history("pharaohs", checks=True)
    assert run("--offline") == ("unchanged", "source")
    assert store.history("pharaohs", checks=True) == checks
    shutil.rmtree(Path(store.location, "pharaohs/snapshots"))
    assert run("--offline", status=1) == ("failed", "source")


def test_offline_reads_a_local_file_or_else_its_snapshot(cli, store, minutes):
    file = store.catalog_path.with_name("jobs.csv")
    store.catalog_path.write_text('[jobs]\naddress = "jobs.csv"\nvalue = "minutes"\n')
    file.write_bytes(minutes())
    assert cli("refresh", "jobs", "--direct", "--offline", "--json").rows[0]["status"] == "published"
    file.unlink()
    assert "last snapshot" in cli("refresh", "jobs", "--direct", "--offline").stdout
    assert "jobs.csv" in cli("refresh", "jobs", "--direct", status=1).stdout


@pytest.mark.parametrize(
    ("change", "cause"), [({"factor": 1 / 60}, "distribution moved"), ({"rows": 100}, "rows went from 200 to 100")]
)
def test_bad_data_is_held_until_it_is_accepted(refresh, cli, store, minutes, change, cause):
    good = refresh(minutes())["version"]
    row = refresh(minutes(**change), status=1)
    assert (row["status"], row["version"]) == ("held", good)
    assert cause in row["detail"]
    assert cause in cli("diff", "jobs").stdout
    held = store.status("jobs").held
    cli("prune", "--keep", 0)
    assert store.load("jobs@held").provenance.version == held
    assert refresh(status=1)["status"] == "held"
    assert refresh(404, options=["--offline", "--accept"])["version"] == held
    assert store.status("jobs").held == ""


def test_a_hold_ends_when_the_source_recovers(refresh, store, minutes):
    refresh(minutes())
    refresh(minutes(50), status=1)
    assert (refresh(minutes())["status"], store.status("jobs").held) == ("unchanged", "")


def test_a_declared_change_of_unit_is_not_held(refresh, store, minutes):
    refresh(minutes())
    store.catalog_path.write_text(store.catalog_path.read_text().replace('unit = "minutes"', 'unit = "hours"'))
    assert refresh()["status"] == "published"
    assert store.load("jobs").predict([0]).item() == pytest.approx(np.exp(3) / 60, rel=0.15)


def test_damage_does_not_open_the_gate(refresh, minutes):
    refresh(minutes())
    Path(refresh(minutes(220))["path"], "observations.parquet").unlink()
    assert refresh(minutes(factor=60), status=1)["status"] == "held"


def test_the_gate_judges_against_what_a_faster_writer_published(refresh, store, web, minutes):
    refresh(minutes())
    web.serve("/jobs.csv", minutes(210))
    overtaken = Runner("jobs", lambda name, doing: doing == "publish" and refresh(minutes(600)))
    result = refresh_source(store, load_sources(store.catalog_path)["jobs"], runner=overtaken)
    assert (result.status, result.n) == ("held", 600)


def test_a_prior_without_a_source_is_published_once_and_never_over_a_data_set(refresh, store, minutes):
    prior = prior_from_family("erlang", {"beta": 10.0})
    assert [publish_prior(store, "guess", prior).status for _ in range(2)] == ["published", "unchanged"]
    assert store.load("guess").predict([5]).item() == pytest.approx(5 + 10 * np.log(2))
    refresh(minutes())
    for name in ("jobs", "cakes"):
        with pytest.raises(InputError, match="would replace it"):
            publish_prior(store, name, prior)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["refresh", "caeks"], "Did you mean 'cakes'"),
        (["refresh", "--offline", "--mirror", "."], "not both"),
        (["refresh", "--mirror", "absent"], "not a folder"),
        (["refresh", "--offline", "--catalog", "absent.toml"], "does not exist"),
        (["refresh", "--offline", "--direct", "--dask", "tcp://127.0.0.1:1"], "Leave out --direct"),
        (["refresh", "--offline", "--report", "absent/report.html"], "no folder"),
        (["serve", "--offline", "--every", "6"], "with a unit"),
        (["serve", "--offline", "--every", "soon"], "with a unit"),
        (["serve", "--offline", "--cron", "61 * * * *"], "no schedule"),
        (["serve", "--offline", "--cron", "0 3 * * *", "--timezone", "Mars"], "no schedule"),
        (["serve", "--offline", "--cron", "0 3 * * *", "--every", "1h"], "not both"),
        (["verify"], "no priors"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(cli, store, arguments, message):
    assert message in cli(*arguments, status=2).stderr
    assert store.files.children("") == []


def test_a_mistake_in_one_entry_fails_that_source_alone(cli, tmp_path):
    (tmp_path / "catalog.toml").write_text('[jobs]\naddress = "jobs.csv"\nvaleu = "minutes"\n')
    options = ("--offline", "--direct", "--store", tmp_path)
    results = {row["name"]: row for row in cli("refresh", *options, "--json", status=1).rows}
    assert "Did you mean 'value'" in results.pop("jobs")["detail"]
    assert [row["status"] for row in results.values()] == ["published"] * len(BUILTINS)
    cli("refresh", "cakes", *options)
    assert "[jobs]" in cli("refresh", "jobs", *options, status=2).stderr
