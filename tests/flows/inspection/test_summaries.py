import re

import pytest


def test_list_describes_each_prior_and_gives_a_median_for_all_groups_together(cli, filled_store):
    (line,) = (line for line in cli("list", "--store", filled_store).stdout.splitlines() if line.startswith("el_nino"))
    groups, items, median = re.search(r"El Niño and La Niña episodes +(\S+) +(\S+) +(\S+) +months", line).groups()
    assert (groups, items, float(median)) == ("2", "43", pytest.approx(10, abs=0.6))


def test_the_frozen_film_grosses_point_to_the_living_ones(cli, filled_store):
    assert "film_grosses_brazil" in cli("show", "movie_grosses", "--store", filled_store).stdout
