"""What a study is to run, as a user writes it in Python or in TOML."""

import functools
import os
import tomllib
import types
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from deapx.checks import check_bytes, check_choice
from deapx.tasks.metric import Direction
from deapx.wording import suggest

MAX_BYTES = 2 * 2**20
SplitKind = Literal["holdout", "fixed", "kfold", "bootstrap", "custom"]
Count = Annotated[int, Field(strict=True, ge=1)]
Name = Annotated[str, Field(min_length=1)]
Point = list[Annotated[float, Field(allow_inf_nan=False)]]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, value: Any) -> Any:
        entry = value if isinstance(value, dict | cls) else cls._from_shorthand(value)
        for key in entry if isinstance(entry, dict) else ():
            if key not in cls.model_fields:
                hint = suggest(key, cls.model_fields) or f" Use {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key {key!r}.{hint}")
        return entry

    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        return value


class Dataset(_Entry):
    """One data set. A string is short for its ``name``.

    Attributes
    ----------
    name
        Its label. Alone, it is a name for `load_dataset`, or ``"2d"`` for `make_2d_problem`.
    path, target, options
        A file, as for `read_table`.
    X, y
        Arrays or a DataFrame.
    generator, params
        A function, or its dotted name, that returns ``(X, y)``. Each run calls it with
        ``params`` and its own ``random_state``.
    drop
        The names of columns to leave out.
    keep
        The names of columns to use although they look like identifiers or dates.
    keep_labels
        Whether labels that are spelt alike, or look like a quantity, are each meant as a class.
    groups
        For a splitter that keeps groups together: a column's name, or a label for each row.
    """

    name: str | None = None
    path: Path | None = None
    target: str | int | None = None
    options: dict[str, Any] = {}
    X: Any = None
    y: Any = None
    generator: Any = None
    params: dict[str, Any] = {}
    drop: list[str] = []
    keep: list[str] = []
    keep_labels: bool = False
    groups: Any = None

    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        if isinstance(value, tuple) and len(value) == 2:
            return {"X": value[0], "y": value[1]}
        is_file = isinstance(value, os.PathLike) or (isinstance(value, str) and "." in value)
        return {"path" if is_file else "name": value}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = [self.path is not None, self.X is not None, self.generator is not None]
        if sum(sources) > 1 or not (any(sources) or self.name):
            raise ValueError("give one of name, path, generator, or X and y.")
        if (self.X is None) != (self.y is None):
            raise ValueError("give both X and y.")
        if (self.path is None and (self.target is not None or self.options)) or (
            self.generator is None and self.params
        ):
            raise ValueError(
                "target and options go with path, and params with generator. A name with "
                "arguments for a function belongs in problems."
            )
        return self


class Problem(_Entry):
    """What a function runs on, in place of a data set.

    A string is short for a ``name`` that the function gets as its argument ``problem``.

    Attributes
    ----------
    name
        Its label, in the column ``dataset``.
    params
        Keyword arguments for every function of the study.
    reference_point
        For hypervolume, in place of the study's.
    """

    name: Name
    params: dict[str, Any] = {}
    reference_point: Point = []

    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        return {"name": value, "params": {"problem": value}}


class Measure(_Entry):
    """A metric, or an objective of a front. A string is short for its ``name``.

    Attributes
    ----------
    name
        A number that the functions return, or one that the study records.
    better
        ``"lower"`` or ``"higher"``. Without it, a number of your own is shown but not ranked.
    scorer
        For estimators: the name of a scikit-learn scorer, or ``scorer(estimator, X, y)`` or its
        dotted name. It gives the columns ``train_<name>`` and ``test_<name>``.
    """

    name: Name
    better: Direction | None = None
    scorer: Any = None

    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        return {"name": value}


class Model(_Entry):
    """One model and its grid. An estimator, or its dotted name, is short for ``estimator``.

    A function itself is short for ``function``.

    Attributes
    ----------
    estimator
        A scikit-learn classifier, regressor or pipeline: an instance, a class, or a class's
        dotted name. A study's models are all classifiers, or all regressors.
    steps
        The models of a pipeline, whose parameters are named as by ``make_pipeline``.
    toolbox
        A factory for `ToolboxClassifier`, or its dotted name.
    function
        ``run(seed, **params)``, or its dotted name. It returns a number or a dict of them, which
        may also have a ``"logbook"``, a ``"front"`` and a ``"formula"``. On a data set it also
        gets ``X_train``, ``y_train``, ``X_test`` and ``y_test``.
    params
        Fixed parameters. A table with an ``estimator`` key is built in turn, and the text
        ``"None"`` is None.
    grid
        Factors: each parameter's list of levels. Every combination is run.
    name
        Its label; by default the name of the class or the function.
    encode
        Whether missing values and text are encoded for it, from training rows. By default
        they are, unless the model does that itself.
    """

    estimator: Any = None
    steps: list["Model"] = []
    toolbox: Any = None
    function: Any = None
    params: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    name: str | None = None
    encode: bool | None = None

    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        is_function = isinstance(value, types.FunctionType | functools.partial)
        return {"function" if is_function else "estimator": value}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = self.estimator, self.steps or None, self.toolbox, self.function
        if sum(each is not None for each in sources) != 1:
            raise ValueError("give one of estimator, steps, toolbox and function.")
        if both := sorted(self.params.keys() & self.grid.keys()):
            raise ValueError(f"{both[0]!r} is in both params and grid. Keep one.")
        if any(step.grid for step in self.steps):
            raise ValueError("put the grid on the pipeline, with keys such as 'svc__C'.")
        return self


