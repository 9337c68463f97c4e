"""A study's data sets, and the rows that each run trains and tests on."""

import copy
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import model_selection

from deapx import data
from deapx.arrays import Positions
from deapx.checks import check_choice, check_keywords, check_one_label_a_row
from deapx.data.copies import first_rows
from deapx.data.frames import is_declared_text
from deapx.data.names import find_column
from deapx.data.reading.tables import read_quantities
from deapx.study.design.entries import Dataset, Split, Study
from deapx.study.design.identity import fingerprint
from deapx.study.design.names import resolve
from deapx.study.design.seeds import DATA, SPLIT, run_seed, seeded_globals
from deapx.tasks import REGRESSION, Task, UnclearTargetError, declare_classes

#: Features and labels.
Table = tuple[Any, NDArray[Any]]
# These can be given one row for each group of copies. Others may rely on the rows' order.
_DEALERS = (
    model_selection.KFold,
    model_selection.StratifiedKFold,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.ShuffleSplit,
    model_selection.StratifiedShuffleSplit,
    model_selection.LeaveOneOut,
    model_selection.LeavePOut,
)
_FEW_COPIES = 0.02
_COPIES_ADVICE = (
    "Copies of a row are kept on one side of the split. If they are separate cases, give the "
    'split copies = "ignore".'
)


@dataclass(frozen=True)
class Source:
    """All that a worker needs to make any run's rows."""

    task: Task
    seed: int
    kind: str
    splitter: Any
    #: The table and its labels; or None, if each run draws its own from the generator.
    table: Table | None
    generator: Any
    params: dict[str, Any]
    groups: NDArray[Any] | None
    joins_copies: bool
    #: The table's `copy_groups`, found once.
    table_copies: Positions | None

    def rows(self, run: int) -> Table:
        """Return a run's table and labels."""
        if self.table is not None:
            return self.table
        seed = run_seed(self.seed, run, DATA)
        return _checked(self.task, *self.generator(**self.params, random_state=seed))

    def rows_as_in_a_fit(self, run: int) -> Table:
        """Return `rows`, with the global generators in the state that a fit gives them."""
        if self.table is not None:
            return self.table
        with seeded_globals(run_seed(self.seed, run)):
            return self.rows(run)

    def drawn_key(self, run: int) -> str | None:
        """Return the fingerprint of what the generator gives a run; None without a generator."""
        return fingerprint(*self.rows_as_in_a_fit(run)) if self.table is None else None

    def copies(self, X: Any, y: NDArray[Any]) -> Positions | None:
        """Return each row's group of copies, which must stay on one side; None if no copies."""
        is_drawn = self.table is None and self.joins_copies
        return self.task.copies(X, y) if is_drawn else self.table_copies

    def count_folds(self, X: Any, y: NDArray[Any]) -> int:
        """Return how many fits one run makes."""
        if self.splitter is None:
            return 1
        if (copies := self.copies(X, y)) is not None and self._deals_groups(copies):
            X, y = X.take(first_rows(copies), axis=0), y[first_rows(copies)]
        return int(self.splitter.get_n_splits(X, y, self.groups))

    def divide(self, X: Any, y: NDArray[Any], run: int, fold: int) -> tuple[Positions, Positions]:
        """Return the numbers of the training rows and of the test rows."""
        if (copies := self.copies(X, y)) is None:
            return self._split(X, y, run, fold)
        if not self._deals_groups(copies):
            train, test = map(np.arange(len(y)).__getitem__, self._split(X, y, run, fold))
            train = train[~np.isin(copies[train], copies[test])]
            if not len(train):
                raise ValueError(f"every training row is a copy of a test row. {_COPIES_ADVICE}")
            return train, test
        first = first_rows(copies)
        try:
            sides = self._split(X.take(first, axis=0), y[first], run, fold)
        except ValueError as error:
            raise ValueError(f"{str(error).rstrip('.')}. {_COPIES_ADVICE}") from error
        members = np.split(np.argsort(copies, kind="stable"), np.bincount(copies).cumsum()[:-1])
        train, test = (np.concatenate([first[:0], *(members[at] for at in side)]) for side in sides)
        return train, test

    def _deals_groups(self, copies: Positions) -> bool:
        """Whether to split one row of each group, or else to train without the test rows' copies.

        The second leaves a user's test rows as they are, but many copies would starve training.
        """
        if self.kind != "custom":
            return True
        is_dealer = self.groups is None and type(self.splitter) in _DEALERS
        return is_dealer and data.count_copies(copies) > _FEW_COPIES * len(copies)

    def _split(self, X: Any, y: NDArray[Any], run: int, fold: int) -> tuple[Positions, Positions]:
        seed = run_seed(self.seed, 0 if self.kind == "fixed" else run, SPLIT)
        if self.kind == "bootstrap":
            train = np.random.default_rng(seed).integers(len(y), size=len(y))
            return train, np.flatnonzero(np.bincount(train, minlength=len(y)) == 0)
        splitter = copy.deepcopy(self.splitter)
        if self._takes_seed():
            splitter.random_state = seed
        train, test = next(itertools.islice(splitter.split(X, y, self.groups), fold, None))
        return train, test

    def check_groups(self, train: Positions, test: Positions) -> None:
        """Refuse a scikit-learn splitter that ignores the groups, of which it only warns."""
        if self.groups is None or not type(self.splitter).__module__.startswith("sklearn."):
            return
        if not set(self.groups[train].tolist()).isdisjoint(self.groups[test].tolist()):
            raise ValueError(
                f"{type(self.splitter).__name__} puts rows of one group in both training and test. "
                "Use a splitter such as GroupKFold, or leave out groups."
            )

    def repeats_its_splits(self) -> bool:
        """Whether every run has the very same rows in each fold."""
        same = self.kind == "fixed" or (self.kind == "custom" and not self._takes_seed())
        return same and self.table is not None

    def _takes_seed(self) -> bool:
        unseeded = getattr(self.splitter, "random_state", 0) is None
        return unseeded and bool(getattr(self.splitter, "shuffle", True))

    def key(self, *, former: bool = False) -> str:
        """Return the fingerprint of the data and of how it is divided."""
        # "fixed" and "holdout" differ by kind alone.
        parts = [self.seed, self.kind, self.splitter, self.table, self.generator, self.params]
        copies = self.joins_copies if self.table is None else self.table_copies
        return fingerprint(*parts, self.groups, *([] if former else [copies]), former=former)


