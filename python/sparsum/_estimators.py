"""Estimators in scikit-learn's manner. A parameter of None is the command's default."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from ctypes import byref, c_void_p, cast
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from sparsum._base import BaseEstimator, NotFittedError, RegressorMixin, TransformerMixin
from sparsum._call import InputError
from sparsum._entries import entries_of, refuse_unclear_array
from sparsum._frames import field_names, from_wide, holds_records, is_frame
from sparsum._ids import Array, objects, texts_of
from sparsum._methods import evaluate
from sparsum._models import Model
from sparsum._native import CandidateCallback
from sparsum._options import document, keywords_of, options_struct
from sparsum._reading import fields_in
from sparsum._results import Result
from sparsum._tables import Table, opened, pairs_of

if TYPE_CHECKING:
    from typing_extensions import Self

Class = TypeVar("Class", bound=type)
RUNNING = {"device": "auto", "threads": None, "memory_limit": None, "progress": False}

# scikit-learn's words for NMF's choices.
SYNONYMS: dict[str, dict[str, Any]] = {
    "solver": {"cd": "hals", "mu": None},
    "init": dict.fromkeys(("nndsvd", "nndsvda", "nndsvdar"), "svd"),
    "beta_loss": {"kullback-leibler": "kl"},
}


def parameters(table: str, **defaults: Any) -> Callable[[Class], Class]:
    """Gives an estimator the keywords of a table of options and these, of which the first needs no name."""
    weighting = {} if table == "fit" else {"weighting": None}
    keywords = keywords_of(table, **defaults, **weighting, repeats=None, **RUNNING)
    first = keywords.pop(next(iter(defaults))).replace(kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    shown = inspect.Signature([inspect.Parameter("self", first.kind), first, *keywords.values()])

    def __init__(self: Any, *values: Any, **named: Any) -> None:
        try:
            given = shown.bind(self, *values, **named)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}.__init__() {error}") from None
        given.apply_defaults()
        self.__dict__.update(list(given.arguments.items())[1:])

    def equip(estimator: Class) -> Class:
        __init__.__signature__ = shown  # type: ignore[attr-defined]
        __init__.__qualname__ = f"{estimator.__name__}.__init__"
        estimator.__init__ = __init__  # type: ignore[misc]
        document(estimator, table, [first.name, *keywords])
        return estimator

    return equip


class Estimator(BaseEstimator):
    """After `fit`, `model_` is the sparsum.Model, and `usage_` says where it ran and for how long."""

    model_: Model

    if TYPE_CHECKING:  # `parameters` makes these, where a type checker cannot see it

        def __init__(self, *values: Any, **named: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...

    def _running(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in RUNNING}

    def _fit(self, name: str, data: Any, chosen: Any, seed: int | None, **reading: Any) -> None:
        options: Any = self._running() | {
            "seed": seed,
            "weighting": vars(self).get("weighting"),
            "repeats": self.repeats,
        }
        options |= {option: value for option, value in reading.items() if value is not None}
        with opened(data, options, single_use=True, starts_gpu=True) as (call, table):
            handle = call.make("model", name, table._handle, byref(chosen))
            self.model_, self.usage_ = Model(handle, [ids.given for ids in table._ids]), call.usage
        self.model_._source = table._source

    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self.model_

    def save(self, path: str | os.PathLike[str]) -> None:
        """For `sparsum.load`, and for the command."""
        self._model().save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@parameters("nmf", n_components="auto", init=None, random_state=None, seed=None)
class NMF(TransformerMixin, Estimator):
    """X = W H with W, H >= 0, in place of sklearn.decomposition.NMF.

    A data frame is a matrix here; for one of records, pass `sparsum.read(frame)`. Each row of
    `components_` adds up to 1, the largest component comes first, and all are float32. With squared error,
    `solver` is "hals" ("cd") or "pgd"; `beta_loss="kullback-leibler"` has multiplicative updates ("mu").
    `l1` and `l2` are not scaled by the size of X.
    """

    def _chosen(self, columns: int) -> Any:
        given: Any = vars(self) | ({"n_components": columns} if self.n_components in (None, "auto") else {})
        given |= {name: words.get(given[name], given[name]) for name, words in SYNONYMS.items()}
        return options_struct("nmf", given)

    def _seed(self) -> int | None:
        state = self.random_state if self.seed is None else self.seed
        return int(state.randint(2**31)) if isinstance(state, np.random.RandomState) else state

    @staticmethod
    def _matrix(X: Any) -> tuple[Any, tuple[int, int] | None]:
        """The data, and its shape unless its columns go by id."""
        if isinstance(X, Table | str | os.PathLike):
            return X, None
        if is_frame(X) and holds_records(X):
            raise InputError(
                "this frame seems to have a record in each row; pass sparsum.read(frame), with "
                'format="dense" if it is a matrix'
            )
        entries = from_wide(X) if is_frame(X) else entries_of(X, "dense")
        for count, what in zip(entries.shape, ("sample", "feature"), strict=True):
            if count == 0:
                raise InputError(
                    f"X has 0 {what}(s) (shape={entries.shape}) while a minimum of 1 is required."
                )
        return entries, entries.shape

    def fit(self, X: Any, y: Any = None) -> Self:
        data, shape = self._matrix(X)
        if (shape is None or shape[1] > 1024) and self.n_components in (None, "auto"):
            raise InputError("give n_components, from 1 to 1,024")
        try:
            self._fit("nmf", data, self._chosen(shape[1] if shape else 0), self._seed())
        except InputError as error:
            if "is negative" not in str(error):
                raise
            raise InputError(f"Negative values in data passed to NMF: {error}", error.line) from None
        told = self.model_.properties
        self.components_ = np.ascontiguousarray(self.model_.factors("columns").T)
        self.n_components_, self.n_features_in_ = self.components_.shape
        self.n_iter_ = int(told["iterations"])
        self.reconstruction_err_ = (2 * float(told["kl"])) ** 0.5 if "kl" in told else float(told["error"])
        self.__dict__.pop("feature_names_in_", None)
        if is_frame(X) and all(isinstance(name, str) for name in field_names(X)):
            self.feature_names_in_ = objects(field_names(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).model_.factors("rows")

    def transform(self, X: Any) -> Array:
        model = self._model()
        data, shape = self._matrix(X)
        if shape and shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {shape[1]} features, but NMF is expecting {self.n_features_in_} features as input."
            )
        if shape:
            data.labels[0] = None  # the result has no ids
        if shape and is_frame(X) and hasattr(self, "feature_names_in_"):
            if set(field_names(X)) != set(self.feature_names_in_):
                raise InputError("The feature names should match those that were passed during fit.")
        elif shape and not (is_frame(X) and set(texts_of(data.labels[1])) == model._ids[1].numbers.keys()):
            data.labels[1] = objects(model._ids[1].texts)  # by position
        return model.transform(data, repeats=self.repeats, **self._running())

    def inverse_transform(self, X: Any) -> Array:
        self._model()
        return np.asarray(X @ self.components_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._model()
        return objects(f"nmf{at}" for at in range(self.n_components_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class RecordsEstimator(Estimator):
    """`fit(X)` takes what `sparsum.read` does, with its `format` and `columns`. `fit(X, y)` takes pairs of
    a user and an item with their values. Later frames are read with the fit's `transpose`, and with its
    `columns` if those are names that they have."""

    _fields: Sequence[Any] = ()
    _transposed = _values_apart = False

    def _fit_records(
        self, name: str, X: Any, y: Any, seed: int | None, reading: dict[str, Any], **others: Any
    ) -> None:
        chosen = options_struct(name, vars(self), **others)
        fields, data = fields_in(reading.get("columns")), X
        if y is None:
            refuse_unclear_array(X, reading)
        else:
            reading.pop("columns", None)
            data = pairs_of(X, fields)
            data.values = y
        self._fit(name, data, chosen, seed, **reading)
        named = is_frame(X) or isinstance(X, str | os.PathLike)
        kept = named and reading.get("format") in (None, "table")
        kept = kept and all(isinstance(field, str | None) for field in fields)
        self._fields = fields if kept else ()
        self._transposed = kept and bool(reading.get("transpose"))
        self._values_apart = y is not None

    def _reading_for(self, data: Any, pairs_only: bool = False) -> dict[str, Any]:
        """A later frame is read as the fit's data was, if it has those fields."""
        if not is_frame(data) or (self._values_apart and self._fields and not pairs_only):
            return {}
        fields, names = self._fields[: 2 if pairs_only else None], field_names(data)
        if any(name is not None and name not in names for name in fields[:3]):
            return {}
        columns = [name if name in names else None for name in fields]
        return {"columns": columns, "transpose": self._transposed}

    def predict(self, X: Any, items: Any = None, **options: Any) -> Array:
        """For pairs, or for a list of users and one of items. `model_.predict` also says which are
        fallbacks."""
        reading = self._reading_for(X if items is None else None, pairs_only=True)
        return self._model().predict(X, items, **self._running() | reading | options)["prediction"]

    def recommend(self, users: Any = None, n: int = 10, **options: Any) -> Result:
        """See `Model.recommend`."""
        reading = self._reading_for(options.get("history"))
        return self._model().recommend(users, n, **self._running() | reading | options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.target_tags.required = False
        return tags


@parameters("fit", method=None, forget_users=False, seed=None)
class Recommender(RecordsEstimator):
    """`sparsum fit`: the best recommender for the data, with no tuning.

    After `fit`, `candidates_` has each method's score and weight, `chosen_` names the blend, and `verdict_`
    says how it stands beside popularity. `predict` gives the scores that lists are ranked by.
    """

    def fit(self, X: Any, y: Any = None, **reading: Any) -> Self:
        rows: list[dict[str, Any]] = []

        def note(_: object, candidate: Any) -> None:
            own = candidate.contents
            rows.append({name: getattr(own, name) for name, _ in own._fields_})

        callback = CandidateCallback(note)
        self._fit_records("fit", X, y, self.seed, reading, on_candidate=cast(callback, c_void_p))
        columns = {"method": objects(row["method"].decode() for row in rows)}
        for name in list(rows[0])[1:]:
            columns[name] = np.array([row[name] if row[name] >= 0 else np.nan for row in rows])
        self.candidates_ = Result(columns, self.usage_)
        self.chosen_, self.verdict_ = self.model_.properties["chosen"], self.model_.properties["verdict"]
        if self.forget_users:
            self.model_ = self.model_.without_users()
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """The nDCG of its lists, with X as the test."""
        return float(evaluate(self, X, self.n, **self._running())["ndcg"][0])

    def update(self, X: Any, y: Any = None, **options: Any) -> Self:
        """Takes in further events, given as to `fit`, with the settings that it chose. See `Model.update`."""
        model, data = self._model(), X
        if y is not None:
            data = pairs_of(X, self._fields)
            data.values = y
        self.model_ = model.update(data, **self._running() | self._reading_for(data) | options)
        return self


@parameters("factor", rank=None, solver="als", forget_users=False, seed=None)
class MatrixFactorization(RegressorMixin, RecordsEstimator):
    """`sparsum factor`: ALS or CCD++ for ratings, and with `implicit` ALS for clicks."""

    def fit(self, X: Any, y: Any = None, **reading: Any) -> Self:
        self._fit_records("factor", X, y, self.seed, reading)
        if self.forget_users:
            self.model_ = self.model_.without_users()
        return self

    @property
    def user_factors_(self) -> Array:
        """In the order of `model_.row_ids`."""
        return self._model().factors("rows")

    @property
    def item_factors_(self) -> Array:
        """In the order of `model_.column_ids`."""
        return self._model().factors("columns")


@parameters("knn", k=None)
class KNN(RegressorMixin, RecordsEstimator):
    """`sparsum knn`: a recommender from similar items, or with `of="users"` from similar users."""

    def fit(self, X: Any, y: Any = None, **reading: Any) -> Self:
        self._fit_records("knn", X, y, None, reading)
        return self
