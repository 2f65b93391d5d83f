"""How kernels are compiled."""

from numba import njit

# Nothing calls them through C, and that wrapper would take a sixth of the time of compiling.
kernel = njit(nogil=True, cache=True, no_cfunc_wrapper=True)

unchecked_kernel = njit(nogil=True, cache=True, no_cfunc_wrapper=True, error_model="numpy")
"""Divides by zero as NumPy does, which lets its loops run on vectors."""
