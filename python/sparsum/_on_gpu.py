"""Arrays that lie on a GPU, and stay there."""

from __future__ import annotations

import sys
from ctypes import byref, c_int32, c_void_p
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np

from sparsum._call import Call
from sparsum._errors import InputError
from sparsum._inputs import Entries, from_cupy, from_torch, package_of
from sparsum._native import CONSTANTS, TABLES, struct
from sparsum._options import nmf_struct, options_struct, takes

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


def address_of(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def empty_beside(array: Any, shape: tuple[int, int], kind: str = "float32") -> Any:
    """On the same GPU and of the same library, once all earlier work there is done."""
    if "torch" in package_of(array):
        torch = sys.modules["torch"]
        made = torch.empty(shape, dtype=getattr(torch, kind), device=array.device)
        torch.cuda.synchronize(array.device)
        return made
    with array.device as device:
        made = sys.modules["cupy"].empty(shape, kind)
        device.synchronize()
    return made


def call_on(gpu: int | None, running: dict[str, Any]) -> Call:
    if "device" in running:
        raise InputError("this runs on the GPU that has the data; drop device")
    return Call(f"cuda:{gpu}", **running)


def like_input(data: Any, given: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """In the caller's library, where the data was `given` in another."""
    if given is data or not hasattr(data, "__array_namespace__"):
        return first, second
    convert = data.__array_namespace__().from_dlpack
    return convert(first), convert(second)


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
        floats = given.detach().float().contiguous()
    else:
        with given.device:
            floats = sys.modules["cupy"].ascontiguousarray(given, np.float32)
    results = [empty_beside(floats, shape, kind) for kind in ("int32", "float32")]
    addresses = [c_void_p(address_of(array)) for array in (floats, *results)]
    numbers = map(c_int32, (*given.shape, chosen.metric, chosen.k))
    with call_on(gpu, running) as call:
        call.run("neighbors_on_gpu", call.context, addresses[0], *numbers, *addresses[1:])
    return like_input(vectors, given, *results)


def borrow(data: Any) -> tuple[Any, Entries]:
    """The matrix in a known library, and its sorted rows."""
    if "cupyx" in package_of(data):
        matrix = data.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return data, from_cupy(matrix)
    if not (getattr(data, "is_cuda", False) or is_on_gpu(data)):
        raise InputError("this takes a matrix on a GPU; for all else there are NMF and embed()")
    given = in_known_library(data)
    return given, (from_torch if "torch" in package_of(given) else from_cupy)(given)


def factorize(method: str, entries: Entries, chosen: Any, options: dict[str, Any]) -> list[Any]:
    """`rank` numbers for each row, and for each column."""
    offsets = np.ascontiguousarray(entries.offsets, np.int64)
    factors = [empty_beside(entries.values, (count, chosen.rank)) for count in entries.shape]
    if not len(entries.values):
        raise InputError("the matrix has no entries")
    given = struct(
        "entries",
        rows=entries.shape[0],
        columns=entries.shape[1],
        count=len(entries.values),
        on_gpu=True,
        row_offsets=offsets.ctypes.data,
        column_numbers=address_of(entries.columns),
        values=address_of(entries.values),
    )
    running = {name: value for name, value in options.items() if name not in TABLES[method]}
    with call_on(entries.gpu, running) as call:
        addresses = (c_void_p(address_of(array)) for array in factors)
        call.run(f"{method}_on_gpu", call.context, byref(given), byref(chosen), *addresses)
    return factors


@takes("nmf")
def nmf_on_gpu(data: Any, n_components: int | None = None, **options: Any) -> tuple[Any, Any]:
    """W and H of a dense or sparse matrix on a GPU, as two dense arrays there, from the same library."""
    if not isinstance(n_components, Integral) or not 0 < n_components <= int(CONSTANTS["SPARSUM_MAX_RANK"]):
        raise InputError("n_components must be a whole number from 1 to 1,024")
    chosen = nmf_struct(options | {"n_components": n_components})
    given, entries = borrow(data)
    rows, columns = like_input(data, given, *factorize("nmf", entries, chosen, options))
    return rows, columns.T


@takes("embed")
def embed_on_gpu(data: Any, rank: int | None = None, **options: Any) -> tuple[Any, Any]:
    """The scores U S of the rows of a dense or sparse matrix on a GPU, and the loadings V of its columns,
    as two dense arrays there, from the same library."""
    chosen = options_struct("embed", options | {"rank": rank})
    given, entries = borrow(data)
    chosen.rank = min(chosen.rank, *entries.shape)
    return like_input(data, given, *factorize("embed", entries, chosen, options))
