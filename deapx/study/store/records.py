"""What is written to a store and read from it, as plain values."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray


class CellRow(NamedTuple):
    """One configuration on one data set, as results show it."""

    cell: str
    dataset: str
    config: str
    model: str
    #: Each factor's level, as JSON.
    levels: str
    settings: str
    split: str
    generated: bool
    folds: int
    copies: int


@dataclass
class Outcome:
    """What a finished fit gave, or its error."""

    cell: str
    run: int
    fold: int
    error: str | None = None
    seed: int | None = None
    n_train: int | None = None
    n_test: int | None = None
    formula: str | None = None
    warning: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    #: Each has a value for every generation.
    curves: dict[str, NDArray[Any]] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    #: The digests of the files that it read, and the fingerprint of what its generator gave.
    files: dict[str, str | None] = field(default_factory=dict)
    drawn: str | None = None


class StoredRun(NamedTuple):
    """A finished fit, and what it rests on besides its cell."""

    cell: str
    run: int
    fold: int
    id: int
    #: As JSON, the versions that made it, or the last under which the user chose to keep it.
    versions: str
    files: str | None
    drawn: str | None
