"""Tables as compact Parquet files that DuckDB, polars, pandas and R read, and back."""

from io import RawIOBase

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from baserate.priors.arrays import Floats

# One group's rows are read without the others', so the tables of a prior come in row groups of about this size.
_ROW_GROUP_BYTES = 1 << 20
READ_BY_GROUP = ("prior", "observations", "fits", "models")
_ROWS_IN_PAGE = 1 << 20
_QUICK_ABOVE_BYTES = 1 << 22
# Measured values repeat in whole or in part, which Zstandard finds. Computed ones share only their leading bytes.
_COMPUTED = {
    "predictions": ("total", "remaining", "total_low", "total_high"),
    "models": ("knots.list.element", "cumulative_hazard.list.element", "variance.list.element"),
}
# Bits of precision. The rest of a float's 53 is the solver's noise, and would be two thirds of a small version.
_FULL_BITS = 28
_RIVALS_BITS = {"total": _FULL_BITS, "remaining": 17, "total_low": 7, "total_high": 7}


def to_parquet(table: pa.Table, kind: str = "") -> bytes:
    """`kind` is the table's name in a version, which decides how it is packed. `predictions` is rounded."""
    repeating = [column.name for column in table.schema if column.type == pa.string() and column.name != "key"]
    encodings = dict.fromkeys(_COMPUTED.get(kind, ()), "BYTE_STREAM_SPLIT")
    if kind == "predictions":
        table, repeating = _rounded(table), [*repeating, "t", "quantile"]
    if kind == "items":
        encodings |= {c.name: "DELTA_BINARY_PACKED" for c in table.schema if pa.types.is_timestamp(c.type)}
        encodings |= {c.name: "DELTA_BYTE_ARRAY" for c in table.schema if c.name == "key"}
    by_group = kind in READ_BY_GROUP and table.nbytes > _ROW_GROUP_BYTES
    buffer = pa.BufferOutputStream()
    pq.write_table(
        table,
        buffer,
        row_group_size=len(table) * _ROW_GROUP_BYTES // table.nbytes + 1 if by_group else None,
        compression="zstd",
        compression_level=3 if table.nbytes > _QUICK_ABOVE_BYTES else 15,
        max_rows_per_page=_ROWS_IN_PAGE,
        use_dictionary=repeating,
        column_encoding=encodings,
        write_statistics=table.nbytes > _ROW_GROUP_BYTES,
        write_page_checksum=True,
        store_schema=kind in ("", "items"),
    )
    return buffer.getvalue().to_pybytes()


def open_parquet(source: bytes | RawIOBase) -> pq.ParquetFile:
    """Read it with `use_threads=False`: an Arrow thread that frees Python's bytes at exit aborts the process."""
    opened = pa.BufferReader(source) if isinstance(source, bytes) else source
    return pq.ParquetFile(opened, pre_buffer=False, page_checksum_verification=True)


def from_parquet(content: bytes) -> pa.Table:
    return open_parquet(content).read(use_threads=False)


def from_sound_parquet(content: bytes | None) -> pa.Table | None:
    """None for a file that is missing, is not Parquet or fails the checksums of its pages."""
    try:
        return None if content is None else from_parquet(content)
    except (pa.ArrowException, OSError, ValueError):
        return None


def _rounded(predictions: pa.Table) -> pa.Table:
    """Upwards but for `total_low`, so that a total stays at least t, and within its error bar."""
    import pyarrow.compute as pc

    is_best = pc.equal(predictions["model"], "best").to_numpy()
    for name, bits in _RIVALS_BITS.items():
        sign = -1 if name == "total_low" else 1
        values = sign * _rounded_up(sign * predictions[name].to_numpy(), np.where(is_best, _FULL_BITS, bits))
        predictions = predictions.set_column(
            predictions.schema.get_field_index(name), name, pa.array(values, from_pandas=True)
        )
    return predictions


def _rounded_up(values: Floats, bits: np.ndarray) -> Floats:
    fraction, exponent = np.frexp(values)
    with np.errstate(over="ignore"):
        return np.ldexp(np.ceil(np.ldexp(fraction, bits)), exponent - bits)