@dataclass(frozen=True)
class Arguments:
    """What stands for a `Source` on a problem, which has no rows."""

    seed: int
    params: dict[str, Any]
    table: Table | None = None
    kind: str = "none"

    def drawn_key(self, run: int) -> None:
        """Return None, since no data is drawn."""

    def repeats_its_splits(self) -> bool:
        """Return False, since there are no splits."""
        return False

    def key(self, *, former: bool = False) -> str:
        """Return the fingerprint of the arguments."""
        return fingerprint(self.seed, self.kind, self.params)


def make_splitter(split: Split, task: Task) -> Any:
    """Return the scikit-learn splitter for a split; None for the bootstrap."""
    if split.kind == "bootstrap":
        return None
    if split.kind == "kfold":
        return task.kfold(split.folds)
    if split.kind != "custom":
        return task.holdout(split.test_size)
    splitter = resolve(split.splitter)
    if isinstance(splitter, type):
        check_keywords(splitter, split.params)
        splitter = splitter(**split.params)
    if not hasattr(splitter, "get_n_splits"):
        raise ValueError(f"splitter must be a scikit-learn splitter, not {splitter!r}.")
    return splitter


def load_source(dataset: Dataset, study: Study, task: Task) -> tuple[str, Source]:
    """Read a data set, and return its default label and its `Source`."""
    split = study.split
    generator, table, label = resolve(dataset.generator), None, "data"
    if dataset.path is not None:
        check_keywords(data.read_table, dataset.options)
        path = Path(str(dataset.path).replace("\\", "/"))  # a study may come from Windows
        path, label = study.folder / path.expanduser(), path.stem
        read = read_quantities if task is REGRESSION else data.read_table
        table = read(path, dataset.target, **dataset.options)
    elif dataset.X is not None:
        table = data.check_table(dataset.X), dataset.y
    elif generator is not None:
        check_keywords(generator, {**dataset.params, "random_state": 0})
        label = getattr(generator, "__name__", label)
    elif dataset.name == "2d":
        generator = data.make_2d_problem
    else:
        check_choice("name", dataset.name, [*data.DATASETS, "2d"])
        table = data.load_dataset(str(dataset.name))

    groups = dataset.groups
    if groups is not None and split.kind != "custom":
        raise ValueError("groups needs a splitter that uses them, such as GroupKFold.")
    if isinstance(groups, str):
        table, (groups,) = _take_out(table, [groups], "groups")
    if dataset.drop:
        table, _ = _take_out(table, dataset.drop, "drop")
    if table is None and (dataset.keep or dataset.keep_labels):
        raise ValueError("keep and keep_labels are for tables. A generator declares its own types.")
    if table is not None:
        X = data.keep_columns(table[0], dataset.keep) if dataset.keep else table[0]
        table = _checked(task, X, declare_classes(table[1]) if dataset.keep_labels else table[1])
    joins_copies = split.copies == "together"
    return dataset.name or label, Source(
        task=task,
        seed=study.seed,
        kind=split.kind,
        splitter=make_splitter(split, task),
        table=table,
        generator=generator,
        params=dataset.params,
        groups=None if groups is None else np.asarray(groups),
        joins_copies=joins_copies,
        table_copies=task.copies(*table) if table is not None and joins_copies else None,
    )


def _take_out(table: Any, names: list[str], key: str) -> tuple[Table, list[pd.Series]]:
    """Return a table without some columns, and those columns."""
    if table is None or not isinstance(table[0], pd.DataFrame):
        raise ValueError(f"{key} can name a column only of a file or a DataFrame.")
    X, y = table
    found = [
        find_column([each for each in X if isinstance(each, str)], name, key) for name in names
    ]
    return (X.drop(columns=found), y), [X[name] for name in found]


def _checked(task: Task, X: Any, y: Any) -> Table:
    try:
        table, (classes, targets) = data.check_table(X), task.encode(y)
    except UnclearTargetError as error:
        remedy = "spell them alike" if error.can_merge else "cut it into classes"
        raise ValueError(
            f"{error.cause} Either {remedy} or, if each is meant as a class, give the data set "
            "keep_labels = true; a generator returns a pandas.Categorical."
        ) from None
    check_one_label_a_row(len(table), len(targets))
    table = _for_any_library(table) if isinstance(table, pd.DataFrame) else table
    return table, targets if classes is None else classes[targets]


def _for_any_library(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a copy without ``pandas.NA`` in its text, which scikit-learn's encoders refuse.

    Declared text becomes plain text or, if a cell could be taken for a number, categorical.
    """
    # A copy joins columns of one type into one block, which is far quicker to index.
    frame = frame.copy()
    for position in np.flatnonzero(list(map(is_declared_text, frame.dtypes))):
        cells = pd.Series(frame.iloc[:, position].to_numpy(object, na_value=np.nan), frame.index)
        has_numbers = pd.to_numeric(cells.drop_duplicates(), errors="coerce").notna().any()
        frame.isetitem(position, cells.astype("category") if has_numbers else cells)
    return frame
