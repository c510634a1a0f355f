"""Estimators in scikit-learn's manner. A parameter of None is the command's default."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from ctypes import byref, c_void_p, cast
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from sparsum._anndata import from_anndata, is_anndata
from sparsum._base import BaseEstimator, NotFittedError, RegressorMixin, TransformerMixin
from sparsum._entries import entries_of, refuse_unclear_array
from sparsum._errors import InputError
from sparsum._frames import field_names, from_wide, holds_records, is_frame
from sparsum._ids import Array, objects, texts_of
from sparsum._inputs import ROLES, Entries
from sparsum._methods import evaluate
from sparsum._models import Model, held_out
from sparsum._native import CandidateCallback
from sparsum._options import document, keywords_of, nmf_struct, options_struct
from sparsum._reading import fields_in
from sparsum._results import Result
from sparsum._samples import features_of, is_array, pairs_among, with_targets
from sparsum._scanpy import write_factors
from sparsum._streams import as_frame
from sparsum._tables import Table, names_files, opened, pairs_of

if TYPE_CHECKING:
    from typing_extensions import Self

Class = TypeVar("Class", bound=type)
RUNNING = {"device": "auto", "threads": None, "memory_limit": None, "progress": False}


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

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        """A parameter that is younger than the pickle gets its default."""
        __init__(self)
        self.__dict__.update(state)

    def equip(estimator: Class) -> Class:
        __init__.__signature__ = shown  # type: ignore[attr-defined]
        __init__.__qualname__ = f"{estimator.__name__}.__init__"
        estimator.__init__ = __init__  # type: ignore[misc]
        estimator.__setstate__ = __setstate__  # type: ignore[attr-defined]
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
            if name == "nmf":
                table._require_counts()
            handle = call.make("model", name, table._handle, byref(chosen))
            self.model_, self.usage_ = Model(handle, [ids.given for ids in table._ids]), call.usage
        self.model_._sources = table._sources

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


def explained_share(table: Table, w: Array, model: Model) -> float:
    """1 - |X - W H|^2 / |X|^2, from |X - W H|^2 = |X|^2 - 2 <X, W H> + <W'W, H H'>, which is sparse."""
    records, h, w = table.records(), model.factors("columns").astype(float), w.astype(float)
    width = table.shape[1]
    keys = records._numbers["user"].astype(np.int64) * width + records._numbers["item"]
    cells, places = np.unique(keys, return_inverse=True)
    values = np.bincount(places, records.columns.get("value"))  # repeats add up
    known = np.array([model._ids[1].numbers.get(text, -1) for text in table._ids[1].texts], np.int64)
    rows, columns = cells // width, known[cells % width]
    kept = values * (columns >= 0)
    shared = sum(kept @ (own[rows] * other[columns]) for own, other in zip(w.T, h.T, strict=True))
    return float((2 * shared - np.vdot(w.T @ w, h.T @ h)) / (values @ values or 1))


@parameters("nmf", n_components="auto", init=None, layer=None, random_state=None, seed=None)
class NMF(TransformerMixin, Estimator):
    """X = W H with W, H >= 0, in place of sklearn.decomposition.NMF.

    A data frame is a matrix here; for one of records, pass `sparsum.read(frame)`. Each row of
    `components_` adds up to 1, the largest component comes first, and all are float32. With squared error,
    `solver` is "hals" ("cd") or "pgd"; `beta_loss="kullback-leibler"` (or 1) has multiplicative
    updates ("mu"). `l1` and `l2` are not scaled by the size of X.
    """

    def _chosen(self, columns: int) -> Any:
        given: Any = vars(self) | ({"n_components": columns} if self.n_components in (None, "auto") else {})
        return nmf_struct(given)

    def _seed(self) -> int | None:
        state = self.random_state if self.seed is None else self.seed
        return int(state.randint(2**31)) if isinstance(state, np.random.RandomState) else state

    def _matrix(self, X: Any) -> tuple[Any, tuple[int, int] | None]:
        """The data, and its shape unless its columns go by id."""
        if isinstance(X, Table) or names_files(X):
            return X, None
        if is_frame(X) and holds_records(X):
            raise InputError(
                "this frame seems to have a record in each row; pass sparsum.read(frame), with "
                'format="dense" if it is a matrix'
            )
        if is_anndata(X):
            entries = from_anndata(X, self.layer)
        else:
            entries = from_wide(X) if is_frame(X) else entries_of(X, "dense")
        for count, what in zip(entries.shape, ("sample", "feature"), strict=True):
            if count == 0:
                raise InputError(
                    f"X has 0 {what}(s) (shape={entries.shape}) while a minimum of 1 is required."
                )
        return entries, entries.shape

    def fit(self, X: Any, y: Any = None) -> Self:
        data, shape = self._matrix(X := as_frame(X))
        layer = None if is_anndata(X) else self.layer  # for a file
        if (shape is None or shape[1] > 1024) and self.n_components in (None, "auto"):
            raise InputError("give n_components, from 1 to 1,024")
        try:
            self._fit("nmf", data, self._chosen(shape[1] if shape else 0), self._seed(), layer=layer)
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
        if (is_frame(X) or is_anndata(X)) and all(isinstance(name, str) for name in self.model_.column_ids):
            self.feature_names_in_ = objects(self.model_.column_ids)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).model_.factors("rows")

    def _new_rows(self, X: Any) -> tuple[Any, dict[str, Any]]:
        """With the model's ids for its columns, and the options to read it with."""
        model = self._model()
        data, shape = self._matrix(X := as_frame(X))
        if is_anndata(X) and data.scaled:
            raise InputError(data.scaled)
        if is_anndata(X) and model._ids[1].first < 0:
            shape = None  # its genes go by name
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
        layer = self.layer if names_files(X) else None
        return data, {"repeats": self.repeats, "layer": layer}

    def transform(self, X: Any) -> Array:
        data, reading = self._new_rows(X)
        return self.model_.transform(data, **reading, **self._running())

    def score(self, X: Any, y: Any = None) -> float:
        """The share of X's sum of squares that W H explains, where W is `transform(X)`. It rises with
        `n_components`, so choose that with `nmf_rank`."""
        data, reading = self._new_rows(X)
        if self.model_.properties.get("weighting", "none") != "none":
            raise InputError("score compares with X as it is, so it needs a fit without a weighting")
        with opened(data, reading | {"device": "cpu"}) as (_, table), held_out():
            return explained_share(table, self.model_.transform(table, **self._running()), self.model_)

    def write_to(self, adata: Any, key: str = "nmf", *, overwrite: bool = False) -> None:
        """Adds W as obsm["X_nmf"], the components as varm["nmf"], and uns["nmf"] to an AnnData, or under
        another `key`. Cells and genes are matched by id."""
        model = self._model()
        ids, factors = (model.row_ids, model.column_ids), (model.factors("rows"), self.components_.T)
        summary = {"reconstruction_err": self.reconstruction_err_, "n_iter": self.n_iter_}
        write_factors(adata, ids, factors, 0, (key, key), summary, overwrite)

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
    a user and an item, which are an array's first two columns, with their values. Later frames are read
    with the fit's `transpose`, and with its `columns` if those are names that they have."""

    _fields: Sequence[Any] = ()
    _transposed = _values_apart = False

    def _fit_records(
        self, name: str, X: Any, y: Any, seed: int | None, reading: dict[str, Any], **others: Any
    ) -> None:
        chosen = options_struct(name, vars(self), **others)
        X = data = as_frame(X)
        fields = fields_in(reading.get("columns"))
        width = len(field_names(X)) if is_frame(X) else None
        if y is None:
            refuse_unclear_array(X, reading)
        else:
            reading.pop("columns", None)
            features = features_of(X) if is_array(X) and not fields else None
            width = width if features is None else len(features)
            data = with_targets(pairs_of(X, fields) if features is None else pairs_among(features), X, y)
        try:
            self._fit(name, data, chosen, seed, **reading)
        except InputError as error:
            if y is None or "no value is above 0" not in str(error):
                raise
            raise InputError(f"X has {len(data.values):,} sample(s), and y is above 0 for none") from None
        self.__dict__.pop("n_features_in_", None)
        if width:
            self.n_features_in_ = width
        named = is_frame(X) or names_files(X)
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

    def _pairs_in(self, array: Any) -> Entries:
        """As wide as the fit's X, or as a record."""
        features, width = features_of(array), vars(self).get("n_features_in_", 2)
        if len(features) != width and not 2 <= len(features) <= len(ROLES):
            raise InputError(
                f"X has {len(features)} features, but {type(self).__name__} is expecting {width} features as "
                "input: a user and an item, and any others that the fit had"
            )
        return pairs_among(features)

    def _records(self, X: Any, y: Any) -> Any:
        """Later data, given as to `fit`."""
        X = as_frame(X)
        if y is None:
            return X
        if is_array(X):
            return with_targets(self._pairs_in(X), X, y)
        reading = self._reading_for(X, pairs_only=True)
        with opened(X, reading | {"device": "cpu"}, pairs_only=True) as (_, table):
            return with_targets(table._pairs(), X, y)

    def _ndcg(self, X: Any, y: Any, n: int | None) -> float:
        self._model()
        with held_out():
            return float(evaluate(self, self._records(X, y), n, exact_ids=True, **self._running()).ndcg[0])

    def predict(self, X: Any, items: Any = None, **options: Any) -> Array:
        """For pairs, or for a list of users and one of items. `model_.predict` also says which are
        fallbacks."""
        model = self._model()
        if items is None:
            X = self._pairs_in(X) if is_array(X) and not options.get("format") else as_frame(X)
        reading = self._reading_for(X if items is None else None, pairs_only=True)
        return model.predict(X, items, **self._running() | reading | options)["prediction"]

    def recommend(self, users: Any = None, n: int = 10, **options: Any) -> Result:
        """See `Model.recommend`."""
        if "history" in options:
            options["history"] = as_frame(options["history"])
        reading = self._reading_for(options.get("history"))
        return self._model().recommend(users, n, **self._running() | reading | options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.input_tags.sparse = False  # a sparse matrix is all the records, and its rows are no samples
        return tags


class RatingsEstimator(RegressorMixin, RecordsEstimator):
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R squared of the predicted ratings, or with `implicit` the nDCG of lists of 10. X and y are the
        test, given as to `fit`."""
        if self.implicit:
            if sample_weight is not None:
                raise InputError("the nDCG of implicit=True takes no sample_weight")
            return self._ndcg(X, y, None)
        from sklearn.metrics import r2_score

        model, data = self._model(), self._records(X, y)
        refuse_unclear_array(data, {})
        if y is None:
            with opened(data, self._reading_for(data) | {"device": "cpu"}) as (_, table):
                data, y = table._pairs(), table.records().columns.get("value")
            if y is None:
                raise InputError("the test has no ratings; give y, or use implicit=True for clicks")
        with held_out():
            predicted = model.predict(data, exact_ids=True, **self._running())["prediction"]
        return float(r2_score(y, predicted, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.regressor_tags.poor_score = True  # on a regression's features, which it takes for ids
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
        """The nDCG of its lists, with X and y as the test, given as to `fit`."""
        return self._ndcg(X, y, self.n)

    def update(self, X: Any, y: Any = None, **options: Any) -> Self:
        """Takes in further events, given as to `fit`, with the settings that it chose. See `Model.update`."""
        model, data = self._model(), self._records(X, y)
        self.model_ = model.update(data, **self._running() | self._reading_for(data) | options)
        return self


@parameters("factor", rank=None, solver="als", forget_users=False, seed=None)
class MatrixFactorization(RatingsEstimator):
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
class KNN(RatingsEstimator):
    """`sparsum knn`: a recommender from similar items, or with `of="users"` from similar users."""

    def fit(self, X: Any, y: Any = None, **reading: Any) -> Self:
        self._fit_records("knn", X, y, None, reading)
        return self
