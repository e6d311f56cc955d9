import json
import os
import pickle
import shutil
import stat
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from baserate.priors import BaserateError, InputError
from baserate.store import DamagedError, NewerFormatError, Store
from baserate.store.format import Event, decode
from baserate.store.upkeep import prune, remove, verify
from baserate.store.writer import writing


def faults(store):
    return [row["fault"] for row in verify(store, "jobs") if row["fault"]]


def roll_back(store, version=""):
    with writing(store, "jobs") as writer:
        return writer.roll_back(version)


def test_versions_stay_readable_behind_the_pointer(store, publish):
    first, second = publish(store, 0x10), publish(store, 0x20)
    assert store.files.read("jobs/LATEST") == second.encode()
    assert store.names() == ["jobs"]
    assert store.tables("jobs", ["a"])["a"].num_rows == 0x20
    assert store.tables(f"jobs@{first[:-1]}")["b"].num_rows == 0x10
    assert store.snapshot(f"jobs@{first}").documents[0]["content"] == b"raw 16"
    assert [(event.kind, event.version) for event in store.history("jobs")] == [
        ("published", first),
        ("published", second),
    ]
    assert pickle.loads(pickle.dumps(store)).current("jobs") == second


@pytest.mark.parametrize(
    ("ref", "message"), [("jbos", "Did you mean 'jobs'"), ("jobs@0", "several versions"), ("jobs@f", "no version")]
)
def test_a_wrong_reference_is_explained(disk, publish, ref, message):
    publish(disk, 1), publish(disk, 2)
    with pytest.raises(InputError, match=message):
        disk.tables(ref)


@pytest.mark.parametrize("name", ["..", "../out", "/out", "a/b", "a\\b", ".locks", "", "a\n", "a\0", "C:", "x" * 65])
def test_names_cannot_leave_the_store(disk, tmp_path, name):
    for use in (
        disk.tables,
        lambda n: remove(disk, n),
        disk.history,
        disk.last_fetch,
        lambda n: writing(disk, n).__enter__(),
    ):
        with pytest.raises(InputError, match="cannot be the name"):
            use(name)
    assert list(tmp_path.iterdir()) == []


def test_neither_a_version_nor_a_pointer_leads_elsewhere(disk, publish):
    version = publish(disk, 1)
    with pytest.raises(InputError, match="no version"):
        disk.tables(f"jobs@../jobs/{version}")
    Path(disk.location, "jobs/LATEST").write_text(f"../jobs/{version}")
    with pytest.raises(DamagedError, match="holds no version"):
        disk.tables("jobs")


