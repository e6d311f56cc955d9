"""Is the log-likelihood ever below that of SciPy, lifelines or SurPyval? Usage: fit_accuracy.py [PROBLEMS [FIRST_SEED]]

Every tool's parameters are scored by the same formula, so none is trusted for its own log-likelihood.
"""

import sys
import warnings
from collections import Counter

import numpy as np
from fit_peers import PEERS, Rows, Unsupported
from fit_problems import Problem, problem, score, supremum_at_limits
from measure import print_header, print_row, verdict

from baserate.priors.models.fits import fit

TOLERANCE = 1e-3


def peer_scores(case: Problem) -> dict[str, float]:
    data = case.data
    upper = data.lower if (data.lower == data.upper).all() else data.upper
    rows = Rows(data.lower, upper, data.entry if data.entry.any() else None)
    scores = {}
    for name, peer in PEERS.items():
        try:
            scores[name] = score(case.family, data, peer(case.family, rows))
        except Unsupported:
            continue
        except Exception:  # A peer that gives up is a result, whatever it raises.
            scores[name] = -np.inf
    return scores


def main(problems: int = 500, first_seed: int = 0) -> None:
    tried, short, refusals, missed, worst = Counter(), Counter(), Counter(), [], 0.0
    for seed in range(first_seed, first_seed + problems):
        case = problem(seed)
        ours, scores = fit(case.data, case.family), peer_scores(case)
        best_peer = max(scores.values(), default=-np.inf)
        mine = -np.inf if ours.failure else score(case.family, case.data, ours.parameters.values())
        # No maximum exists if a limit of the family, outside it, does as well as any tool's parameters.
        if (ours.failure or best_peer > mine + TOLERANCE) and best_peer <= supremum_at_limits(case) + TOLERANCE:
            refusals[ours.failure or "a local peak is reported; a limit of the family lies higher"] += 1
            continue
        for name, value in {"baserate": mine, **scores}.items():
            tried[name] += 1
            short[name] += value < max(mine, best_peer) - TOLERANCE
        worst = max(worst, best_peer - mine)
        if best_peer > mine + TOLERANCE:
            missed.append(f"seed {seed}, {case.family}, {case.kind}: {mine:.4f} < {best_peer:.4f} {ours.failure}")
    print_header("Tool", "Problems with a maximum that it takes", f"Failed, or more than {TOLERANCE} below the best")
    for name, count in tried.items():
        print_row(name, count, short[name])
    print_header("Problems without a maximum: baserate's answer", "Count")
    for reason, count in refusals.most_common():
        print_row(reason, count)
    print_header("Problems", "Largest shortfall against the best peer", "Target", "")
    print_row(problems, float(worst), TOLERANCE, verdict(not missed))
    print("\n".join(missed))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*map(int, sys.argv[1:]))
