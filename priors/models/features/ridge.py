"""Penalised regression on terms, with each penalty set by the evidence (MacKay 1992), so that nothing is searched."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from baserate.priors.arrays import Floats, Ints
from baserate.priors.models.features.terms import NUMBER, Coded, Term, first_places

_MOST_DENSE_LEVELS = 160
"""The commonest levels are solved for together with the numbers. The others are reached by conjugate gradients."""
_USUAL_SIZE = 0.1
"""How large an effect is taken to be, in units of the noise, until the rows say otherwise."""
_USUAL_WEIGHT = 0.7
_USUAL_BEND = 0.5
_USUAL_VALUE = 0.2
_STEPS = 8
_ROWS_AT_ONCE = 20_000
"""A sparse product jumps about in its rows, and is several times slower once they outgrow the cache."""


@dataclass(frozen=True, eq=False)
class Estimate:
    coefficients: Floats
    variances: Floats
    """The prior variance of the coefficients under each penalty."""
    freedom: float = 0.0
    """How many coefficients the rows determine."""


class Ridge:
    """Tables of effects are `basis @ coefficients`. A number has a line and a random walk; a label, free levels."""

    def __init__(self, terms: Sequence[Term], coded: Coded, noise: float) -> None:
        self._terms, self._firsts = terms, first_places(terms)
        rows, slots = coded.places.shape
        self.design = sparse.csr_array(
            (coded.shares.ravel(), coded.places.ravel(), np.arange(rows + 1) * slots),
            (rows, self._firsts[-1]),
            copy=True,
        )
        self.design.eliminate_zeros()
        runs = (slice(first, first + _ROWS_AT_ONCE) for first in range(0, rows, _ROWS_AT_ONCE))
        self._runs = [(run, self.design[run], self.design[run].T.tocsr()) for run in runs]
        counts = self.design.sum(axis=0)
        blocks, penalties, usual, support = [sparse.eye_array(1)], [np.zeros(1, np.intp)], [1e4], [np.full(1, np.inf)]
        for term, count in zip(terms, np.split(counts, self._firsts)[1:], strict=False):
            block, kinds, sizes = _basis(term, count)
            blocks.append(block)
            penalties.append(kinds + len(usual))
            usual += [_USUAL_SIZE * size for size in sizes]
            support.append(np.append(np.full(len(kinds) - len(count), np.inf), count))
        self._blocks, self._basis = blocks[1:], sparse.block_diag(blocks, format="csr")
        self._penalty: Ints = np.concatenate(penalties)
        self._usual = (np.array(usual) * noise) ** 2
        used = np.concatenate(support)
        dense = np.isinf(used).sum() + min(_MOST_DENSE_LEVELS, np.count_nonzero(np.isfinite(used) & (used > 0)))
        self._dense = np.sort(np.argsort(-used, kind="stable")[:dense])
        self._is_whole = dense == np.count_nonzero(used)

    def start(self, intercept: float) -> Estimate:
        return Estimate(np.append(intercept, np.zeros(len(self._penalty) - 1)), self._usual * 4)

    def table(self, estimate: Estimate) -> Floats:
        return self._basis @ estimate.coefficients

    def fitted(self, estimate: Estimate) -> Floats:
        return self.design @ self.table(estimate)

    def gram(self, curvature: Floats) -> sparse.csr_array:
        """The curvature in the coefficients, from that of each row's log-likelihood."""
        products = sum(
            sparse.csr_array((flat.data * curvature[run][flat.indices], flat.indices, flat.indptr), flat.shape) @ rows
            for run, rows, flat in self._runs
        )
        return self._basis.T.tocsr() @ products @ self._basis

    def step(self, estimate: Estimate, slope: Floats, gram: sparse.csr_array, updates: int) -> Estimate:
        """A Newton step from the slope of each row's log-likelihood, with `updates` of the penalties."""
        target = gram @ estimate.coefficients + self._basis.T @ (self.design.T @ slope)
        dense, variances = gram[self._dense][:, self._dense].toarray(), estimate.variances
        for update in range(updates + 1):
            precision = 1 / variances[self._penalty]
            coefficients, spread = self._solve(gram, dense, precision, target, estimate.coefficients)
            determined = np.maximum(1 - precision * spread, 0)
            if update < updates:
                squares, counts = (np.bincount(self._penalty, x, len(variances)) for x in (coefficients**2, determined))
                variances = (squares + _USUAL_WEIGHT * self._usual) / (counts + _USUAL_WEIGHT)
                variances[0] = self._usual[0]
        return Estimate(coefficients, variances, float(determined.sum()))

    def _solve(
        self, gram: sparse.csr_array, dense: Floats, precision: Floats, target: Floats, start: Floats
    ) -> tuple[Floats, Floats]:
        """The coefficients and their posterior variances."""
        lower = linalg.cholesky(dense + np.diag(precision[self._dense]), lower=True, check_finite=False)
        root = linalg.lapack.dtrtri(lower, lower=True)[0]
        spread = 1 / (gram.diagonal() + precision)
        spread[self._dense] = np.einsum("ij,ij->j", root, root)

        def roughly(vector: Floats) -> Floats:
            solved = vector * spread
            solved[self._dense] = root.T @ (root @ vector[self._dense])
            return solved

        if self._is_whole:
            return roughly(target), spread
        system = LinearOperator(gram.shape, lambda vector: gram @ vector + precision * vector, dtype=float)
        guide = LinearOperator(gram.shape, roughly, dtype=float)
        scaled = cg(system, target - system @ start, rtol=3e-3, maxiter=50, M=guide)[0]
        return start + scaled, spread

    def errors(self, estimate: Estimate, curvature: Floats) -> Floats:
        """A table of the variance of each effect, given the other terms."""
        information = self.design.T @ curvature
        precisions = np.split(
            1 / estimate.variances[self._penalty], np.cumsum([1, *(b.shape[1] for b in self._blocks)])
        )
        tables = [1 / information[:1]]
        for term, block, seen, precision in zip(
            self._terms, self._blocks, np.split(information, self._firsts)[1:], precisions[1:], strict=False
        ):
            if term.kind == NUMBER:
                basis = block.toarray()
                covariance = np.linalg.inv(basis.T * seen @ basis + np.diag(precision))
                tables.append(np.einsum("ij,ij->i", basis @ covariance, basis))
            else:
                tables.append(1 / (seen + precision))
        return np.concatenate(tables)


