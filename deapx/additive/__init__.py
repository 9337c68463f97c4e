"""Sums of terms: boosted for accuracy, chosen for reading, or evolved to serve as features."""
