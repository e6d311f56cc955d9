"""A pandas, polars or Arrow table that is already in memory. Its cells keep their types."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.priors.errors import InputError
from baserate.sources.formats.typed_cells import column_of, flattened, typed_table
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table


def table_of_frame(frame: Any, notation: Notation) -> Table:
    """Rows are cited by their position, counted from 0."""
    return typed_table("the table", flattened(_as_arrow(frame)), notation, first=0)


def _as_arrow(frame: Any) -> pa.Table:
    import pandas as pd

    if isinstance(frame, pd.Series | np.ndarray | list):  # One column, or a record for each row.
        frame = pd.DataFrame(frame)
    elif hasattr(frame, "collect"):  # A lazy query of polars.
        frame = frame.collect()
    if isinstance(frame, pd.DataFrame):
        named = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        return pa.table([_column(cells) for _, cells in frame.items()], names=list(map(str, frame.columns)))
    try:
        data = pa.table(frame)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"This {type(frame).__name__} cannot be read as a table ({error}). "
            "Give a pandas, polars or Arrow table, or the path of a file."
        ) from None
    # Arrow cannot yet take rows from the views in which polars keeps its text.
    return data.cast(pa.schema(field.with_type(_without_views(field.type)) for field in data.schema))


def _column(cells: Any) -> pa.Array:
    """Of a pandas column. Arrow's own reading is kept unless it would change what the cells mean."""
    import pandas as pd

    plain = cells.dtype.categories.dtype if isinstance(cells.dtype, pd.CategoricalDtype) else cells.dtype
    if isinstance(plain, pd.PeriodDtype):  # Arrow has only their serial numbers.
        return pa.array(cells.astype(plain).dt.start_time)
    with suppress(pa.ArrowException, OverflowError):
        column = pa.array(cells, from_pandas=True)
        # Among objects, Arrow gives all the type and the zone of the first: 5 beside a timedelta is 5 microseconds.
        may_be_mixed = plain == np.dtype(object) and pa.types.is_temporal(column.type)
        if not may_be_mixed and not isinstance(plain, pd.IntervalDtype):
            return column
    return column_of(cells.astype(object).where(cells.notna(), None).tolist())


def _without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_without_views(field.type)) for field in kind)
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    return pa.large_string() if pa.types.is_string_view(kind) else kind
