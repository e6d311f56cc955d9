"""A feature model as the one row of the table `feature_model`, and back.

The columns are the fields of the model's classes, nested as they are. Renaming a field changes the store's format.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa

from baserate.priors.models.features.model import FeatureModel

FEATURE_TABLE = "feature_model"
_PLAIN = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}


def feature_table(name: str, model: FeatureModel) -> pa.Table:
    table = pa.Table.from_struct_array(pa.array([_as_plain(model)], _arrow_type(FeatureModel)))
    return table.add_column(0, "name", pa.array([name]))


def features_from_table(table: pa.Table) -> FeatureModel:
    return _rebuilt(FeatureModel, {column: table[column][0] for column in table.column_names})


@cache
def _hints(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


def _number_type(array: Any) -> Any:
    return get_args(get_args(array)[1])[0]


def _arrow_type(kind: Any) -> pa.DataType:
    if isinstance(kind, type) and is_dataclass(kind):
        return pa.struct({name: _arrow_type(hint) for name, hint in _hints(kind).items()})
    if kind in _PLAIN:
        return _PLAIN[kind]
    if get_origin(kind) is np.ndarray:
        return pa.list_(pa.from_numpy_dtype(_number_type(kind)))
    inner = _arrow_type(get_args(kind)[0])
    return inner if get_origin(kind) is UnionType else pa.list_(inner)


def _as_plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _as_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple):
        return list(map(_as_plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _rebuilt(kind: Any, cell: Any) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _rebuilt(hint, cell[name]) for name, hint in _hints(kind).items()})
    if kind in _PLAIN:
        return cell.as_py()
    if get_origin(kind) is np.ndarray:
        # Not `to_numpy`, which imports pandas.
        return np.from_dlpack(cell.values) if len(cell) else np.zeros(0, _number_type(kind))
    inner = get_args(kind)[0]
    if get_origin(kind) is UnionType:
        return _rebuilt(inner, cell) if cell.is_valid else None
    return tuple(cell.as_py() if inner is str else (_rebuilt(inner, each) for each in cell))
