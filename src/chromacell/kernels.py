"""How kernels are compiled."""

from typing import Any

from numba import njit

# Nothing calls them through C, and that wrapper would take a sixth of the time of compiling.
_OPTIONS: dict[str, Any] = {"nogil": True, "cache": True, "no_cfunc_wrapper": True}

kernel = njit(**_OPTIONS)

unchecked_kernel = njit(**_OPTIONS, error_model="numpy")
"""Divides by zero as NumPy does, which lets its loops run on vectors."""
