"""Argument checks whose errors name the argument, the value and the remedy."""

import inspect
import math
import os
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

from deapx.wording import counted, listing, suggest

#: 1, with room for rounding in rates that were computed.
MAX_RATE_SUM = 1 + 1e-9


def check_count(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    """Return ``value`` as an int, if it is a whole number in the allowed range."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        allowed = f"of {least} or more" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def check_rate(name: str, value: Any) -> float:
    """Return ``value`` as a float, if it lies in [0, 1]."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1 (0.1 is 10%), not {value!r}.")
    return float(value)


def check_step_rates(**rates: Any) -> list[float]:
    """Return the chances of a crossover and of a mutation, which exclude each other."""
    values = [check_rate(name, value) for name, value in rates.items()]
    if sum(values) > MAX_RATE_SUM:
        raise ValueError(
            f"{' + '.join(rates)} must be at most 1, not {' + '.join(map(str, values))}. Each "
            "breeding step is a crossover or a mutation, never both. Lower one of them."
        )
    return values


def check_direction(better: str | None, weight: float, name: str) -> None:
    """Refuse a fitness weight that would make evolution seek an evaluator's worst values."""
    if (better == "lower" and weight > 0) or (better == "higher" and weight < 0):
        harm, weights = ("maximise", "(-1.0,)") if weight > 0 else ("minimise", "(1.0,)")
        raise ValueError(
            f"{name} gives values where {better} is better, but the individuals' fitness has the "
            f"weight {weight}, so evolution would {harm} them. Write weights={weights} in the "
            f"creator.create call for the fitness, or pass weights={weights} to breeding_toolbox."
        )


def check_jobs(name: str, value: Any) -> int:
    """Return a number of workers. As in scikit-learn, -1 is every core and -2 all but one."""
    if not isinstance(value, Integral) or value == 0:
        raise ValueError(f"{name} must be a number of workers, or -1 for all, not {value!r}.")
    if int(value) > 0:
        return int(value)
    from joblib import cpu_count  # slow to import, but it knows of affinity and of containers

    # Slurm, Grid Engine, PBS and LSF say what a job was granted, and need not enforce it.
    names = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "PBS_NUM_PPN"]
    grants = [os.environ.get(name, "") for name in [*names, "LSB_DJOB_NUMPROC"]]
    cores = min([int(cpu_count()), *(int(grant) for grant in grants if grant.isdecimal())])
    return max(cores + 1 + int(value), 1)


def in_order(items: Iterable[Any]) -> list[Any]:
    """Return items as a list. A set is sorted, since its own order differs between processes."""
    return sorted(items, key=str) if isinstance(items, set | frozenset) else list(items)


def check_positive(name: str, value: Any) -> float:
    """Return ``value`` as a float, if it is finite and above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def check_hook(configure: Any) -> None:
    """Refuse a ``configure`` that cannot be called."""
    if configure is not None and not callable(configure):
        raise ValueError(f"configure must be a function of the toolbox or None, not {configure!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a ``value`` that is not among ``choices``."""
    if value not in list(choices):
        listed = listing(map(repr, choices), 20)
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.{suggest(value, choices)}")


def check_columns(name: str, table: Any, columns: Iterable[str], reason: str = "") -> None:
    """Refuse a DataFrame that lacks one of these columns."""
    for column in columns:
        if column not in table.columns:
            found = listing(map(repr, table.columns), 30)
            raise ValueError(
                f"{name} needs a column {column!r}, but has {found}."
                f"{suggest(column, table.columns)} {reason}".rstrip()
            )


def check_one_label_a_row(n_rows: int, n_labels: int) -> None:
    """Refuse an ``X`` and a ``y`` of different lengths."""
    if n_rows != n_labels:
        raise ValueError(
            f"X has {counted(n_rows, 'row')} but y has {counted(n_labels, 'label')}: "
            "pass one for each row."
        )


def check_bytes(subject: str, size: int, most: int) -> None:
    """Refuse a file that is past its limit. ``subject`` is the start of a sentence."""
    if size > most:
        raise ValueError(f"{subject} {size / 2**20:,.0f} MB; the limit is {most // 2**20} MB.")


def check_keywords(function: Any, keywords: Iterable[str]) -> None:
    """Refuse a keyword that ``function`` does not take."""
    if not callable(function):
        raise ValueError(f"{function!r} is not a function.")
    known = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for key in keywords:
            if key not in known:
                name = getattr(function, "__name__", function)
                raise ValueError(f"{name} has no parameter {key!r}.{suggest(key, known)}")


def parameter_defaults(function: Any) -> dict[str, Any]:
    """Return each named parameter's default: ``inspect.Parameter.empty`` if it has none."""
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.kind not in variadic}
