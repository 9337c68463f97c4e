"""Turning a user's function into built-in operations, by running it on symbolic operands."""

from deapx.trees.tracing.sandbox import Reading
from deapx.trees.tracing.verdict import Style, Trace, spelt_out, trace

__all__ = ["Reading", "Style", "Trace", "spelt_out", "trace"]
