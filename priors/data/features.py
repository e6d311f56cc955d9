"""What is known of an item beside its times: numbers, labels and lists of labels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from baserate.priors.arrays import Floats, Ints

NO_LABEL = -1


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label `names[codes[i]]`, or none where its code is NO_LABEL. The names are sorted."""

    codes: Ints
    names: tuple[str, ...]

    def take(self, rows: Ints) -> Labels:
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True, eq=False)
class LabelLists:
    """Row i has the labels whose codes are `codes[offsets[i] : offsets[i + 1]]`. The names are sorted."""

    offsets: Ints
    codes: Ints
    names: tuple[str, ...]

    def take(self, rows: Ints) -> LabelLists:
        lengths = np.diff(self.offsets)[rows]
        offsets = np.append(0, np.cumsum(lengths))
        places = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return LabelLists(offsets, self.codes[places], self.names)


Feature = Floats | Labels | LabelLists
"""A value for each row. A number that is not known is NaN."""
