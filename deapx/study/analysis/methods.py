"""A study's configurations as the methods of a paper: which to show, and their short names."""

from collections.abc import Sequence

import pandas as pd

from deapx.checks import check_choice
from deapx.study.store.results import Results


def method_names(results: Results, methods: Sequence[str] | None = None) -> dict[str, str]:
    """Return a name for each configuration that says only what varies among them.

    ``"run selection=lexicase size=100"`` becomes ``"lexicase"`` if all share its model and size.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    methods : sequence of str, optional
        The configurations to keep, in this order, by their full or short names.
    """
    design = results.design.drop_duplicates("config").set_index("config")
    names = _short_names(design, results.factors)
    if methods is None:
        return names
    chosen = [find_method("methods", each, names) for each in as_list("methods", methods)]
    return _short_names(design.loc[list(dict.fromkeys(chosen))], results.factors)


def find_method(argument: str, name: str, *namings: dict[str, str]) -> str:
    """Return the configuration that has this full name, or this short name in a naming."""
    configs = {short: config for names in reversed(namings) for config, short in names.items()}
    configs |= {config: config for config in namings[-1]}
    check_choice(argument, name, configs)
    return configs[name]


def chosen_problems(results: Results, problems: Sequence[str] | None) -> list[str]:
    """Return these problems or data sets, or else all, in the study's order."""
    chosen = list(results.splits) if problems is None else as_list("problems", problems)
    for name in chosen:
        check_choice("problems", name, results.splits)
    return chosen


def as_list(argument: str, names: Sequence[str]) -> list[str]:
    """Return one name or several as a list without repeats."""
    if not len(names):
        raise ValueError(f"{argument} is empty. Leave it out to get them all.")
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _short_names(design: pd.DataFrame, factors: list[str]) -> dict[str, str]:
    several_models = design["model"].nunique() > 1
    names = {}
    for model, rows in design.groupby("model", sort=False):
        varying = [factor for factor in factors if rows[factor].nunique() > 1]
        # A word such as "lexicase" explains itself, where "2" or "None" needs its factor.
        is_plain = len(varying) == 1 and all(
            isinstance(level, str)
            and level[:1].isalpha()
            and level not in ("None", "True", "False")
            for level in rows[varying[0]]
        )
        for config in rows.index:
            levels = [(factor, rows.loc[config, factor]) for factor in varying]
            words = [str(level) if is_plain else f"{factor}={level}" for factor, level in levels]
            names[config] = " ".join([str(model)] * (several_models or not words) + words)
    is_clear = len(set(names.values())) == len(names)
    return {config: names[config] if is_clear else config for config in design.index}
