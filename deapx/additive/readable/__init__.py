"""A sum that a person can read: a term for each column that matters, and a few pairs."""

from deapx.additive.readable.fitting import LEAST_NODES, fit_readable, needs_evolution

__all__ = ["LEAST_NODES", "fit_readable", "needs_evolution"]
