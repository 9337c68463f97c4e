"""Argument checks whose errors name the argument, the value and the remedy."""

import difflib
import math
import os
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any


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
    if sum(values) > 1 + 1e-9:
        raise ValueError(
            f"{' + '.join(rates)} must be at most 1, not {' + '.join(map(str, values))}. Here a "
            "breeding step is either a crossover or a mutation, whereas eaSimple may do both to "
            "one child. Lower one of them, or mutate inside your mate function."
        )
    return values


def check_jobs(name: str, value: Any) -> int:
    """Return a number of workers. As in scikit-learn, -1 is every core and -2 all but one."""
    if not isinstance(value, Integral) or value == 0:
        raise ValueError(f"{name} must be a number of workers, or -1 for all, not {value!r}.")
    return int(value) if int(value) > 0 else max((os.cpu_count() or 1) + 1 + int(value), 1)


def check_positive(name: str, value: Any) -> float:
    """Return ``value`` as a float, if it is finite and above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def check_column(name: str, value: Any, columns: Sequence[str]) -> int:
    """Return the position of the column that ``value`` gives by name or by position."""
    if isinstance(value, Integral):
        return check_count(name, value, 0, len(columns) - 1)
    check_choice(name, value, columns)
    return columns.index(value)


def check_hook(configure: Any) -> None:
    """Refuse a ``configure`` that cannot be called."""
    if configure is not None and not callable(configure):
        raise ValueError(f"configure must be a function of the toolbox or None, not {configure!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a ``value`` that is not among ``choices``."""
    if value not in list(choices):
        listed = ", ".join(map(repr, list(choices)[:20])) + (", ..." if len(choices) > 20 else "")
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.{suggest(value, choices)}")


def suggest(value: Any, choices: Iterable[Any]) -> str:
    """Return a sentence, with a space before it, that names the nearest choice; or nothing."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(value).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
