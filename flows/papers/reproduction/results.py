"""What a step of the reproduction gives, and how it reaches the output folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from baserate.flows.files import write_table
from baserate.flows.papers.reproduction.claims import Claim
from baserate.flows.report.drawing import Figure, save_figure


@dataclass(frozen=True)
class Results:
    """Tables and figures by file name, without the ending."""

    tables: Mapping[str, pd.DataFrame]
    figures: Mapping[str, Figure] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        for name, table in self.tables.items():
            write_table(pa.Table.from_pandas(table, preserve_index=False), folder / f"{name}.parquet")
        for name, figure in self.figures.items():
            save_figure(figure, folder / f"{name}.png")