def _basis(term: Term, counts: Floats) -> tuple[sparse.sparray, Ints, list[float]]:
    """A term's columns, which of its penalties each is under, and the usual size of an effect under each penalty."""
    if term.kind != NUMBER:
        return sparse.eye_array(term.size), np.zeros(term.size, np.intp), [1.0]
    bends = term.gap
    shares = counts[:bends] / max(counts[:bends].sum(), 1)
    line = term.straightened(term.bends)
    line = line / max(np.abs(line).max(), 1e-300)
    line = line - shares @ line
    line /= np.sqrt(shares @ line**2) + 1e-12
    rank = np.cumsum(shares) - shares / 2 + np.linspace(0, 1, bends)
    nodes = np.unique(line[np.searchsorted(rank, np.linspace(rank[0], rank[-1], _STEPS + 1)).clip(max=bends - 1)])
    steps = np.clip((line[:, None] - nodes[:-1]) / np.diff(nodes), 0, 1) * np.sqrt(np.diff(nodes))
    steps -= shares @ steps
    steps -= np.outer(line, shares * line @ steps)
    smooth = np.pad(np.column_stack([line, steps]), ((0, 2), (0, 0)))
    kinds = np.repeat(np.arange(4), [1, steps.shape[1], bends, 2])
    block = sparse.hstack([sparse.csr_array(smooth), sparse.eye_array(term.size)], format="csr")
    return block, kinds, [1.0, _USUAL_BEND, _USUAL_VALUE, _USUAL_BEND]
