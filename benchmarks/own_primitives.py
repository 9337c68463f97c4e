"""Evaluation time with one own primitive in four, over that with our ``div`` in its place.

python benchmarks/own_primitives.py
"""

import random
from statistics import median

import numpy as np
from gp_systems import fastest
from spellings import BY_COLUMNS, BY_ROWS

import deapx


def workload(function, arity, X):
    """Return a call that evaluates unrelated trees, and how many functions they hold."""
    random.seed(7)
    pset = deapx.primitive_set(X.shape[1], functions=["add", "sub", "mul"])
    pset.addPrimitive(function, arity, name="own")
    trees = [deapx.Tree(deapx.gen_half_and_half(pset, 4, 6)) for _ in range(150)]
    size = sum(node.arity > 0 for tree in trees for node in tree)
    return lambda: deapx.evaluate_trees(trees, pset, X), size


def main():
    for rows in (400, 7000):
        X, ratios = np.random.default_rng(7).normal(size=(rows, 6)), {}
        ours, our_size = workload(deapx.trees.functions.div, 2, X)
        for name, (function, arity) in (BY_ROWS | BY_COLUMNS).items():
            own, size = workload(function, arity, X)
            ratios[name] = (fastest(own, 9) / size) / (fastest(ours, 9) / our_size)
        ranked = sorted(ratios, key=ratios.get, reverse=True)
        print(f"{rows} rows, {len(ratios)} spellings: median {median(ratios.values()):.2f}x; worst")
        print("  " + ", ".join(f"{name} {ratios[name]:.1f}x" for name in ranked[:8]))


if __name__ == "__main__":
    main()
