"""The array types of this package, and the check that stops silent broadcasting."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Labels = NDArray[np.integer]


def require_shape(name: str, array: NDArray, shape: tuple[int, ...]) -> None:
    """Refuse a mismatch: NumPy would pair shapes (n,) and (n, 1) into an (n, n) table.

    >>> require_shape("targets", np.zeros(3), (3, 1))
    Traceback (most recent call last):
    ValueError: targets must have shape (3, 1), not (3,): reshape it.
    """
    if np.shape(array) != shape:
        raise ValueError(f"{name} must have shape {shape}, not {np.shape(array)}: reshape it.")
