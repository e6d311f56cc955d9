"""Each family in other tools' own parameters. A name in braces is one of our parameters."""

CURE = {
    "scipy": "cure = {cure}",
    "pymc": "cure = {cure}",
    "stan": "transformed data {{\n  real cure = {cure};\n}}",
    "r": "cure <- {cure}",
}

# The generalized gamma is Prentice's: log(total) = mu + sigma / q * log(G), with G gamma of shape and rate 1 / q^2.
SCIPY = {
    "generalized_gamma": """\
import numpy as np
from scipy import stats


class GeneralizedGamma(stats.rv_continuous):
    mu, sigma, q = {mu}, {sigma}, {q}
    inner = stats.loggamma(c=q**-2, loc=np.log(q**2))  # Of q (log(total) - mu) / sigma.

    def _pdf(self, x):
        return self.inner.pdf(self.q * (np.log(x) - self.mu) / self.sigma) * abs(self.q) / (self.sigma * x)

    def _cdf(self, x):
        return (self.inner.cdf if self.q > 0 else self.inner.sf)(self.q * (np.log(x) - self.mu) / self.sigma)

    def _ppf(self, p):
        return np.exp(self.mu + self.sigma / self.q * (self.inner.ppf if self.q > 0 else self.inner.isf)(p))


prior = GeneralizedGamma(a=0)()""",
    "lognormal_mixture": """\
import numpy as np
from scipy import stats
from scipy.optimize import elementwise


class LognormalMixture(stats.rv_continuous):
    one, two = stats.lognorm({sigma1}, scale=np.exp({mu1})), stats.lognorm({sigma2}, scale=np.exp({mu2}))
    weight1 = {weight1}

    def _pdf(self, x):
        return self.weight1 * self.one.pdf(x) + (1 - self.weight1) * self.two.pdf(x)

    def _cdf(self, x):
        return self.weight1 * self.one.cdf(x) + (1 - self.weight1) * self.two.cdf(x)

    def _ppf(self, p):
        low, high = np.sort([self.one.ppf(p), self.two.ppf(p)], axis=0)
        return elementwise.find_root(lambda x, p: self._cdf(x) - p, (low / 2, high * 2), args=(p,)).x


prior = LognormalMixture(a=0)()""",
}

PYMC = {
    "gaussian": 'total = pm.Normal("total", mu={mu}, sigma={sigma})',
    "power_law": 'total = pm.Pareto("total", alpha={gamma} - 1, m={x_min})',
    "erlang": 'total = pm.Gamma("total", alpha=2, beta=1 / {beta})',
    "exponential": 'total = pm.Exponential("total", scale={scale})',
    "gamma": 'total = pm.Gamma("total", alpha={shape}, beta=1 / {scale})',
    "weibull": 'total = pm.Weibull("total", alpha={shape}, beta={scale})',
    "lognormal": 'total = pm.LogNormal("total", mu={mu}, sigma={sigma})',
    "loglogistic": 'base = pm.Logistic("total_base", mu=0, s=1 / {shape})\n'
    'total = pm.Deterministic("total", {scale} * pm.math.exp(base))',
    "lomax": 'base = pm.Pareto("total_base", alpha={shape}, m=1)\n'
    'total = pm.Deterministic("total", {scale} * (base - 1))',
    "gompertz": 'base = pm.Exponential("total_base", lam=1)\n'
    'total = pm.Deterministic("total", pm.math.log(1 + base * {shape} / {rate}) / {shape})',
    "generalized_gamma": 'base = pm.Gamma("total_base", alpha=({q}) ** -2, beta=({q}) ** -2)\n'
    'total = pm.Deterministic("total", pm.math.exp({mu} + {sigma} / {q} * pm.math.log(base)))',
    "lognormal_mixture": "humps = pm.LogNormal.dist(mu=[{mu1}, {mu2}], sigma=[{sigma1}, {sigma2}])\n"
    'total = pm.Mixture("total", w=[{weight1}, 1 - {weight1}], comp_dists=humps)',
}

