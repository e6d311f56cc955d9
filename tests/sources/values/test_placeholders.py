from math import inf

import numpy as np
import pytest

from baserate.priors import InputError

from .test_times import SPAN, spans
from .test_values import column

ORDINARY = list(range(1, 201))
DAYS = [(f"2026-01-{day:02}", f"2026-02-{day:02}") for day in range(1, 29)]


@pytest.mark.parametrize("placeholder", ["999", "9999.99", "99999999", "2147483647", "4294967295", "65535", "3.4e38"])
def test_a_placeholder_stops_the_run_until_it_is_named(read, lower, placeholder):
    content = column(*ORDINARY, placeholder)
    with pytest.raises(InputError, match=f"line 202.*--missing {placeholder}"):
        read(content, value="v")
    assert lower(content, value="v", missing=placeholder) == ORDINARY
    assert lower(content, value="v", missing="none")[-1] == float(placeholder)


def test_a_clock_at_its_limit_is_a_placeholder(lower):
    with pytest.raises(InputError, match="--missing 838:59:59"):
        lower(column("1:00:00", "2:30:00", "838:59:59"), value="v")


def test_nines_among_their_neighbours_are_values_unless_they_pile_up(lower):
    values = np.random.default_rng(0).lognormal(4, 1.2, 2000).round().tolist()
    assert len(lower(column(*values, 999, 999, 99, 99, 99), value="v")) == 2005
    with pytest.raises(InputError, match="--missing 999"):
        lower(column(*values, *[999] * 200), value="v")


def test_several_values_may_be_missing_in_any_spelling(lower):
    assert lower(column("1", "-1", "999.0", "TBD"), value="v", missing=[-1, "999", "tbd"]) == [1]


@pytest.mark.parametrize("end", ["2038-01-19 03:14:07", "19/Jan/2038 3:14 AM", "2050-01-01", "2106-02-07"])
def test_a_placeholder_date_stops_the_run_and_is_then_an_empty_end(read, end):
    content = spans(*DAYS, ("2026-02-01", end))
    with pytest.raises(InputError, match=f"line 30.*--missing '?{end}"):
        read(content, **SPAN)
    for missing in (end, "2038-01-19") if "2038" in end else (end,):
        assert read(content, **SPAN, missing=missing).observations.upper[-1] == inf


def test_placeholders_among_unix_times(read):
    rows = [(str(start), str(start + 3600)) for start in range(1773415800, 1773415830)]
    assert read(spans(*rows, ("1773415800", "253402300799")), **SPAN).observations.upper[-1] == inf
    for end in ("2147483647", "4294967295", "9999999999"):
        with pytest.raises(InputError, match=f"--missing {end}"):
            read(spans(*rows, ("1773415800", end)), **SPAN)
        assert read(spans(*rows, ("1773415800", end)), **SPAN, missing=end).observations.upper[-1] == inf


def test_unreadable_cells_of_one_shape_stop_the_run_however_few(lower):
    content = column(*ORDINARY * 5, "1|04|18", "12|00|59")
    with pytest.raises(InputError, match=r"'1\|04\|18'.*'12\|00\|59'.*--skip-bad"):
        lower(content, value="v")
    with pytest.raises(InputError, match="written alike"):
        lower(content, value="id", where="v > 0")
    assert len(lower(content, value="v", skip_bad=True)) == 1000
    assert len(lower(column(*ORDINARY * 5, "1|04", "4x", "#DIV/0!", "#DIV/0!", "soon", "soon"), value="v")) == 1000


def test_missing_is_kept_in_the_catalogue(cli, tmp_path):
    (file := tmp_path / "a.csv").write_text(column(*ORDINARY, 9999, -1))
    store = ["--store", tmp_path / "store"]
    cli("add", "waits", file, "--value", "v", "--missing", "9999", "--missing", "-1", *store)
    file.write_text(column(*ORDINARY, 7, 9999, -1))
    assert cli("refresh", "waits", "--direct", "--json", *store).rows[0]["n"] == 201
