"""scikit-learn's base classes, or without it the little that the estimators need of them."""

import inspect
from typing import Any

from sparsum._errors import InputError

__all__ = ["BaseEstimator", "DataConversionWarning", "NotFittedError", "RegressorMixin", "TransformerMixin"]


class PlainEstimator:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Any:
        for name, value in parameters.items():
            if name not in self.get_params():
                raise InputError(f"{type(self).__name__} has no parameter {name!r}")
            setattr(self, name, value)
        return self


try:
    from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
    from sklearn.exceptions import DataConversionWarning, NotFittedError
except ImportError:
    BaseEstimator = PlainEstimator
    TransformerMixin = RegressorMixin = type("Mixin", (), {})
    DataConversionWarning = UserWarning
    NotFittedError = type("NotFittedError", (ValueError, AttributeError), {})
