from pathlib import Path

import pytest

from baserate.priors.families import FAMILIES

CASES = Path(__file__).with_name("specs.txt").read_text().splitlines()
assert {case.partition("(")[0] for case in CASES} >= set(FAMILIES)


@pytest.fixture(params=CASES)
def spec(request):
    """Each family, with the parameters at which other tools' forms differ most."""
    return request.param