STAN = {
    "gaussian": "total ~ normal({mu}, {sigma});",
    "power_law": "total ~ pareto({x_min}, {gamma} - 1);",
    "erlang": "total ~ gamma(2, 1 / {beta});",
    "exponential": "total ~ exponential(1 / {scale});",
    "gamma": "total ~ gamma({shape}, 1 / {scale});",
    "weibull": "total ~ weibull({shape}, {scale});",
    "lognormal": "total ~ lognormal({mu}, {sigma});",
    "loglogistic": "total ~ loglogistic({scale}, {shape});",
    "lomax": "total ~ pareto_type_2(0, {scale}, {shape});",
    "gompertz": "target += log({rate}) + {shape} * total - {rate} / {shape} * expm1({shape} * total);",
    "generalized_gamma": "real w = {q} * (log(total) - ({mu})) / {sigma};\n"
    "target += (w - expm1(w)) / square({q}) - log(total);  // Up to a constant.",
    "lognormal_mixture": "target += log_mix({weight1}, lognormal_lpdf(total | {mu1}, {sigma1}),\n"
    "                  lognormal_lpdf(total | {mu2}, {sigma2}));",
}


def _in_base_r(name: str, arguments: str) -> tuple[str, str, str]:
    return f"d{name}(x, {arguments})", f"p{name}(x, {arguments})", f"q{name}(p, {arguments})"


_G = "(pmax(x, 0) / exp({mu}))^({q} / {sigma})"
_G_SHAPE = "({q})^-2, ({q})^-2"

R = {
    "gaussian": _in_base_r("norm", "mean = {mu}, sd = {sigma}"),
    "erlang": _in_base_r("gamma", "shape = 2, scale = {beta}"),
    "exponential": _in_base_r("exp", "rate = 1 / {scale}"),
    "gamma": _in_base_r("gamma", "shape = {shape}, scale = {scale}"),
    "weibull": _in_base_r("weibull", "shape = {shape}, scale = {scale}"),
    "lognormal": _in_base_r("lnorm", "meanlog = {mu}, sdlog = {sigma}"),
    "power_law": (
        "ifelse(x < {x_min}, 0, ({gamma} - 1) / {x_min} * (x / {x_min})^-{gamma})",
        "1 - pmax(x / {x_min}, 1)^(1 - {gamma})",
        "{x_min} * (1 - p)^(1 / (1 - {gamma}))",
    ),
    "loglogistic": (
        "ifelse(x > 0, dlogis(log(pmax(x, 0)), log({scale}), 1 / {shape}) / x, 0)",
        "plogis(log(pmax(x, 0)), log({scale}), 1 / {shape})",
        "exp(qlogis(p, log({scale}), 1 / {shape}))",
    ),
    "lomax": (
        "ifelse(x < 0, 0, {shape} / {scale} * (1 + x / {scale})^(-{shape} - 1))",
        "1 - (1 + pmax(x, 0) / {scale})^-{shape}",
        "{scale} * ((1 - p)^(-1 / {shape}) - 1)",
    ),
    "gompertz": (
        "ifelse(x < 0, 0, {rate} * exp({shape} * x - {rate} / {shape} * expm1({shape} * x)))",
        "-expm1(-{rate} / {shape} * expm1({shape} * pmax(x, 0)))",
        "log1p(-{shape} / {rate} * log1p(-p)) / {shape}",
    ),
    "generalized_gamma": (
        f"ifelse(x > 0, dgamma({_G}, {_G_SHAPE}) *\n  {_G} * abs({{q}}) / ({{sigma}} * x), 0)",
        f"pgamma({_G}, {_G_SHAPE}, lower.tail = {{q}} > 0)",
        f"exp({{mu}}) * qgamma(p, {_G_SHAPE}, lower.tail = {{q}} > 0)^({{sigma}} / {{q}})",
    ),
    "lognormal_mixture": (
        "{weight1} * dlnorm(x, {mu1}, {sigma1}) + (1 - {weight1}) * dlnorm(x, {mu2}, {sigma2})",
        "{weight1} * plnorm(x, {mu1}, {sigma1}) + (1 - {weight1}) * plnorm(x, {mu2}, {sigma2})",
        "sapply(p, function(p) exp(uniroot(function(u) pprior(exp(u)) - p, c(-700, 700), tol = 1e-12)$root))",
    ),
}
"""The density, the distribution function and the quantile function, with no package."""
