import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from botocore.exceptions import ClientError, ReadTimeoutError

from baserate.priors import BaserateError, InputError
from baserate.store import Store, s3
from baserate.store.upkeep import verify
from baserate.store.writer import writing


def test_two_racing_writers_lose_nothing(bucket, publish):
    def write(numbers):
        own = Store(bucket.location)
        return [publish(own, n) for n in numbers]

    with ThreadPoolExecutor(2) as pool:
        # Both also write version 9, with different bytes in its manifest.
        published = [v for versions in pool.map(write, ([9, 1, 2, 3], [9, 4, 5, 6])) for v in versions]
    history = [event.version for event in bucket.history("jobs")]
    assert sorted(history) == sorted(published)
    assert bucket.current("jobs") == history[-1]
    assert [row["ok"] for row in verify(bucket, "jobs")] == [True] * 7


def test_the_lock_of_a_dead_writer_runs_out(bucket, publish, monkeypatch):
    monkeypatch.setattr(s3, "LEASE_SECONDS", 0.3)
    bucket.files.write(".locks/jobs", b"a writer that was killed")
    assert publish(bucket, 1) == bucket.current("jobs")


def test_a_living_writer_renews_its_lock(bucket, monkeypatch):
    monkeypatch.setattr(s3, "LEASE_SECONDS", 0.1)
    with writing(bucket, "jobs"):
        first = bucket.files.read(".locks/jobs")
        assert any(time.sleep(0.02) or bucket.files.read(".locks/jobs") != first for _ in range(500))
    assert bucket.files.read(".locks/jobs") == b""


def test_a_writer_that_lost_its_lock_cannot_move_the_pointer(bucket, publish):
    first = publish(bucket, 1)
    publish(bucket, 2)
    with writing(bucket, "jobs") as stalled:
        bucket.files.write(".locks/jobs", b"")
        newest = publish(Store(bucket.location), 3)
        with pytest.raises(BaserateError, match="Another writer"):
            stalled.publish(first)
    assert bucket.current("jobs") == newest


def test_the_commands_work_on_s3(bucket, cli):
    store = ("--store", bucket.location)
    assert cli("refresh", "cakes", "--offline", "--direct", "--json", *store).rows[0]["status"] == "published"
    assert cli("refresh", "cakes", "--offline", "--direct", "--json", *store).rows[0]["status"] == "unchanged"
    assert "Faults: none" in cli("verify", *store).stdout
    assert np.isclose(bucket.load("cakes").predict([0]).item(), 45, rtol=0.1)


def test_a_wrong_bucket_is_named_and_keys_in_the_address_are_not(bucket):
    with pytest.raises(BaserateError, match=r"Could not use s3://absent/x: .*NoSuchBucket"):
        Store("s3://absent/x")
    with pytest.raises(InputError) as refusal:
        Store("s3://key:hunter2@priors/x")
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def trouble(bucket, monkeypatch):
    """`trouble(key, *faults)` makes the next puts of that key go wrong, one fault each."""
    monkeypatch.setattr(s3, "_PAUSES_AFTER_CONFLICT", (0, 0, 0))
    put, faults_of = bucket.files._client.put_object, {}

    def troubled(**request):
        faults = next((faults for key, faults in faults_of.items() if request["Key"].endswith(key)), [])
        fault = faults.pop(0) if faults else ""
        if fault == "conflict":
            reply = {"Error": {"Code": "ConditionalRequestConflict"}, "ResponseMetadata": {"HTTPStatusCode": 409}}
            raise ClientError(reply, "PutObject")
        reply = None if fault == "down" else put(**request)
        if fault in ("reply lost", "down"):
            raise ReadTimeoutError(endpoint_url="s3")
        return put(**request) if fault == "sent twice" else reply

    monkeypatch.setattr(bucket.files._client, "put_object", troubled)
    return lambda key, *faults: faults_of.setdefault(key, list(faults))


@pytest.mark.parametrize("faults", [["conflict", "conflict"], ["reply lost"], ["sent twice"]])
def test_a_conflict_or_a_lost_reply_does_not_fail_a_publish(bucket, publish, trouble, faults):
    left = [trouble("LATEST", *faults), trouble(".locks/jobs", *faults), trouble("a.parquet", "conflict")]
    assert publish(bucket, 1) == bucket.current("jobs") == bucket.log("jobs").last_move()
    assert (left, bucket.files.read(".locks/jobs"), len(bucket.tables("jobs"))) == ([[], [], []], b"", 2)


@pytest.mark.parametrize("faults", [["conflict"] * 4, ["down"]])
def test_a_write_that_never_gets_through_fails_and_leaves_the_pointer(bucket, publish, trouble, faults):
    first = publish(bucket, 1)
    trouble("LATEST", *faults)
    with pytest.raises(BaserateError, match="Could not use"):
        publish(bucket, 2)
    assert bucket.current("jobs") == first


def test_renewals_go_on_after_one_whose_outcome_is_unknown(bucket, monkeypatch):
    monkeypatch.setattr(s3, "LEASE_SECONDS", 0.1)
    with writing(bucket, "jobs") as writer:
        # As after a renewal that arrived, but whose reply and reading back were both lost.
        unknown = bucket.files.read(".locks/jobs")[:32] + b"unknown"
        bucket.files.write(".locks/jobs", unknown)
        assert any(time.sleep(0.02) or bucket.files.read(".locks/jobs") != unknown for _ in range(500))
        writer.record("checked")
    assert bucket.files.read(".locks/jobs") == b""


def test_a_writer_whose_lock_was_taken_over_stops_writing(bucket, monkeypatch):
    monkeypatch.setattr(s3, "LEASE_SECONDS", 0.1)
    with writing(bucket, "jobs") as stalled:
        bucket.files.write(".locks/jobs", b"a successor")
        time.sleep(0.1)
        with pytest.raises(BaserateError, match="took over"):
            stalled.record("checked")
    assert (bucket.files.read(".locks/jobs"), bucket.history("jobs", checks=True)) == (b"a successor", [])
