"""A fitted family as text to paste into SciPy, PyMC, Stan or R."""

from baserate.flows.export import languages
from baserate.flows.export.distributions import IN_SCIPY, family_and_parameters
from baserate.priors import Fit
from baserate.priors.errors import unknown_name
from baserate.priors.models.model import Model

LANGUAGES = ("scipy", "pymc", "stan", "r")

_LOGNORMAL_Q = 1e-5
"""Below this, the generalized gamma is the lognormal to five digits, and its formulas lose more than that."""


def to_code(fitted: Fit | Model, language: str) -> str:
    """A family with its parameters as text to paste into another tool.

    SciPy gets `prior`, PyMC and Stan get `total`, and R gets `dprior`, `pprior`, `qprior` and `rprior`. With a cure
    fraction these describe the items that end, and `cure` is the share of the others.

    Args:
        fitted: A fit, or a family's model.
        language: "scipy", "pymc", "stan" or "r".

    >>> from baserate.priors import parse_spec
    >>> to_code(parse_spec("weibull(shape=1.5, scale=12)"), "stan").splitlines()[-2]
    '  total ~ weibull(1.5, 12.0);'
    """
    if language not in LANGUAGES:
        raise unknown_name("language", language, LANGUAGES)
    family, parameters = family_and_parameters(fitted)
    comment = "//" if language == "stan" else "#"
    lines = [f"{comment} {family}({', '.join(f'{name}={value:.6g}' for name, value in parameters.items())})"]
    family, cure = family.removesuffix("_cure"), parameters.pop("cure", 0)
    if cure:
        lines += [
            f"{comment} A share `cure` never ends. The distribution below is that of the others.",
            languages.CURE[language].format(cure=_number(cure)),
        ]
    if family == "generalized_gamma" and abs(parameters["q"]) < _LOGNORMAL_Q:
        family, parameters = "lognormal", {name: parameters[name] for name in ("mu", "sigma")}
    return "\n".join([*lines, _body(family, parameters, language)])


def _body(family: str, parameters: dict[str, float], language: str) -> str:
    numbers = {name: _number(value) for name, value in parameters.items()}
    if language == "scipy":
        if family not in IN_SCIPY:
            return languages.SCIPY[family].format(**numbers)
        name, arguments = IN_SCIPY[family](**parameters)
        listed = ", ".join(f"{argument}={_number(value)}" for argument, value in arguments.items())
        return f"from scipy import stats\n\nprior = stats.{name}({listed})"
    if language == "pymc":
        statements = languages.PYMC[family].format(**numbers).replace("\n", "\n    ")
        return f"import pymc as pm\n\nwith pm.Model() as model:\n    {statements}"
    if language == "stan":
        bound = {"gaussian": "", "power_law": f"<lower={numbers.get('x_min')}>"}.get(family, "<lower=0>")
        statements = languages.STAN[family].format(**numbers).replace("\n", "\n  ")
        return f"parameters {{\n  real{bound} total;\n}}\nmodel {{\n  {statements}\n}}"
    density, share, quantile = (formula.format(**numbers) for formula in languages.R[family])
    return (
        f"dprior <- function(x) {density}\npprior <- function(x) {share}\n"
        f"qprior <- function(p) {quantile}\nrprior <- function(n) qprior(runif(n))"
    )


def _number(value: float) -> str:
    """Always with a point or an exponent, since Stan divides whole numbers as integers."""
    return repr(float(f"{value:.12g}"))
