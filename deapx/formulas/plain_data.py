"""Trees and primitive sets as plain data."""

import builtins
import keyword
import math
import operator
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from deap import gp

from deapx.trees import Tree, column_names, constant, functions
from deapx.trees.expressions import Expression
from deapx.trees.operations import OPERATIONS
from deapx.trees.primitives import add_constants, has_constants
from deapx.trees.report import why_not_compiled
from deapx.trees.tree import encoding_of
from deapx.trees.vocabulary import vocabulary_of

_TYPES = {kind.__name__: kind for kind in (object, float, int, bool)}
_MODULES = {
    "builtins": builtins,
    "deapx": functions,
    "math": math,
    "numpy": np,
    "operator": operator,
}
_BUILT_IN = {id(function) for operation in OPERATIONS.values() for function in operation.functions}
#: The functions of the built-in operations, by names such as "operator.add".
_FUNCTIONS = {
    f"{prefix}.{name}": function
    for prefix, module in _MODULES.items()
    for name, function in sorted(vars(module).items(), reverse=True)
    if id(function) in _BUILT_IN and not name.startswith("_")
}
_FUNCTION_NAMES = {id(function): name for name, function in _FUNCTIONS.items()}


def describe_pset(pset: gp.PrimitiveSetTyped) -> dict[str, Any]:
    """Return all of a set but the primitives that are not compiled, and ephemerals' generators."""
    primitives, terminals = [], []
    for node in pset.mapping.values():
        if isinstance(node, gp.Primitive):
            if function := _describe_function(pset, node):
                primitives.append([node.name, function, _type_names([node.ret, *node.args])])
        elif isinstance(node, gp.Terminal) and node.value not in pset.arguments:
            name = node.value if node.conv_fct is str else None
            value = node.value if name is None else pset.context.get(name)
            if isinstance(value, Real | np.bool_):
                terminals.append([name, value, *_type_names([node.ret])])
    return {
        "name": str(pset.name),
        "typed": not isinstance(pset, gp.PrimitiveSet),
        "arguments": list(pset.arguments),
        "columns": column_names(pset),
        "types": _type_names([pset.ret, *(pset.mapping[name].ret for name in pset.arguments)]),
        "primitives": primitives,
        "terminals": terminals,
        "constants": has_constants(pset),
    }


def _describe_function(pset: gp.PrimitiveSetTyped, node: gp.Primitive) -> Any:
    """Return a built-in function's name, a traced one's steps, or None."""
    if name := _FUNCTION_NAMES.get(id(pset.context.get(node.name))):
        return name
    expression = vocabulary_of(pset).trace_of(node.name, node.arity).expression
    return expression and expression.to_data()


def build_pset(data: dict[str, Any]) -> gp.PrimitiveSetTyped:
    """The reverse of `describe_pset`."""
    result, *inputs = (_TYPES[name] for name in data["types"])
    if data["typed"]:
        pset = gp.PrimitiveSetTyped(data["name"], inputs, result)
    else:
        pset = gp.PrimitiveSet(data["name"], len(inputs))
    # Every name is checked, since gp.compile would later run it as code.
    for name, function, types in data["primitives"]:
        result, *inputs = (_TYPES[each] for each in types)
        named = isinstance(function, str)
        function = _FUNCTIONS[function] if named else Expression.from_data(function, len(inputs))
        gp.PrimitiveSetTyped.addPrimitive(pset, function, inputs, result, _name(name))
    for name, value, kind in data["terminals"]:
        gp.PrimitiveSetTyped.addTerminal(pset, _number(value), _TYPES[kind], name and _name(name))
    if data["constants"]:
        add_constants(pset)
    names = zip(pset.arguments, map(_name, data["arguments"]), strict=True)
    pset.renameArguments(**{old: new for old, new in names if old != new})
    pset.column_names = dict(zip(pset.arguments, map(str, data["columns"]), strict=True))
    return pset


def describe_tree(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, saved: gp.PrimitiveSetTyped
) -> list[Any]:
    """Return the nodes in prefix order: a name, a float, or a number and its type.

    ``saved`` is ``pset`` as it will be loaded.
    """
    nodes: list[Any] = []
    for node in tree:
        if isinstance(node, gp.Primitive) or node.conv_fct is str:
            nodes.append(node.name if isinstance(node, gp.Primitive) else node.value)
            savable = nodes[-1] in saved.mapping
        else:
            plain = isinstance(node.value, float) and node.ret is object
            nodes.append(node.value if plain else [node.value, *_type_names([node.ret])])
            savable = isinstance(node.value, Real | np.bool_)
        if not savable:
            raise ValueError(
                f"The tree uses your own primitive or terminal {node.name!r}, which a model file "
                f"cannot hold: {why_not_compiled(pset, node)}. Use pickle or joblib instead."
            )
    return nodes


def build_tree(nodes: list[Any], pset: gp.PrimitiveSetTyped) -> Tree:
    """The reverse of `describe_tree`."""
    tree = Tree(
        pset.mapping[node]
        if isinstance(node, str)
        else constant(node)
        if isinstance(node, float)
        else gp.Terminal(_number(node[0]), False, _TYPES[node[1]])
        for node in nodes
    )
    encoding_of(tree)  # refuses nodes that do not form one tree
    return tree


def _type_names(types: Iterable[type]) -> list[str]:
    names = []
    for kind in types:
        if kind not in _TYPES.values():
            raise ValueError(
                f"The primitive set has your own type {kind.__name__}, which a model file cannot "
                "hold. Use pickle or joblib instead."
            )
        names.append(kind.__name__)
    return names


def _name(name: Any) -> str:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(f"{name!r} in the primitive set is not a Python identifier")
    return name


def _number(value: Any) -> Any:
    if not isinstance(value, Real | np.bool_):
        raise ValueError(f"{value!r} is not a number")
    return value
