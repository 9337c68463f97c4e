"""Symbolic regression: the search for a weighted sum of terms, and its tidying into a formula."""
