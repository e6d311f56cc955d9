"""Runs each family's exported code in R, PyMC and Stan, and compares the results with our own quantiles.

    python benchmarks/exports.py --rscript Rscript --pymc PYTHON_WITH_PYMC --cmdstan FOLDER

A tool that is not named is left out. The test suite covers SciPy and SQL.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import print_header, print_row, verdict

from baserate.flows.export import to_code
from baserate.priors import parse_spec

SPECS = (Path(__file__).parents[1] / "tests/flows/export/specs.txt").read_text().splitlines()
MODELS = [parse_spec(spec) for spec in SPECS]
SHARES = np.array([0.05, 0.25, 0.5, 0.6])
OURS = [model.predict(0, SHARES)[0] for model in MODELS]


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def gap(shares: np.ndarray, cure: float = 0.0) -> float:
    """`shares` are the tool's probabilities at our quantiles, among the items that end."""
    return float(np.abs(shares * (1 - cure) - SHARES).max())


def in_r(rscript: str, folder: Path) -> list[float]:
    """The distribution function, the quantile function and the integral of the density must all agree."""
    gaps = []
    for model, ours in zip(MODELS, OURS, strict=True):
        (folder / "check.R").write_text(f"""cure <- 0\n{to_code(model, "r")}
            x <- c({", ".join(map(str, ours))}); p <- pprior(x)
            integrals <- sapply(x, function(to) integrate(dprior, x[1], to, rel.tol = 1e-9)$value)
            cat(format(c(cure, p, p * qprior(p) / x, p[1] + integrals), digits = 15))""")
        cure, *shares = map(float, output_of(rscript, folder / "check.R").split())
        gaps.append(gap(np.reshape(shares, (3, -1)), cure))
    return gaps


def in_pymc(python: str, folder: Path) -> list[float]:
    checks = [
        f"cure = 0\n{to_code(model, 'pymc')}\ndraws = pm.draw(total, 40_000, random_seed=0)\n"
        f"print(cure, *((draws <= x).mean() for x in {ours.tolist()}))"
        for model, ours in zip(MODELS, OURS, strict=True)
    ]
    (folder / "check.py").write_text("\n".join(checks))
    return [gap(row[1:], row[0]) for row in np.loadtxt(output_of(python, folder / "check.py").splitlines())]


def in_stan(cmdstan: str, folder: Path) -> list[float]:
    """Each program must parse by itself. They are sampled as one, since compiling takes minutes."""
    declarations, statements, cures = [], [], []
    for number, model in enumerate(MODELS):
        code = to_code(model, "stan")
        (folder / "one.stan").write_text(code)
        output_of(Path(cmdstan, "bin/stanc"), folder / "one.stan")
        renamed = re.sub(r"\btotal\b", f"total{number}", code)
        declaration, statement = re.findall(r"^(?:parameters|model) (\{.*?^\})", renamed, re.S | re.M)
        declarations.append(declaration[1:-1])
        statements.append(statement)
        cures.append(sum(map(float, re.findall(r"real cure = (.*);", code))))
    program, draws = folder / "all", folder / "draws.csv"
    program.with_suffix(".stan").write_text(f"parameters {{{''.join(declarations)}}} model {{{''.join(statements)}}}")
    output_of("make", "-C", cmdstan, program)
    output_of(
        program, "sample", "num_samples=100000", "adapt", "delta=0.95", "random", "seed=1", "output", f"file={draws}"
    )
    rows = [line for line in draws.read_text().splitlines() if not line.startswith("#")]
    totals = np.loadtxt(rows[1:], delimiter=",")[:, -len(MODELS) :].T
    return [gap((x[:, None] <= ours).mean(axis=0), cure) for x, ours, cure in zip(totals, OURS, cures, strict=True)]


def main() -> None:
    tools = {"rscript": ("R", in_r, 1e-5), "pymc": ("PyMC", in_pymc, 0.01), "cmdstan": ("Stan", in_stan, 0.01)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option in tools:
        parser.add_argument(f"--{option}")
    given = {option: place for option, place in vars(parser.parse_args()).items() if place}
    if not given:
        parser.error("Name at least one tool.")
    print_header("Tool", "Cases", "Largest gap in probability", "In", "Target", "")
    results = []
    for option, place in given.items():
        name, check, target = tools[option]
        with tempfile.TemporaryDirectory() as folder:
            gaps = check(place, Path(folder))
        results.append(np.max(gaps) <= target)
        print_row(name, len(gaps), np.max(gaps), SPECS[np.argmax(gaps)], target, verdict(results[-1]))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
