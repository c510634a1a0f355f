"""scikit-learn's X and y for a recommender: a sample is a user and an item, and its target their value."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from sparsum._base import DataConversionWarning
from sparsum._entries import fields_of
from sparsum._errors import InputError
from sparsum._inputs import ROLES, Entries, from_columns, package_of


def is_array(X: Any) -> bool:
    """Or a list. Frames and tensors are read in their own ways."""
    others = package_of(X) & {"pandas", "polars", "pyarrow", "torch", "cupy"}
    return isinstance(X, list | tuple) or (hasattr(X, "__array__") and not others)


def features_of(X: Any) -> Sequence[Any]:
    X = X if isinstance(X, list | tuple) else np.asarray(X)
    if isinstance(X, np.ndarray) and X.ndim == 2:
        if not X.shape[1]:
            raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 2 is required.")
        return list(X.T)
    if isinstance(X, np.ndarray) and X.dtype.kind not in "OV":
        raise InputError(
            f"X needs a user and an item in each row, not the shape {X.shape}. Reshape your data"
        )
    return fields_of(X)


def pairs_among(features: Sequence[Any]) -> Entries:
    """The first two are the ids."""
    for ids in features[:2]:
        kind = ids.dtype.kind if isinstance(ids, np.ndarray) else None
        if kind == "c":
            raise InputError("Complex data not supported")
        if kind == "f" and not np.isfinite(ids).all():
            raise InputError("some ids in X are missing, as NaN or inf; drop those rows, or fill them in")
        if kind == "O" and not all(issubclass(own, Hashable) for own in set(map(type, ids))):
            raise TypeError("each id in the argument must be a string, a number or another single value")
    if len(features) < 2:
        raise InputError(f"X has {len(features)} feature(s), and needs a user and an item in each row")
    if len(features) > len(ROLES):
        message = (
            f"X has {len(features):,} features, and only the first two are read, as the user and the item"
        )
        warnings.warn(message, stacklevel=4)
    return from_columns(*features[:2])


def with_targets(pairs: Entries, X: Any, y: Any) -> Entries:
    pairs.values = np.asarray(y)
    if pairs.values.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected; its one column is taken"
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        pairs.values = pairs.values[:, 0]
    if pairs.values.shape != (len(pairs.columns),):
        advice = "; a sparse matrix holds its own values, so give no y" * ("scipy" in package_of(X))
        raise InputError(
            f"X has {len(pairs.columns):,} pairs, and y has the shape {pairs.values.shape}{advice}"
        )
    return pairs
