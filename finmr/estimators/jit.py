"""The numba decorators that every kernel uses.

Numba invalidates a kernel's cache only when the file that defines the kernel changes. After you
edit an inner function, touch the files of the `compile_kernel` functions that call it.
"""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.extending import register_jitable

_INNER_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached where possible."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:
        # No cache directory is writable, as in a read-only container. Compile in each process.
        return njit(**options)(function)


# For functions that only kernels call. They compile faster without wrappers for Python.
compile_inner = njit(**_INNER_OPTIONS)
# Also allows fused multiply-add, so a result may differ in the last bit between processors.
compile_inner_with_fma = njit(fastmath={"contract"}, **_INNER_OPTIONS)
# For inner functions that allocate no array. They skip reference counting.
compile_inner_without_allocation = register_jitable(_nrt=False)
# For inner functions that Python can also call, uncompiled.
compile_inner_or_interpret = register_jitable
