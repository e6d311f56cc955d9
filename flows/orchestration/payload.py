"""A task's argument or result, as Prefect and Dask should see it."""

import io
from typing import Any

import cloudpickle
import numpy as np


class Payload:
    """Prefect walks through every list and record that a task takes or gives, but not through this.

    It is pickled once, however often Dask passes it on, and unpickled only where it is opened.
    """

    def __init__(self, value: Any, packed: bytes = b"") -> None:
        self._value, self._packed = value, packed

    def open(self) -> Any:
        return cloudpickle.loads(self._packed) if self._packed else self._value

    def __reduce__(self) -> tuple[type["Payload"], tuple[None, bytes]]:
        if not self._packed:
            packed = io.BytesIO()
            _Packer(packed, protocol=4).dump(self._value)
            self._value, self._packed = None, packed.getvalue()
        return Payload, (None, self._packed)


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A column that is a view of one number stays so: NumPy sums a full copy in another order, to other digits."""
        if isinstance(value, np.ndarray) and value.strides == (0,) and len(value):
            return np.broadcast_to, (value[0], value.shape)
        return super().reducer_override(value)
