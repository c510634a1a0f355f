"""Arrays that lie on a GPU, and stay there."""

from __future__ import annotations

import sys
from ctypes import c_int32, c_void_p
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from sparsum._call import Call
from sparsum._errors import InputError
from sparsum._inputs import package_of
from sparsum._options import options_struct

CUDA = 2  # DLPack's number for that kind of device
LIBRARIES = ("torch", "cupy")


def is_on_gpu(data: Any) -> bool:
    return hasattr(data, "__dlpack_device__") and data.__dlpack_device__()[0] == CUDA


def in_known_library(array: Any) -> Any:
    """An array of any library as one of torch or CuPy, with no copy."""
    if package_of(array) & set(LIBRARIES):
        return array
    name = next((name for name in LIBRARIES if name in sys.modules), None) or next(
        filter(find_spec, LIBRARIES), None
    )
    if name is None:
        raise InputError(
            "an array of this library on a GPU is taken through torch or CuPy; install one of them"
        )
    return import_module(name).from_dlpack(array)


def neighbors_on_gpu(vectors: Any, k: int = 10, *, metric: str = "cosine", **running: Any) -> tuple[Any, Any]:
    """The k nearest of each row of a dense array on a GPU, by "cosine" or "euclidean".

    It gives two arrays of rows x k on that GPU, from the same library: the neighbours' row numbers, and their
    similarities or distances. A place without a neighbour has -1 and NaN.
    """
    chosen = options_struct("neighbors", {"k": k, "metric": metric})
    if not is_on_gpu(vectors) or "sparse" in str(getattr(vectors, "layout", "")):
        raise InputError("this takes a dense array on a GPU; for all else there is neighbors()")
    given = in_known_library(vectors)
    if (
        given.ndim != 2
        or not 0 < min(given.shape) <= max(given.shape) < 2**31
        or "complex" in str(given.dtype)
    ):
        raise InputError("the array needs 2 dimensions, and real numbers")
    gpu, shape = int(given.__dlpack_device__()[1]), (len(given), chosen.k)
    if "torch" in package_of(given):
        torch = sys.modules["torch"]
        arrays = [given.detach().float().contiguous()]
        arrays += [given.new_empty(shape, dtype=kind) for kind in (torch.int32, torch.float32)]
        torch.cuda.synchronize(gpu)
        addresses = [c_void_p(array.data_ptr()) for array in arrays]
    else:
        cupy = sys.modules["cupy"]
        with given.device:
            arrays = [cupy.ascontiguousarray(given, np.float32)]
            arrays += [cupy.empty(shape, kind) for kind in (np.int32, np.float32)]
            given.device.synchronize()
        addresses = [c_void_p(array.data.ptr) for array in arrays]
    numbers = map(c_int32, (*given.shape, chosen.metric, chosen.k))
    with Call(f"cuda:{gpu}", **running) as call:
        call.run("neighbors_on_gpu", call.context, addresses[0], *numbers, *addresses[1:])
    if given is not vectors and hasattr(vectors, "__array_namespace__"):
        arrays[1:] = map(vectors.__array_namespace__().from_dlpack, arrays[1:])
    return arrays[1], arrays[2]
