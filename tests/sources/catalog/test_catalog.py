import pickle

import pytest

from baserate.priors import InputError
from baserate.sources.builtin import BUILTINS
from baserate.sources.catalog import load_sources, source_from_settings
from baserate.sources.fetching import fetch


def load(tmp_path, text):
    (tmp_path / "catalog.toml").write_text(text)
    return load_sources(tmp_path / "catalog.toml")


def test_without_a_catalogue_there_are_the_built_ins(tmp_path):
    assert load_sources(tmp_path / "none.toml") == BUILTINS


def test_an_entry_written_by_hand(tmp_path):
    folder = tmp_path / "data [old]"
    folder.mkdir()
    (folder / "a.csv").write_text("from,to\n2026-01-01,\n")
    source = load(folder, '[jobs]\naddress = "*.csv"\nstart = "from"\nend = "to"\nas-of = 2026-01-03\n')["jobs"]
    for same in (source, pickle.loads(pickle.dumps(source)), source_from_settings("jobs", source.settings)):
        assert same.parse(fetch(same)).observations.lower.tolist() == [2]


def test_a_built_in_can_be_pointed_elsewhere(tmp_path):
    source = load(tmp_path, '[life_spans]\naddress = "newer.xlsx"\n')["life_spans"]
    assert (source.addresses, source.data_as_of) == ((str(tmp_path / "newer.xlsx"),), "")
    assert source.licence == BUILTINS["life_spans"].licence


def test_settings_hold_no_credential(tmp_path):
    source = load(tmp_path, '[jobs]\naddress = "https://me:hunter2@example.org/a.csv?token=hunter2"\n')["jobs"]
    assert "hunter2" not in str(source.settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[jobs\n", "not valid TOML.*line 1"),
        ('address = "a.csv"', "under the name of a source"),
        ('[jobs]\nvalue = "v"', r"\[jobs\]: There is no address"),
        ('[jobs]\naddress = "a"\nvlaue = "v"', "Did you mean 'value'"),
        ('[jobs]\naddress = "a"\nresolution = "five"', "resolution must be a number"),
        ('[jobs]\naddress = "a"\nstart = "s"', "go together"),
        ('[jobs]\naddress = "a"\nwhere = "a =="', "Cannot read the condition"),
        ('[jobs]\naddress = "a"\ntimezone = "Mars/Base"', "no time zone"),
        ('[jobs]\naddress = "a"\ntoken_env = "abc.def-1"', "never the token itself"),
        ('[jobs]\naddress = "a"\nreader = "recipes"\nunit = "hours"', "gives minutes"),
        ('[cakes]\nvalue = "v"', "built-in"),
    ],
)
def test_mistakes_name_the_entry_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
