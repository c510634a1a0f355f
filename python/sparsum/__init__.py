"""The structure in a sparse table, on an NVIDIA GPU and on the CPU.

Each function takes a path, a matrix, a data frame, a graph or a `Table`; `read` says how each is taken.
All take `device`, `threads`, `seed`, `memory_limit` and `progress`.
"""

from typing import TYPE_CHECKING, Any

from sparsum import _groups, _methods
from sparsum._errors import DeviceError, FileError, InputError
from sparsum._explore import Page, explore
from sparsum._groups import *  # noqa: F403
from sparsum._methods import *  # noqa: F403
from sparsum._models import Model, UnknownIdWarning, load
from sparsum._native import library
from sparsum._on_gpu import embed_on_gpu, neighbors_on_gpu, nmf_on_gpu
from sparsum._results import Result
from sparsum._tables import Table, read

if TYPE_CHECKING:
    from sparsum._estimators import KNN, NMF, MatrixFactorization, Recommender

__version__: str = library.sparsum_version().decode()
__all__ = [
    "KNN",
    "NMF",
    "DeviceError",
    "FileError",
    "InputError",
    "MatrixFactorization",
    "Model",
    "Page",
    "Recommender",
    "Result",
    "Table",
    "UnknownIdWarning",
    "embed_on_gpu",
    "explore",
    "load",
    "neighbors_on_gpu",
    "nmf_on_gpu",
    "read",
]
__all__ += _groups.__all__ + _methods.__all__


def __getattr__(name: str) -> Any:
    """The estimators come on first use, as scikit-learn takes a second to import."""
    if name not in __all__:
        raise AttributeError(f"module 'sparsum' has no attribute {name!r}")
    from sparsum import _estimators

    return getattr(_estimators, name)


def __dir__() -> list[str]:
    return __all__
