"""Clones and pickles of trees, and of the classes that users build on them."""

import base64
import copy
import pickle
import random
import subprocess
import sys

import cloudpickle
import pytest
from deap import base, creator, gp

import deapx

PSET = deapx.primitive_set(2)
NODES = gp.PrimitiveTree.from_string("add(x0, mul(x1, 2.0))", PSET)
# An evaluated Tree and deapx.clone, as deapx 0.1.0 pickled them.
RELEASED_PICKLE = (
    "gASVcAEAAAAAAACMEGRlYXB4LnRyZWVzLnRyZWWUjARUcmVllJOUXZQojAdkZWFwLmdwlIwJUHJpbWl0aXZllJOUKYGU"
    "Tn2UKIwEbmFtZZSMA2FkZJSMBWFyaXR5lEsCjARhcmdzlF2UKIwIYnVpbHRpbnOUjAZvYmplY3SUk5RoEGWMA3JldJRo"
    "EIwDc2VxlIwNYWRkKHswfSwgezF9KZR1hpRiaASMCFRlcm1pbmFslJOUKYGUTn2UKGgJjARBUkcwlIwFdmFsdWWUjAJ4"
    "MJRoEWgQjAhjb252X2ZjdJRoDowDc3RylJOUdYaUYmgWKYGUTn2UKGgJjAMxLjWUaBpHP/gAAAAAAABoEWgQaByMCGJ1"
    "aWx0aW5zlIwEcmVwcpSTlHWGlGJlhZRSlE59lIwHZml0bmVzc5RoAIwLVHJlZUZpdG5lc3OUk5QpgZR9lIwHd3ZhbHVl"
    "c5RHP+gAAAAAAACFlHNic4aUYmgAjAVjbG9uZZSTlIaULg=="
)


def made(base_class, **attributes):
    return creator.MetaCreator("Made", base_class, attributes)


Least = made(base.Fitness, weights=(-1.0,))


class Stamped(base.Fitness):
    weights = (1.0,)

    def __deepcopy__(self, memo):
        copied = super().__deepcopy__(memo)
        copied.stamp = "copied"
        return copied


class Aged(gp.PrimitiveTree):
    def __deepcopy__(self, memo):
        copied = super().__deepcopy__(memo)
        copied.age = 1
        return copied


def contents(value):
    """Everything that a copy holds, in a form that compares by value."""
    fitness = getattr(value, "fitness", None)
    attributes = {name: each for name, each in vars(value).items() if name != "fitness"}
    items = [*map(contents, value)] if isinstance(value[0], list) else str(value)
    return type(value), items, attributes, fitness and (type(fitness), vars(fitness))


@pytest.mark.parametrize(
    "fitness",
    [
        Least,
        Stamped,
        made(base.ConstrainedFitness, weights=(1.0,)),
        made(base.Fitness, weights=(1.0,), cases=list),
    ],
)
@pytest.mark.parametrize("root", [gp.PrimitiveTree, Aged, deapx.Tree, list])
@pytest.mark.parametrize("noted", [False, True])
def test_a_clone_holds_what_deepcopy_gives(fitness, root, noted):
    items = [made(gp.PrimitiveTree)(NODES), deapx.Tree(NODES[2:])] if root is list else NODES
    original = made(root, fitness=fitness)(items)
    original.fitness.values = (3.0,)
    if noted:
        original.notes = [[1], {"a": 2}]
    copied = deapx.clone(original)
    assert contents(copied) == contents(copy.deepcopy(original))
    assert vars(copied.fitness) == vars(copy.deepcopy(original.fitness))
    assert copied.fitness is not original.fitness
    assert (copied[0] is original[0]) == (root is not list)
    assert not noted or copied.notes[0] is not original.notes[0]


@pytest.mark.parametrize("root", [gp.PrimitiveTree, deapx.Tree])
def test_a_clone_keeps_what_was_one_object_as_one(root):
    tree = made(root, fitness=Least)(NODES)
    tree.score = tree.fitness
    first, second = deapx.clone(made(list)([tree, tree]))
    assert first is second is not tree
    assert first.score is first.fitness is not tree.fitness


def test_a_list_class_with_its_own_state_is_copied_through_that():
    class Forgetful(list):
        def __getstate__(self):
            return {"cache": None}

    original = Forgetful([1])
    original.cache = "large"
    assert deapx.clone(original).cache is None


def test_a_pickle_of_the_released_version_loads():
    tree, clone = pickle.loads(base64.b64decode(RELEASED_PICKLE))
    assert (str(clone(tree)), clone(tree).fitness.values) == ("add(x0, 1.5)", (0.75,))


def test_weights_make_a_toolbox_minimise():
    random.seed(0)
    toolbox = deapx.gp.breeding_toolbox(PSET, weights=(-1.0,))
    toolbox.register("evaluate", lambda tree: (len(tree),))
    population, _ = deapx.evolve(toolbox.population(n=40), toolbox, 0.8, 0.2, 8)
    assert max(tree.fitness for tree in population).values == (1,)


@pytest.mark.parametrize("weights", [-1.0, (), (0,), (float("nan"),), ("-1",)])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights must be a tuple"):
        deapx.gp.breeding_toolbox(PSET, weights=weights)


def test_weighted_trees_and_their_toolbox_pickle_across_processes():
    toolbox = deapx.gp.breeding_toolbox(PSET, weights=[-1, 2])
    tree = toolbox.individual()
    tree.fitness.values = (3.0, 4.0)
    script = (
        "import pickle, sys; tree, toolbox = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump([toolbox.clone(tree), toolbox.individual()], sys.stdout.buffer)"
    )
    sent = pickle.dumps((tree, toolbox))
    copied, new = pickle.loads(subprocess.check_output([sys.executable, "-c", script], input=sent))
    assert contents(copied) == contents(tree) == contents(pickle.loads(cloudpickle.dumps(tree)))
    assert (copied.fitness.wvalues, type(new)) == ((-3.0, 8.0), type(tree))
