"""Sums of evolved terms, for any task: boosted for accuracy, or compact for reading."""
