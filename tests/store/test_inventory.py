"""The store deletes and replaces only what it wrote, on disk and on S3."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import pytest

from baserate.priors import InputError
from baserate.store.upkeep import prune, remove, size_of, verify
from baserate.store.writer import writing

TICKETS = Path(__file__).parents[2] / "examples/tickets.csv"
# Among them, names that look like the store's own.
MINE = [
    "raw/export.csv",
    "raw/2025/january.csv",
    f"raw/{sha256(b'raw 1').hexdigest()}",
    f"snapshots/{'a' * 64}.zst",
    "log/app.log",
    "log/20240131-failed.json",
    "log/00000001-init.json",
    "fetched/page.html",
    "open/202401311200.parquet",
    "forecasts/202401311200.parquet",
    "202401311200/manifest.json",
    "202401311200/prior.parquet",
    ".unfinished-business",
]


class Killed(BaseException):
    pass


def plant(store, paths=MINE):
    for path in paths:
        store.files.write(f"jobs/{path}", b"raw 1")
    return {f"jobs/{path}" for path in paths}


def keys(store):
    return set(store.files.sizes("jobs"))


def test_prune_and_remove_delete_what_their_dry_runs_list_and_nothing_else(store, publish):
    mine = plant(store)
    versions = [publish(store, n) for n in (1, 2, 3)]
    mine |= plant(store, [f"{versions[0]}/notes.txt", "track_record.parquet"])
    assert store.versions("jobs") == versions
    before = keys(store)
    assert size_of(store, "jobs") == sum(size for key, size in store.files.sizes("jobs").items() if key not in mine)
    listed = prune(store, "jobs", 1, dry_run=True)
    assert (list(listed), keys(store)) == (versions[:2], before)
    assert prune(store, "jobs", 1) == listed
    assert before - keys(store) == {key for going in listed.values() for key in going}
    assert [(row["version"], row["ok"]) for row in verify(store, "jobs")] == [(versions[2], True)]
    before = keys(store)
    assert (set(remove(store, "jobs", dry_run=True)), keys(store)) == (before - mine, before)
    remove(store, "jobs")
    assert {key: store.files.read(key) for key in keys(store)} == dict.fromkeys(mine, b"raw 1")
    assert store.names(unpublished=True) == []


def test_a_failed_add_and_the_commands_leave_the_users_files(disk, cli, tmp_path):
    mine, where = plant(disk), ("--store", disk.location)
    add = ("add", "jobs", TICKETS, "--start", "Created", "--end", "Resolved", *where)
    cli(*add, "--catalog", Path(disk.location, "jobs/log/app.log/catalog.toml"), status=1)
    assert keys(disk) == mine
    cli(*add)
    forecasts = Path(disk.location, f"jobs/forecasts/{disk.current('jobs')}.parquet")
    forecasts.write_bytes(forecasts.read_bytes().replace(b"jobs", b"j0bs"))
    assert f"{forecasts} is damaged" in cli("verify", *where, status=1).stdout
    ours = keys(disk) - mine
    assert cli("list", "--json", *where).rows[0]["bytes"] == sum(Path(disk.location, k).stat().st_size for k in ours)
    assert " kB" in cli("list", *where).stdout
    assert set(cli("remove", "jobs", "--dry-run", *where).stdout.split()) == {f"{disk.location}/{key}" for key in ours}
    cli("remove", "jobs", *where)
    assert keys(disk) == mine


@pytest.mark.parametrize("path", ["LATEST", "fetched/index.json"])
def test_a_file_of_the_users_is_not_replaced(store, publish, path):
    mine = plant(store, [path])
    with pytest.raises(InputError, match="not written by baserate"):
        publish(store, 1)
    assert (keys(store), store.files.read(f"jobs/{path}"), store.names()) == (mine, b"raw 1", [])


@pytest.mark.parametrize("action", ["publish", "prune", "remove"])
def test_after_a_kill_at_any_step_nothing_is_orphaned(disk, publish, monkeypatch, action):
    mine = plant(disk)
    act = {"publish": lambda: publish(disk, 3), "prune": lambda: prune(disk, "jobs", 1)}.get(action)
    for steps in range(100):
        publish(disk, 1), publish(disk, 2)
        allowed = iter(range(steps))

        def mortal(call, allowed=allowed):
            def run(*arguments):
                if next(allowed, None) is None:
                    raise Killed
                return call(*arguments)

            return run

        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("write", "delete"):
                patch.setattr(disk.files, name, mortal(getattr(disk.files, name)))
            act() if act else remove(disk, "jobs")
        if act:
            assert all(row["ok"] for row in verify(disk, "jobs")), steps
        with suppress(InputError):
            remove(disk, "jobs")
        assert keys(disk) == mine, steps
        if next(allowed, None) is not None:
            break
    assert 5 < steps < 99


def test_a_version_with_a_damaged_manifest_can_be_pruned_and_its_neighbours_keep_their_snapshots(disk, publish):
    first, second = publish(disk, 1), publish(disk, 2)
    with writing(disk, "jobs"):
        disk.files.write(f"jobs/{first}/manifest.json", b"{")
    prune(disk, f"jobs@{first}", 5)
    assert (disk.files.children(f"jobs/{first}"), disk.versions("jobs")) == ([], [second])
    assert all(row["ok"] for row in verify(disk, "jobs"))


@pytest.mark.parametrize("share_left", [0, 0.5])
def test_a_track_record_that_was_cut_short_is_reported_and_started_again(cli, tmp_path, share_left):
    lines = (Path(__file__).parents[2] / "examples/tickets.csv").read_text().splitlines(keepends=True)
    export, record, at = tmp_path / "t.csv", tmp_path / "s/t/track_record.parquet", ("--store", tmp_path / "s")
    export.write_text("".join(lines[:-10]))
    cli("add", "t", export, "--start", "Created", "--end", "Resolved", *at)
    whole = record.read_bytes()
    record.write_bytes(whole[: int(share_left * len(whole))])
    assert "track_record.parquet is damaged" in cli("verify", *at, status=1).stdout
    assert str(record) in cli("remove", "t", "--dry-run", *at).stdout
    export.write_text("".join(lines))
    assert cli("refresh", "t", "--direct", "--json", *at).rows[0]["status"] == "published"
    assert cli("evaluate", "t", "--track-record", "--json", *at).rows[0]["n"] > 0
    cli("verify", *at)