class Split(_Entry):
    """How each run divides the rows. A string is short for ``kind``, an object for ``splitter``.

    Attributes
    ----------
    kind
        ``"holdout"``: a fresh split for each run. ``"fixed"``: one such split for all.
        ``"kfold"``: fresh folds. For classifiers these three are stratified. ``"bootstrap"``: a
        resample, tested on the rows that it left out.
    test_size
        The share of test rows, for the first two.
    folds
        The number of folds, for ``"kfold"``.
    splitter, params
        Any scikit-learn splitter, or its dotted name and arguments. Each of its splits is a
        fold. If it shuffles without a ``random_state``, each run gives it one.
    copies
        ``"together"`` keeps copies of a row on one side of every split. ``"ignore"`` splits
        them like any other rows.
    """

    kind: SplitKind = "holdout"
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.25
    folds: Annotated[int, Field(strict=True, ge=2)] = 5
    splitter: Any = None
    params: dict[str, Any] = {}
    copies: Literal["together", "ignore"] = "together"

    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        return {"kind" if isinstance(value, str) and "." not in value else "splitter": value}

    @model_validator(mode="wrap")
    @classmethod
    def _settle_kind(cls, value: Any, validate: Any) -> Any:
        entry = value if isinstance(value, dict | cls) else cls._from_shorthand(value)
        if not isinstance(entry, dict):
            return validate(entry)
        implied = "custom" if "splitter" in entry else "kfold" if "folds" in entry else "holdout"
        kind = entry.get("kind", implied)
        check_choice("kind", kind, get_args(SplitKind))
        split = validate({**entry, "kind": kind})
        used = {"kfold": {"folds"}, "bootstrap": set(), "custom": {"splitter", "params"}}
        if unused := sorted(entry.keys() - {"kind", "copies"} - used.get(kind, {"test_size"})):
            raise ValueError(f"{unused[0]} does not apply to kind {kind!r}.")
        if kind == "custom" and split.splitter is None:
            raise ValueError("kind 'custom' needs a splitter.")
        return split


class Study(_Entry):
    """A grid of data sets x configurations x runs. It takes what a study file holds.

    Attributes
    ----------
    datasets, models
        Lists of `Dataset` and `Model`, or of dicts or short forms of them.
    problems
        A list of `Problem`, for functions. With neither these nor data sets, there is one,
        called ``"problem"``.
    metric, metrics
        The `Measure` that verdicts are about, and further ones. Estimators have a default.
    objectives
        A `Measure` for each objective of the fronts that functions return.
    reference_point
        A value for each objective. With it, each front's ``hypervolume`` is a metric.
    task
        ``"classification"`` or ``"regression"``: how to read and split data sets for functions.
    runs
        Repeats of each configuration on each data set.
    seed
        With the number of a run, this fixes its split, its generated data and its
        ``random_state``, which replaces any that a model was given outside its grid.
    split
        A `Split`.
    title
        The report's heading.
    folder
        Where relative paths and the user's own modules are looked for.
    """

    datasets: list[Dataset] = []
    problems: list[Problem] = []
    models: Annotated[list[Model], Field(min_length=1)]
    metric: Measure | None = None
    metrics: list[Measure] = []
    objectives: list[Measure] = []
    reference_point: Point = []
    task: Literal["classification", "regression"] | None = None
    runs: Count = 10
    seed: Annotated[int, Field(strict=True, ge=0)] = 0
    split: Split = Split()
    title: str = "Study"
    folder: Path = Path()

    def __init__(self, /, **entries: Any) -> None:
        try:
            super().__init__(**entries)
        except ValidationError as error:
            raise ValueError(_describe(error)) from None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(model.function is None for model in self.models):
            if not self.datasets:
                raise ValueError("datasets: an estimator needs at least one.")
            if self.problems:
                raise ValueError("problems: only a function can run on one, not an estimator.")
        if not self.datasets and self.split != Split():
            raise ValueError("split: there are no datasets to split.")
        for key, entries in ("metrics", self.measures), ("objectives", self.objectives):
            names = [each.name for each in entries]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{key}: {twice[0]!r} is declared twice.")
        if any(each.scorer or each.name in ("run", "fold") for each in self.objectives):
            raise ValueError("objectives: one takes no scorer, and is not called run or fold.")
        return self

    @property
    def measures(self) -> list[Measure]:
        """The declared metrics, the main one first."""
        return [self.metric, *self.metrics] if self.metric else self.metrics

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """Read a study file. Its paths are relative to its own folder."""
        file = Path(path)
        check_bytes(f"{file} is too large for a study file:", file.stat().st_size, MAX_BYTES)
        try:
            entries = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            folder = file.resolve().parent / str(entries.pop("folder", ""))
            return cls(**{"title": file.stem, **entries, "folder": folder})
        except UnicodeDecodeError:
            raise ValueError(f"{file} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            hint = (
                " Write paths with /, on Windows too."
                if "\\" in str(error) or "hex" in str(error)
                else ""
            )
            raise ValueError(f"{file}: {error}.{hint}") from None
        except RecursionError:
            raise ValueError(f"{file} is nested too deeply to be a study.") from None
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None


def _describe(error: ValidationError) -> str:
    """One line for each of the first few mistakes, each starting with its key."""
    lines = []
    for mistake in error.errors()[:5]:
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in mistake["loc"])
        text = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] not in ("value_error", "missing"):
            text += f", not {mistake['input']!r:.60}"
        lines.append(f"{key.lstrip('.')}: {text}" if key else text)
    return "; ".join(lines)
