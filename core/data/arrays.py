"""Names for the array types used throughout the core."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def freeze(*arrays: NDArray[Any] | None) -> None:
    """Make arrays read-only: tables are cached and shared between browser sessions."""
    for array in arrays:
        if array is not None:
            array.flags.writeable = False
