"""A refresh rebuilds a prior only when FITTER_VERSION rises, so the numbers may not change while it stays."""

import pytest

from baserate.priors.models.prior import FITTER_VERSION

from .figures import figures_of, recorded, tables

REWRITE = "python tests/golden/figures.py"


def test_the_figures_are_of_this_version():
    assert recorded()["fitter_version"] == FITTER_VERSION, f"Record this version's figures with `{REWRITE}`."


@pytest.mark.parametrize("case", tables())
def test_the_same_version_gives_the_same_numbers(case):
    """Another BLAS or processor moves a figure by far less than the tolerance."""
    expected = {name: values for name, values in recorded().items() if name.startswith(f"{case}: ")}
    found = {f"{case}: {name}": values for name, values in figures_of(case, *tables()[case]).items()}
    assert found == {name: pytest.approx(values, rel=1e-4, nan_ok=True) for name, values in expected.items()}, (
        f"The fitter's numbers have changed. If that is meant, raise FITTER_VERSION and run `{REWRITE}`."
    )
