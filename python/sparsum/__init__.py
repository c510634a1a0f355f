"""The structure in a sparse table, on an NVIDIA GPU and on the CPU.

Each function takes a path, a matrix, a data frame, a graph or a `Table`; `read` says how each is taken.
All take `device`, `threads`, `seed`, `memory_limit` and `progress`.
"""

from typing import TYPE_CHECKING, Any

from sparsum import _methods
from sparsum._errors import DeviceError as DeviceError
from sparsum._errors import FileError as FileError
from sparsum._errors import InputError as InputError
from sparsum._methods import *  # noqa: F403
from sparsum._models import Model as Model
from sparsum._models import UnknownIdWarning as UnknownIdWarning
from sparsum._models import load as load
from sparsum._native import library
from sparsum._results import Result as Result
from sparsum._tables import Table as Table
from sparsum._tables import read as read

if TYPE_CHECKING:
    from sparsum._estimators import *  # noqa: F403

__version__: str = library.sparsum_version().decode()
_NAMES = ("DeviceError", "FileError", "InputError", "Model", "Result", "Table", "UnknownIdWarning")


def __getattr__(name: str) -> Any:
    """The estimators come on first use, as scikit-learn takes a second to import."""
    if name == "__all__" or name[:1].isupper():
        from sparsum import _estimators

        if name == "__all__":
            return sorted([*_NAMES, "load", "read", *_methods.__all__, *_estimators.__all__])
        if name in _estimators.__all__:
            return getattr(_estimators, name)
    raise AttributeError(f"module 'sparsum' has no attribute {name!r}")


def __dir__() -> Any:
    return __getattr__("__all__")
