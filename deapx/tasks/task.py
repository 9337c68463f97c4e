"""What a search, an estimator or a study may ask of a task."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import KFold, ShuffleSplit

from deapx.arrays import Floats, Positions
from deapx.data import copy_groups
from deapx.tasks.metric import Metric, Outputs, Scorer


class Link(Protocol):
    """The fitted step from a model's formulas to its predictions.

    ``values`` has the shape (rows, formulas).
    """

    @property
    def labels(self) -> list[Any]:
        """The class that each formula is for; ``[None]`` for a quantity."""

    def scores(self, values: Floats) -> Floats:
        """Return finite scores on the scale of the task's loss, in the shape of ``values``."""

    def predict(self, values: Floats) -> NDArray[Any]:
        """Return a label or a number for each row."""


class Task(ABC):
    """A kind of target. It holds no state, so one instance serves every fit.

    ``y`` is the user's target, and ``targets`` is its encoding. A model has one formula for
    each of the task's `responses`, and that formula's ``scores`` are judged by `loss`.
    """

    name: str
    #: The loss, as `tune_constants` calls it.
    loss_name: str
    #: Each metric and how it is computed. The first is the main one. It reads only the scores,
    #: since it is also applied to the values of each generation's formulas.
    metrics: ClassVar[dict[Metric, Scorer]]
    #: The metric whose gap between training and test rows is called overfit.
    overfit_metric: Metric

    @abstractmethod
    def encode(self, y: ArrayLike) -> tuple[NDArray[Any] | None, NDArray[Any]]:
        """Check ``y``, and return its classes, if it has any, and the targets."""

    @abstractmethod
    def strata(self, targets: NDArray[Any]) -> Positions:
        """Return a group from 0 up for each row, which splits keep in balance."""

    @abstractmethod
    def responses(self, targets: NDArray[Any]) -> list[Floats]:
        """Return what each of a model's formulas is fitted to."""

    @abstractmethod
    def baseline(self, response: Floats, weights: Floats | None = None) -> float:
        """Return the constant score with the least loss."""

    @abstractmethod
    def expected(self, scores: Floats) -> Floats:
        """Return the mean response at these scores."""

    @abstractmethod
    def loss(self, response: Floats, scores: Floats, weights: Floats | float = 1.0) -> float:
        """Return the loss, summed over the weighted rows."""

    @abstractmethod
    def derivatives(self, response: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the Hessian of the loss by each row's score."""

    @abstractmethod
    def outputs(self, model: Any, X: Any, classes: NDArray[Any] | None) -> Outputs:
        """Return what any fitted scikit-learn estimator gives for ``X``, which stays unchanged."""

    def predictions(self, model: Any, X: Any) -> dict[str, NDArray[Any]]:
        """Return a fitted estimator's answers for ``X``, as named columns."""
        return {"prediction": model.predict(X)}

    def copies(self, X: Any, y: NDArray[Any]) -> Positions | None:
        """Return each row's group of copies, which no split may part; None if there are none."""
        return copy_groups(X, y)

    def arrays(
        self, targets: NDArray[Any], outputs: Outputs, test: Positions, *, with_predictions: bool
    ) -> dict[str, NDArray[Any]]:
        """Return what a study keeps of one model's outputs on all rows, besides the metrics."""
        return {}

    def holdout(self, test_size: float) -> Any:
        """Return a scikit-learn splitter that holds out this share of the rows."""
        return ShuffleSplit(1, test_size=test_size)

    def kfold(self, folds: int) -> Any:
        """Return a scikit-learn splitter into shuffled folds."""
        return KFold(folds, shuffle=True)
