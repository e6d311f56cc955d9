import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from baserate.store import Store, log
from baserate.store.format import Event
from baserate.store.upkeep import remove, verify
from baserate.store.writer import writing


@given(st.lists(st.tuples(st.sampled_from(["published", "rolled_back", "checked"]), st.sampled_from("abcd"))))
def test_lineage_is_the_path_of_moves_without_what_rollbacks_left(events):
    path = []
    for kind, version in events:
        if kind == "rolled_back" and version in path:
            path = path[: path.index(version) + 1]
        elif kind != "checked":
            path = [other for other in path if other != version] + [version]
    with tempfile.TemporaryDirectory() as folder:
        empty = Store(folder).log("jobs")
        empty.entries = [log.Entry(number, *event) for number, event in enumerate(events)]
        assert empty.lineage() == path


def test_a_long_log_keeps_every_event_in_a_few_files(store, publish, monkeypatch):
    monkeypatch.setattr(log, "RECENT_ENTRIES", 3)
    first, second = publish(store, 1), publish(store, 2)
    with writing(store, "jobs") as writer:
        writer.record("failed", detail="once")
        writer.roll_back()
        for check in range(14):
            writer.log.append(Event("checked", f"time {check}", first))
    assert len(store.files.children("jobs/log")) == 5
    events = store.history("jobs", checks=True)
    assert [event.kind for event in events[:4]] == ["published", "published", "failed", "rolled_back"]
    assert [event.time for event in events[4:]] == [f"time {check}" for check in range(14)]
    status = store.status("jobs")
    assert (status.checked_at, status.failure, status.failing) == ("time 13", "once", False)
    assert (store.log("jobs").rejected(), store.log("jobs").last_move()) == ({second: "inputs 2"}, first)
    assert all(row["ok"] for row in verify(store, "jobs"))
    remove(store, "jobs")
    assert store.files.sizes("jobs") == {}


def test_a_damaged_archive_is_reported_and_neither_overwritten_nor_fatal(disk, publish, monkeypatch):
    monkeypatch.setattr(log, "RECENT_ENTRIES", 2)
    for n in range(1, 5):
        publish(disk, n)
    archive = Path(disk.location, "jobs/log", log.ARCHIVE)
    archive.write_bytes(damaged := archive.read_bytes().replace(b"published", b"publishes"))
    assert [publish(disk, n) for n in range(5, 9)][-1] == disk.current("jobs")
    assert "Entry 1" in "".join(row["fault"] for row in verify(disk, "jobs"))
    assert archive.read_bytes() == damaged
