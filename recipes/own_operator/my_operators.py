"""An operator of your own, and the toolbox that study.toml tests it in."""

import random

import deapx


def mut_hoist_or_grow(tree, pset, hoist_rate):
    """Sometimes replace the tree with one of its subtrees; otherwise mutate as usual."""
    if random.random() >= hoist_rate:
        return deapx.mut_subtree(tree, pset)
    tree[0 : len(tree)] = tree[tree.searchSubtree(random.randrange(len(tree)))]
    return (tree,)


def make_toolbox(X, y, hoist_rate=0.0):
    toolbox = deapx.gp_toolbox(deapx.primitive_set(X.shape[1]), X, y)
    toolbox.register("mutate", mut_hoist_or_grow, pset=toolbox.pset, hoist_rate=hoist_rate)
    return toolbox
