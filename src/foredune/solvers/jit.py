"""Compilation and caching of the solvers' Numba kernels."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding as llvm
import numba
import numpy as np
import platformdirs
from numba.core.codegen import get_host_cpu_features

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba widens to float64 at any plain literal, which halves the vector width.
f32: Callable[[Any], float] = np.float32  # type: ignore[assignment]
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
TINY = f32(1e-12)

# Without these options LLVM does not vectorise division, minima or sums. Callers check for NaN.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "nogil": True}
_SOLVERS_DIRECTORY = Path(__file__).parent
_CONFIG: Any = numba.config
_HOST_FEATURES = get_host_cpu_features()
# On Intel processors LLVM uses half of each 512-bit register by default, which costs a quarter of
# the speed. Numba reads this setting at its first compilation in a process.
if _CONFIG.CPU_NAME is None and _CONFIG.CPU_FEATURES is None and "+avx512f" in _HOST_FEATURES:
    _CONFIG.CPU_FEATURES = f"{_HOST_FEATURES},-prefer-256-bit"


def compile_inline(function: Function) -> Function:
    """Compile a function that is inlined in its callers."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def allocate_aligned_record(layout: np.dtype) -> np.ndarray:
    """Return a zeroed array of one record of dtype `layout`, aligned to a 64-byte cache line."""
    memory = np.zeros(layout.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + layout.itemsize].view(layout)


def get_cache_directory(package: Path = _SOLVERS_DIRECTORY) -> Path:
    """Return a cache directory specific to the CPU type and to the solver's source code.

    Numba rewrites its cache index without a lock, so nodes of different types that share a
    directory can load each other's machine code. It also misses edits to kernels in other files.
    """
    digest = hashlib.sha256(_HOST_FEATURES.encode())
    digest.update(f"{llvm.get_host_cpu_name()} {numba.__version__}".encode())
    for source in sorted({*_SOLVERS_DIRECTORY.glob("*.py"), *package.glob("*.py")}):
        digest.update(source.read_bytes())
    cache_root = Path(_CONFIG.CACHE_DIR or platformdirs.user_cache_dir("foredune"))
    return cache_root / digest.hexdigest()[:16]


def compile_cached(function: Function) -> Function:
    """Compile a function that Python calls, and cache its machine code on disk."""
    cache_directory = get_cache_directory(Path(function.__code__.co_filename).parent)
    configured_directory, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(cache_directory)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        _CONFIG.CACHE_DIR = configured_directory
