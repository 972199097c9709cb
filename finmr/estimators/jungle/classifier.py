"""The class-weighted decision jungle of paper 2."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from finmr.estimators.inputs import TableEstimator
from finmr.estimators.jungle.bagging import PAPER_PARAMETERS, GrowthParameters, grow_jungle
from finmr.estimators.jungle.fitted import FittedJungle, compute_class_weights
from finmr.estimators.matrix_encoder import MatrixEncoder
from finmr.estimators.parameters import check_number, resolve_thread_count
from finmr.support.errors import FinmrError


class WeightedDecisionJungle(ClassifierMixin, TableEstimator):
    """An ensemble of decision DAGs whose probabilities are weighted towards the rarer classes.

    Each DAG grows a level at a time. Once a level would be wider than `max_width`, branches share
    children, and LSearch [2] selects splits and pointers that reduce the sum over children of
    n x entropy. Class c then gets a weight proportional to 1 / log(N_c + 1), equation 2 of [1].

    `X` may hold missing values, infinities, text, categories and dates. Categories are ordered by
    their class fractions, and the rare and unseen ones share one rank.

    Parameters
    ----------
    n_dags : int, default=48
        Number of DAGs.
    max_width : int, default=48
        Maximum number of nodes in a level.
    max_depth : int, default=14
        Maximum number of splits from the root to a leaf.
    optimization_steps : int, default=96
        Maximum LSearch steps in a level. A step optimizes one parent's split and pointers.
    bagging : bool, default=True
        Grow each DAG on a bootstrap sample. Otherwise each sees every row.
    max_features : int, float or None, default=None
        Features that a node tries: a count or a fraction. None is half of them, but at most four
        times the square root.
    min_samples_leaf : int, default=5
        Minimum number of rows in a branch.
    smoothing : float, default=20.0
        A node's class fractions are shrunk towards its parents' as if by this many rows.
    focus : float, default=0.5
        After the first quarter of the DAGs, this fraction of a feature's probability of being
        tried follows its gain in that quarter. 0 keeps the probabilities equal.
    class_weight : "log", "balanced", dict or None, default="log"
        W_c: equation 2's weights, 1 / N_c, your own by label (1 where not given), or equal ones.
    threshold : float, default=1.0
        Equation 3's threshold. Below 1 `predict` favours the rarer classes, above 1 the larger.
    n_jobs : int or None, default=None
        Threads. None and -1 use all cores, -2 all but one. It never changes a result.
    random_state : int, RandomState or None, default=None
        Seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_counts_ : ndarray of shape (n_classes,)
        N_c: each class's rows. With weights, its total weight over the lightest class's mean.
    class_weights_ : ndarray of shape (n_classes,)
        W_c, which sum to one.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's fraction of the decrease in n x entropy at the splits.
    node_count_ : int
        Splits and leaves in all DAGs.

    References
    ----------
    .. [1] "Data Mining in Banking Sector Using Weighted Decision Jungle Method".
    .. [2] Shotton et al., "Decision Jungles: Compact and Rich Models for Classification", 2013.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> WeightedDecisionJungle(random_state=0).fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        *,
        n_dags: int = GrowthParameters.n_dags,
        max_width: int = GrowthParameters.max_width,
        max_depth: int = GrowthParameters.max_depth,
        optimization_steps: int = GrowthParameters.optimization_steps,
        bagging: bool = GrowthParameters.bagging,
        max_features: int | float | None = None,
        min_samples_leaf: int = GrowthParameters.min_samples_leaf,
        smoothing: float = GrowthParameters.smoothing,
        focus: float = GrowthParameters.focus,
        class_weight: str | dict[Any, float] | None = "log",
        threshold: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_dags = n_dags
        self.max_width = max_width
        self.max_depth = max_depth
        self.optimization_steps = optimization_steps
        self.bagging = bagging
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.smoothing = smoothing
        self.focus = focus
        self.class_weight = class_weight
        self.threshold = threshold
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """The paper's settings, with none of the regularization that it does not mention."""
        return cls(**asdict(PAPER_PARAMETERS) | overrides)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the DAGs. Only the ratios of `sample_weight` matter.

        Each row counts as one observation, unless the weights are counts: small whole multiples
        of one unit, or those of an aggregated table. Rows of weight 0 have no effect.
        """
        self._check_parameters()
        thread_count = resolve_thread_count(self.n_jobs, default=-1)
        rows = self._validate_training_set(X, y, sample_weight)
        self.classes_, class_count = rows.classes, len(rows.classes)
        self._encoder = MatrixEncoder.from_training_set(rows)
        jungle = grow_jungle(
            self._encoder.transform(rows.table),
            rows.labels,
            class_count,
            rows.weights,
            GrowthParameters(*(getattr(self, field.name) for field in fields(GrowthParameters))),
            check_random_state(self.random_state).randint(2**31 - 1),
            thread_count,
        )
        class_weights = self._compute_class_weights(jungle.class_counts)
        return self._set_jungle(replace(jungle, class_weights=class_weights))

    @property
    def node_count_(self) -> int:
        return len(self.graph_.tests) + len(self.graph_.leaves)

    def unweighted_proba(self, X: ArrayLike) -> np.ndarray:
        """P(y | x) of the plain jungle, of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        values = self._encoder.transform(self._validate_table(X, reset=False))
        thread_count = resolve_thread_count(self.n_jobs, default=-1)
        return self._jungle.compute_unweighted_probabilities(values, thread_count)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """W_c x P(c | x), scaled to sum to one in each row."""
        probabilities = self.unweighted_proba(X)
        return self._jungle.apply_class_weights(probabilities)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Equation 3: the class whose weighted probability is over `threshold` times each other's.

        If several are, the rarest of them. If none is, the larger of the two most probable.
        """
        scores = self.predict_proba(X)
        if self.threshold == 1 or len(self.classes_) == 1:
            return self.classes_[scores.argmax(axis=1)]
        rarity_order = np.argsort(self.class_counts_, kind="stable")
        scores = scores[:, rarity_order]
        top_two = np.argsort(scores, axis=1, kind="stable")[:, -2:]
        second, best = np.hsplit(np.take_along_axis(scores, top_two, axis=1), 2)
        passes = scores > np.where(scores == best, second, best) * self.threshold
        winners = np.where(passes.any(axis=1), passes.argmax(axis=1), top_two.max(axis=1))
        return self.classes_[rarity_order[winners]]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The fitted state as numeric arrays, without the labels or the column names."""
        check_is_fitted(self)
        if self._encoder.schemas:
            raise FinmrError(
                "This jungle was fitted on text, date or categorical columns, which numeric arrays "
                "cannot describe. Encode them as numbers and fit again, or pickle the model."
            )
        return replace(self._jungle, threshold=self.threshold).to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """A model with classes 0..k-1 that predicts as the one that gave `to_arrays` did.

        The parameters that only `fit` reads are not restored.
        """
        jungle = FittedJungle.from_arrays(arrays)
        model = cls(n_dags=len(jungle.graph.roots), threshold=jungle.threshold)
        model.classes_, model._encoder = np.arange(len(jungle.class_counts)), MatrixEncoder()
        model.n_features_in_ = len(jungle.importances)
        return model._set_jungle(jungle)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "graph_")

    def _set_jungle(self, jungle: FittedJungle) -> Self:
        self._jungle, self.graph_ = jungle, jungle.graph
        self.class_counts_, self.class_weights_ = jungle.class_counts, jungle.class_weights
        self.feature_importances_ = jungle.importances
        return self

    def _compute_class_weights(self, class_sizes: np.ndarray) -> np.ndarray:
        if isinstance(self.class_weight, str):
            return compute_class_weights(class_sizes, self.class_weight)
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        return weights / weights.sum()

    def _check_parameters(self) -> None:
        check_number(self.n_dags, "n_dags", Integral, 1)
        check_number(self.max_width, "max_width", Integral, 2)
        check_number(self.max_depth, "max_depth", Integral, 1, 1000)
        check_number(self.optimization_steps, "optimization_steps", Integral, 0)
        check_number(self.min_samples_leaf, "min_samples_leaf", Integral, 1)
        check_number(self.smoothing, "smoothing", Real, 0)
        check_number(self.focus, "focus", Real, 0, 1)
        check_number(self.threshold, "threshold", Real, 0)
        if isinstance(self.max_features, Integral):
            check_number(self.max_features, "max_features", Integral, 1)
        elif self.max_features is not None:
            check_number(self.max_features, "max_features", Real, 0, 1, include="right")
        if self.bagging not in (True, False):
            raise FinmrError(f"bagging must be True or False, not {self.bagging!r}.")
        if isinstance(self.class_weight, dict):
            for label, weight in self.class_weight.items():
                check_number(weight, f"class_weight[{label!r}]", Real, 1e-100, 1e100)
        elif self.class_weight not in ("log", "balanced", None):
            raise FinmrError(
                f"class_weight must be log, balanced, a dict or None, not {self.class_weight!r}."
            )
