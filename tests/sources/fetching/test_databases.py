import traceback

import pytest
from sqlalchemy import make_url

from baserate.priors import InputError
from baserate.sources.fetching import redact
from baserate.sources.fetching.databases import connect
from baserate.sources.source import SourceError


def test_a_password_with_any_signs_comes_from_a_variable(postgres, monkeypatch):
    password = "p@ss/w:rd%41 #?"
    with connect(postgres, read_only=False) as connection:
        connection.exec_driver_sql(f"CREATE ROLE signs LOGIN PASSWORD '{password.replace('%', '%%')}'")
        connection.commit()
    monkeypatch.setenv("DB", password)
    with connect(f"postgres://signs:${{DB}}@{postgres.partition('@')[2]}", read_only=True) as connection:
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


def test_the_name_of_a_databases_user_is_no_secret():
    assert redact("postgresql://ann@db/jobs") == "postgresql://ann@db/jobs"
    assert redact("oracle+cx_oracle://ann:hunter2@db/jobs") == "oracle+cx_oracle://db/jobs"
