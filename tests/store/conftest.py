import pyarrow as pa
import pytest

from baserate.store import Store
from baserate.store.format import Manifest, checksum, now
from baserate.store.writer import writing


@pytest.fixture
def disk(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture(scope="session")
def s3_endpoint():
    """moto on loopback, one request at a time: S3's conditional writes are atomic, and moto's are not by themselves."""
    import threading

    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    server = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch, tmp_path):
    import boto3

    for name, value in {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    boto3.client("s3").create_bucket(Bucket="priors")
    return Store(f"s3://priors/{checksum(bytes(tmp_path))[:8]}")


@pytest.fixture(params=["disk", "bucket"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def publish():
    """Publishes version number `n` of "jobs": two tables of n rows and one raw document."""

    def run(store, n):
        version, raw = f"{n:012x}", b"raw %d" % n
        document = {"address": "jobs.csv", "sha256": checksum(raw), "etag": "", "last_modified": ""}
        manifest = Manifest("jobs", version, f"inputs {n}", "source", "hours", now(), documents=[document])
        with writing(store, "jobs") as writer:
            writer.add(manifest, dict.fromkeys("ab", pa.table({"n": [n] * n})), {checksum(raw): raw})
            writer.publish(version)
        return version

    return run