def test_verify_finds_a_flipped_byte_in_any_file_and_any_missing_file(disk, publish):
    publish(disk, 1), publish(disk, 2)
    files = [path for path in Path(disk.location, "jobs").rglob("*") if path.is_file()]
    assert len(files) == 11
    assert faults(disk) == []
    for path in files:
        whole = path.read_bytes()
        for at in (0, len(whole) // 2, len(whole) - 1):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
            assert path.name in "".join(faults(disk)), (path, at)
        path.unlink()
        # A log without its last entry is what a kill leaves too, and the next writer completes it.
        assert faults(disk) or path.name.startswith("00000002-"), path
        path.write_bytes(whole)


def test_verify_finds_a_whole_version_missing_until_prune_strikes_it_off(disk, publish):
    first, _ = publish(disk, 1), publish(disk, 2)
    shutil.rmtree(Path(disk.location, "jobs", first))
    assert f"{first} is missing" in faults(disk)[0]
    prune(disk, "jobs", 5)
    assert faults(disk) == []


def test_a_damaged_table_is_never_read_and_is_replaced_by_the_next_publish(store, publish):
    version = publish(store, 1)
    store.files.write(f"jobs/{version}/a.parquet", store.files.read(f"jobs/{publish(store, 2)}/a.parquet"))
    with pytest.raises(DamagedError, match=r"a\.parquet is damaged"):
        store.tables(f"jobs@{version}", ["a"])
    publish(store, 1)
    assert store.tables("jobs")["a"].num_rows == 1


@pytest.mark.parametrize("record", ["store.json", "jobs/000000000001/manifest.json"])
def test_a_newer_format_is_refused_by_readers_and_writers(disk, publish, record):
    publish(disk, 1)
    path = Path(disk.location, record)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    for use in (lambda store: store.tables("jobs"), lambda store: publish(store, 2)):
        with pytest.raises(NewerFormatError, match="format 2, and this release knows format 1"):
            use(Store(disk.location))
    assert disk.versions("jobs") == ["000000000001"]


def test_a_format_1_record_with_a_later_field_stays_readable():
    compact = b'{"format_version":1,"kind":"held","time":"2030-01-01T00:00:00Z","later":1}'
    record = (
        '{\n "format_version": 1,\n "kind": "held",\n "time": "2030-01-01T00:00:00Z",\n "later": 1,\n'
        f' "checksum": "{sha256(compact).hexdigest()}"\n}}'
    )
    assert decode(Event, record.encode(), "") == Event("held", "2030-01-01T00:00:00Z")


def test_each_rollback_goes_one_further_back(store, publish):
    first, second, third = (publish(store, n) for n in (1, 2, 3))
    assert [roll_back(store), roll_back(store)] == [second, first]
    assert store.log("jobs").rejected() == {second: "inputs 2", third: "inputs 3"}
    with pytest.raises(InputError, match="no earlier version"):
        roll_back(store)
    assert roll_back(store, third) == store.current("jobs") == third
    assert third not in store.log("jobs").rejected()


def test_a_rollback_never_lands_on_damage(disk, publish):
    first, second, _ = (publish(disk, n) for n in (1, 2, 3))
    disk.files.delete(f"jobs/{second}/b.parquet")
    with pytest.raises(DamagedError):
        roll_back(disk, second)
    assert roll_back(disk) == first


def test_prune_spares_the_current_version_even_when_it_is_the_oldest(store, publish):
    versions = [publish(store, n) for n in (1, 2, 3, 4)]
    roll_back(store, versions[0])
    assert list(prune(store, "jobs", 2)) == versions[1:3]
    with pytest.raises(InputError, match="never pruned"):
        prune(store, f"jobs@{versions[0]}", 0)
    assert list(prune(store, "jobs", 0)) == versions[3:]
    assert (store.versions("jobs"), len(store.files.children("jobs/snapshots")), faults(store)) == (versions[:1], 1, [])


def test_remove_deletes_only_what_the_store_wrote(store, publish):
    publish(store, 1)
    store.files.write("jobs/notes.txt", b"mine")
    store.files.write("photos/raw/cat.jpg", b"mine")
    remove(store, "jobs")
    with pytest.raises(InputError):
        remove(store, "photos")
    assert store.names(unpublished=True) == []
    assert (store.files.children("jobs"), store.files.read("photos/raw/cat.jpg")) == (["notes.txt"], b"mine")


def test_everything_is_synced_before_the_pointer_moves(disk, publish, monkeypatch):
    synced, unsynced = set(), []
    rename = Path.replace

    def replace(path, target):
        if target.name == "LATEST":
            unsynced.append([p for p in (target.parent, *target.parent.rglob("*")) if p.stat().st_ino not in synced])
        synced.discard(target.parent.stat().st_ino)
        return rename(path, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(Path, "replace", replace)
    publish(disk, 1)
    assert unsynced == [[]]


def test_a_disk_that_fills_at_any_write_leaves_a_whole_version(disk, publish, monkeypatch):
    sync = os.fsync
    for room in range(10):
        before = publish(disk, 100 + room)
        calls = iter(range(room))

        def sync_until_full(descriptor, calls=calls):
            if next(calls, None) is None:
                raise OSError(28, "No space left on device")
            sync(descriptor)

        with monkeypatch.context() as patch, pytest.raises(BaserateError, match="No space left"):
            patch.setattr(os, "fsync", sync_until_full)
            publish(disk, 200 + room)
        assert disk.current("jobs") in (before, f"{200 + room:012x}")
        assert faults(disk) == []
        assert not list(Path(disk.location).rglob(".unfinished*"))


def test_a_publish_that_was_killed_before_its_log_entry_is_logged_by_the_next_writer(disk, publish):
    versions = [publish(disk, 1), publish(disk, 2)]
    disk.files.delete(disk.log("jobs").keys()[-1])
    versions.append(publish(disk, 3))
    assert [event.version for event in disk.history("jobs")] == versions


def test_other_users_can_read_what_the_umask_allows(disk, publish):
    before = os.umask(0o022)
    try:
        publish(disk, 1)
    finally:
        os.umask(before)
    assert all(path.stat().st_mode & stat.S_IROTH for path in Path(disk.location, "jobs").rglob("*"))


def test_reading_loads_neither_pandas_nor_boto3(disk, publish):
    publish(disk, 1)
    script = (
        f"import sys; from baserate.store import Store; Store({disk.location!r}).tables('jobs');"
        "print(*{'pandas', 'boto3', 'prefect'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


def test_kills_a_full_disk_and_racing_writers_lose_nothing():
    script = Path(__file__).parents[2] / "benchmarks/durability.py"
    run = subprocess.run([sys.executable, script, "--kills", "6"], capture_output=True, text=True)
    assert (run.returncode, run.stdout.count("| 0 | met |")) == (0, 4), run.stdout + run.stderr
