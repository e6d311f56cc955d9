import re
import traceback

import pytest
from sqlalchemy import make_url

import baserate
from baserate.priors import InputError
from baserate.sources.fetching import redact
from baserate.sources.fetching.databases import connect
from baserate.sources.source import SourceError


def test_a_password_with_any_signs_comes_from_a_variable_or_is_written_out(postgres, monkeypatch):
    password = "p@ss/w:rd%41 #?"
    with connect(postgres, read_only=False) as connection:
        connection.exec_driver_sql(f"CREATE ROLE signs LOGIN PASSWORD '{password.replace('%', '%%')}'")
        connection.commit()
    monkeypatch.setenv("DB", password)
    for written in ("${DB}", "p@ss/w:rd%2541 #%3F"):
        with connect(f"postgres://signs:{written}@{postgres.partition('@')[2]}", read_only=True) as connection:
            assert connection.exec_driver_sql("SELECT current_user").scalar() == "signs"


def test_a_wrong_password_is_explained_and_not_shown(postgres):
    wrong = "-".join(["not", "this", "one"])
    address = postgres.replace(make_url(postgres).password, wrong)
    with pytest.raises(SourceError, match="password authentication failed") as caught, connect(address, read_only=True):
        pass
    assert wrong not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("mysql://ann:hunter2@127.0.0.1/jobs", "pip install 'mysqlclient'"),
        ("postgress://ann:hunter2@127.0.0.1/jobs", "no database called 'postgress'"),
        ("postgresql+asyncpg://ann:hunter2@127.0.0.1/jobs", r"Leave out \+asyncpg"),
        ("postgresql://ann:hunter2@127.0.0.1:port/jobs", "not a URL like"),
        ("postgresql://ann:${UNSET_PASSWORD}@127.0.0.1/jobs", "UNSET_PASSWORD is not set"),
        ("host=127.0.0.1 password=hunter2", "not a URL like"),
        ("sqlite:///no/such.db", "no database at no/such.db"),
    ],
)
def test_a_bad_address_is_explained(address, words):
    with pytest.raises(InputError, match=words) as caught, connect(address, read_only=True):
        pass
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:hun/t@er2@127.0.0.1:port/jobs",
        "postgresql://ann:hun@t/er2@127.0.0.1:port/jobs",
        "postgresql://ann:12/hunter2@127.0.0.1:port/jobs",
        "postgresql://ann:hunter2/jobs",
        "host=127.0.0.1 user=ann password=hunter2",
        "Server=127.0.0.1;Uid=ann;Pwd=hunter2",
        "jdbc:postgresql://127.0.0.1/jobs?user=ann&password=hunter2",
    ],
)
def test_no_part_of_a_password_in_a_mistaken_address_is_shown(address):
    with pytest.raises(InputError) as caught:
        baserate.build(address, query="SELECT 1")
    assert not re.search("hun|er2", str(caught.value))


def test_the_name_of_a_databases_user_is_no_secret():
    assert redact("postgresql://ann@db/jobs") == "postgresql://ann@db/jobs"
    assert redact("postgresql://db:5432/jobs?user=ann@work") == "postgresql://db:5432/jobs?user=ann@work"
    assert redact("oracle+cx_oracle://ann:hunter2@db/jobs") == "oracle+cx_oracle://db/jobs"
