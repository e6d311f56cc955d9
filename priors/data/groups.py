"""Which group each row belongs to."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Ints
from baserate.priors.errors import InputError


@dataclass(frozen=True, eq=False)
class Groups:
    """Row i belongs to `names[codes[i]]`. The names are sorted, and each has at least one row."""

    codes: Ints
    names: tuple[Any, ...]

    @classmethod
    def from_labels(cls, labels: ArrayLike | Groups, rows: int) -> Groups:
        """One label, text or number, for each of `rows` rows."""
        if isinstance(labels, Groups):
            return labels
        given = np.asarray(labels)
        if given.shape != (rows,):
            raise InputError(f"Give one group label per row: there are {given.size:,} for {rows:,} rows.")
        if given.dtype.kind not in "OU":
            numbers, codes = np.unique(given, return_inverse=True)
            return cls(codes, tuple(numbers.tolist()))
        # Hashing text is many times quicker than sorting it.
        texts = given.tolist()
        try:
            code_of = {name: code for code, name in enumerate(sorted(set(texts)))}
        except TypeError:
            raise InputError("The group labels mix text with numbers or missing values. Make them all text.") from None
        return cls(np.fromiter(map(code_of.__getitem__, texts), np.intp, rows), tuple(code_of))

    def take(self, rows: Ints) -> Groups:
        """The groups of the chosen rows, without those that have no row left."""
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.names)) > 0
        return Groups((np.cumsum(is_used) - 1)[codes], tuple(compress(self.names, is_used)))

    def order(self) -> Ints | slice:
        """What puts the rows in the order of their groups."""
        if (self.codes[1:] >= self.codes[:-1]).all():
            return slice(None)
        # NumPy sorts 16-bit integers in linear time.
        return self.codes.astype(np.min_scalar_type(len(self.names))).argsort(kind="stable")

    def rows(self) -> list[Ints]:
        """The row numbers of each group, in the order of `names`."""
        order = np.arange(len(self.codes))[self.order()]
        return np.split(order, np.cumsum(np.bincount(self.codes, minlength=len(self.names)))[:-1])
