import shutil
from pathlib import Path
from statistics import median

import pytest


def test_a_rollback_outlasts_refreshes_a_prune_and_a_new_fitter(refresh, cli, store, minutes, monkeypatch):
    first, second = refresh(minutes())["version"], refresh(minutes(250))["version"]
    assert cli("rollback", "jobs", "--json").rows == [{"name": "jobs", "version": first, "previous": second}]
    assert refresh()["status"] == refresh(options=["--offline"])["status"] == "kept"
    cli("prune", "--keep", 1)
    with monkeypatch.context() as patch:
        patch.setattr("baserate.flows.steps.identity.FITTER_VERSION", -1)
        assert refresh()["version"] == first
    assert refresh(options=["--accept"])["version"] == second
    cli("rollback", f"jobs@{first[:6]}")
    assert refresh(minutes(260))["status"] == "published"


def test_history_and_diff(refresh, cli, minutes):
    first, second = refresh(minutes())["version"], refresh(minutes(250, factor=1.1))["version"]
    refresh(500, status=1)
    refresh(minutes(20), status=1)
    assert [(row["event"], row["state"], row["n"]) for row in cli("history", "jobs", "--json").rows] == [
        ("published", "", 200),
        ("published", "current", 250),
        ("failed", "", None),
        ("held", "held", 20),
    ]
    assert {row["version"] for row in cli("history", f"jobs@{first}", "--checks", "--json").rows} == {first}
    samples = (minutes(), minutes(250, factor=1.1))
    medians = [median(float(line.split(b",")[1]) for line in sample.splitlines()[1:]) for sample in samples]
    for references in ([f"jobs@{first}"], [f"jobs@{first}", second], [f"jobs@{first}", "jobs"]):
        rows = {row["measure"]: row for row in cli("diff", *references, "--json").rows}
        assert (rows["n"]["old"], rows["n"]["new"], rows["n"]["change"]) == (200, 250, "+25.0%")
        assert [rows["50% quantile"][side] for side in ("old", "new")] == pytest.approx(medians, rel=0.05)
        assert rows["distribution"]["passed"]


def test_an_old_version_is_rebuilt_from_its_snapshot_alone(refresh, cli, store, minutes):
    old, current = refresh(minutes()), refresh(minutes(250))
    before = {path: path.read_bytes() for path in Path(old["path"]).iterdir()}
    for table in Path(old["path"]).glob("*.parquet"):
        table.unlink()
    store.catalog_path.unlink()
    assert f"baserate refresh jobs@{old['version']}" in cli("verify", status=1).stdout
    assert cli("refresh", f"jobs@{old['version']}", "--direct", "--json").rows[0]["status"] == "rebuilt"
    assert {path: path.read_bytes() for path in Path(old["path"]).iterdir()} == before
    assert store.current("jobs") == current["version"]


def test_another_fitter_rebuilds_beside_the_old_version(refresh, cli, store, minutes, monkeypatch):
    old = refresh(minutes())["version"]
    monkeypatch.setattr("baserate.flows.steps.identity.FITTER_VERSION", -1)
    new = cli("refresh", f"jobs@{old}", "--direct", "--json").rows[0]["version"]
    assert (store.versions("jobs"), store.current("jobs")) == ([old, new], old)


@pytest.mark.parametrize("file", ["fits.parquet", "manifest.json", "../LATEST"])
def test_predict_refuses_damage_and_a_refresh_repairs_it(refresh, cli, minutes, file):
    path = Path(refresh(minutes())["path"], file)
    answer = cli("predict", "jobs", 10, "--json").rows
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert cli("predict", "jobs", 10, status=1).stdout == ""
    cli("verify", status=1)
    refresh()
    cli("verify")
    assert cli("predict", "jobs", 10, "--json").rows[0]["total"] == answer[0]["total"]


def test_a_refresh_restores_a_lost_snapshot_and_a_lost_version(refresh, cli, store, minutes):
    version = Path(refresh(minutes())["path"])
    for folder in (version.parent / "snapshots", version):
        shutil.rmtree(folder)
        cli("verify", status=1)
        refresh()
        cli("verify")
