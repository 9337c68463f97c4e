"""A number that fits are judged by, and the outputs of a model that it is computed from."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

from numpy.typing import NDArray

from deapx.arrays import Floats

Direction = Literal["higher", "lower"]


class Metric(NamedTuple):
    """What a table or a figure needs to know of a metric.

    Attributes
    ----------
    name, title
        Its column, and its name within a sentence.
    better
        Its direction; None if it has none, so that it can be shown but not ranked.
    part
        The rows that it is measured on, ``"train"`` or ``"test"``; None if it has none.
    is_share
        Whether it lies between 0 and 1.
    scale
        How to read its values.
    """

    name: str
    title: str
    better: Direction | None = "higher"
    part: str | None = None
    is_share: bool = False
    scale: str = ""

    def on(self, part: str) -> Self:
        """Return this metric on ``"train"`` or ``"test"`` rows."""
        return self._replace(name=f"{part}_{self.name.removeprefix(f'{self.part}_')}", part=part)

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        if self.better is None:
            raise ValueError(
                f"{self.name!r} has no direction, so it cannot be ranked. Declare one in the "
                'study\'s metrics, or pass better="lower" or "higher".'
            )
        return 1 if self.better == "higher" else -1

    @property
    def label(self) -> str:
        """The title with its rows, such as "test AUC"."""
        return {"train": "training ", "test": "test "}.get(self.part or "", "") + self.title

    @property
    def heading(self) -> str:
        """The label with a capital."""
        return self.label[:1].upper() + self.label[1:]


class Outputs(NamedTuple):
    """What some fitted models give for the same rows.

    ``scores`` has the shape (models, rows, formulas). ``predictions`` is (models, rows), and is
    encoded as the targets are.
    """

    scores: Floats
    predictions: NDArray[Any]

    def take(self, rows: NDArray[Any]) -> "Outputs":
        """Return the outputs for some of the rows."""
        return Outputs(self.scores[:, rows], self.predictions[:, rows])


#: From the targets and the outputs to a metric's value for each model.
Scorer = Callable[[NDArray[Any], Outputs], Floats]
