import math
import operator
import random
import re
import sys

import numpy as np
import pytest
import sympy
from deap import gp
from matplotlib.mathtext import MathTextParser

import deapx
from deapx.trees import FUNCTIONS, constant

NAMES = ["a", "mean radius", "log", "np", "inf", "x`y", "'\"\n\\$%_{", "a", "größe", "", "2"]
ODD = deapx.primitive_set(NAMES, functions=FUNCTIONS)
PSET = deapx.primitive_set(["a", "b"], functions=FUNCTIONS)


def rows(width, values=(0.0, 1.0, -1.0, 0.37, -2.5, 3.1)):
    return np.random.default_rng(0).choice(values, (80, width))


def random_trees(pset, count, depth=4):
    """Trees with many zeros and ones, where protection and simplification come into play."""
    random.seed(0)
    for _ in range(count):
        yield deapx.Tree(
            constant(random.choice([0, 1, -2, node.value]))
            if isinstance(getattr(node, "value", None), float)
            else node
            for node in gp.genHalfAndHalf(pset, 0, depth)
        )


def values(tree, pset, X):
    return deapx.evaluate_trees([tree], pset, X)[0]


def run(source, X):
    namespace = {}
    exec(source, namespace)
    return namespace["formula"](X)


def parse(text):
    return deapx.parse_formula(text, PSET)


@pytest.mark.parametrize(
    ("prefix", "text"),
    [
        ("add(a, mul(-2.0, b))", "a - 2 * b"),
        ("sub(a, mul(mul(-2.0, b), a))", "a + 2 * b * a"),
        ("add(a, div(-2.0, b))", "a + -2 / b"),
        ("add(a, add(-2.0, b))", "a + (-2 + b)"),
        ("mul(neg(add(a, b)), neg(neg(b)))", "-(a + b) * -(-b)"),
    ],
)
def test_signs_move_only_where_that_is_exact(prefix, text):
    assert deapx.formula_text(deapx.Tree.from_string(prefix, PSET), PSET) == text


def test_digits_round_constants_and_scaling():
    tree, scaling = parse("1.23456 * a + 123456 * b"), [(-9.8765, 2.0), (0, 1)]
    text = deapx.formula_text(tree, PSET, scaling=scaling, digits=3)
    assert text == "1.23 * ((a + 9.88) / 2) + 123000 * b"
    with pytest.raises(ValueError, match="digits"):
        deapx.formula_text(tree, PSET, digits=0)
    with pytest.raises(ValueError, match="scaling"):
        deapx.formula_text(tree, PSET, scaling=[(0, 1), (0, 0)])


def test_other_functions_never_read_as_the_protected_ones():
    pset = gp.PrimitiveSet("main", 1)
    pset.addPrimitive(operator.truediv, 2, name="div")
    pset.addPrimitive(math.sqrt, 1)
    pset.addPrimitive(lambda x: x + 1, 1, name="log")
    pset.addTerminal(math.pi, name="pi")
    tree = deapx.Tree.from_string("div(sqrt(pi), log(ARG0))", pset)
    text = deapx.formula_text(tree, pset)
    assert text == "np.divide(np.sqrt(pi), own.log(ARG0))"
    assert deapx.parse_formula(text, pset) == tree
    assert r"\frac" not in deapx.formula_latex(tree, pset)
    expression = deapx.formula_sympy(tree, pset)
    assert sympy.lambdify([*expression.free_symbols], expression)(1) == pytest.approx(0.886227)
    with pytest.raises(ValueError, match="lacks deapx's 'div'"):
        deapx.parse_formula("pi / 2", pset)
    module = {}
    exec(deapx.formula_numpy(tree, pset), module)
    assert module["formula"]([[1]]) == pytest.approx(0.886227)


@pytest.mark.parametrize("pset", [ODD, deapx.primitive_set(2, functions=["add", "mul"])])
def test_text_reads_back_with_the_same_values(pset):
    X = rows(len(pset.arguments))
    for tree in random_trees(pset, 200):
        text = deapx.formula_text(tree, pset)
        twin = deapx.parse_formula(text, pset)
        np.testing.assert_array_equal(values(twin, pset, X), values(tree, pset, X), text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + `mean radios`", "position 5 .*Did you mean 'mean radius'"),
        ("sqr(a)", "position 1 .*Did you mean 'sqrt'"),
        ("a ** 2", "position 3 .*no power"),
        ("a * * 2", "position 5 "),
        ("2a", "position 2 "),
        ("(a + 1", "position 1 .*never closed"),
        ("a + `b", "position 5 .*never closed"),
        ("a)", "position 2 "),
        ("(a, a)", "position 3 "),
        ("min(a)", "takes 2"),
        ("", "it ends"),
        ("1e999", "too large"),
        ("print('a')", "no function 'print'"),
        pytest.param("(" * 1001 + "a" + ")" * 1001, "limit of 1,000", id="nested"),
        pytest.param("a+" * 500_000 + "a", "limit of 1,000,000", id="long"),
    ],
)
def test_mistakes_are_placed_and_named(text, message):
    with pytest.raises(ValueError, match=message):
        deapx.parse_formula(text, ODD)


def test_typed_sets_are_checked_and_exported():
    pset = gp.PrimitiveSetTyped("main", [float, float], float)
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(operator.and_, [bool, bool], bool)
    pset.addPrimitive(max, [float, float], float)
    pset.addPrimitive(np.where, [bool, float, float], float, name="where")
    text = "np.where(np.bitwise_and(np.less(ARG0, 1), np.less(0, ARG1)), builtins.max(ARG0, 0), 5)"
    tree, X = deapx.parse_formula(text, pset), rows(2)
    expected = [max(a, 0) if a < 1 and b > 0 else 5 for a, b in X]
    assert run(deapx.formula_numpy(tree, pset), X).tolist() == expected
    with pytest.raises(ValueError, match="type bool, not float"):
        deapx.parse_formula("np.where(ARG0, 1, 2)", pset)


def test_numpy_source_gives_the_values_in_the_users_units():
    X, scaling = rows(len(NAMES)), np.array([(1.0, 2.0)] * len(NAMES))
    for tree in random_trees(ODD, 100):
        source = deapx.formula_numpy(tree, ODD, scaling=scaling)
        assert re.findall(r"import .*", source) == ["import numpy as np"]
        expected = values(tree, ODD, (X - 1) / 2)
        np.testing.assert_allclose(run(source, X), expected, rtol=1e-9, atol=1e-12, err_msg=source)


@pytest.mark.parametrize(
    "text",
    [" + ".join(["a / b * 0.3"] * 1500), "softsign(a - " * 1000 + "b" + ")" * 1000],
    ids=["long", "deep"],
)
def test_thousands_of_nodes_need_no_recursion(text):
    tree, X = deapx.simplify(parse(text), PSET), rows(2)
    assert deapx.formula_text(tree, PSET) == text
    source = deapx.formula_numpy(tree, PSET)
    np.testing.assert_array_equal(run(source, X), values(tree, PSET, X))
    assert "part[5]" not in source


def test_sympy_gives_the_values():
    symbols, X = sympy.symbols("a b", real=True), rows(2, (0.0, 0.37, -2.5, 3.1))
    for tree in random_trees(PSET, 60, depth=3):
        function = sympy.lambdify(symbols, deapx.formula_sympy(tree, PSET), "numpy")
        np.testing.assert_allclose(function(*X.T), values(tree, PSET, X), rtol=1e-9, atol=1e-12)


def test_sympy_keeps_protection_when_substituting_rewriting_and_differentiating():
    a, b = sympy.symbols("a b", real=True)
    expression = deapx.formula_sympy(parse("a / b + log(b) + softsign(a) + sqrt(a)"), PSET)
    for form in expression, expression.rewrite(sympy.Piecewise):
        assert form.subs({a: -4, b: 0}) == 1 + 0 - sympy.Rational(4, 5) + 2
    assert expression.diff(b).subs({a: 3, b: 2}) == sympy.Rational(-1, 4)


def test_a_missing_sympy_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sympy", None)
    monkeypatch.delitem(sys.modules, "deapx.formulas.writers.sympy_functions", raising=False)
    with pytest.raises(ImportError, match=r"deapx\[sympy\]"):
        deapx.formula_sympy(parse("a"), PSET)


def test_latex_states_the_protection_and_escapes_names():
    pset = deapx.primitive_set(["a_1", r"5% \x"], functions=FUNCTIONS)
    tree = deapx.parse_formula(r"sqrt(a_1) / `5% \x` + -2e-9 * (a_1 + 1)", pset)
    assert deapx.formula_latex(tree, pset, digits=2) == (
        r"\frac{\sqrt{\left|\text{a\_1}\right|}}{\text{5\% \textbackslash{}x}}"
        r" - 2 \times 10^{-9} \cdot \left(\text{a\_1} + 1\right)"
        r" \quad \text{where } \frac{u}{0} = 1"
    )
    assert "where" not in deapx.formula_latex(parse("a / 2"), PSET)
    for tree in random_trees(PSET, 12, depth=2):
        MathTextParser("path").parse(f"${deapx.formula_latex(tree, PSET, digits=2)}$")


@pytest.mark.parametrize(
    ("text", "simpler"),
    [
        ("(a - a) + b * (3 - 2)", "b"),
        ("a / (b - b) + softsign(a) * 0", "1"),
        ("if_positive(-1, a, max(b, b))", "b"),
        ("a * b - a * b", "a * b - a * b"),  # NaN where the product overflows
        ("a + 0.1 + 0.2", "a + 0.1 + 0.2"),
    ],
)
def test_simplify_by_hand(text, simpler):
    assert deapx.formula_text(deapx.simplify(parse(text), PSET), PSET) == simpler


def test_simplify_keeps_every_value_even_on_extreme_rows():
    X, removed = rows(2, (0.0, -0.0, 1.0, -0.7, 1.7e308, -1e200, 5e-324)), 0
    for tree in random_trees(PSET, 400):
        simpler = deapx.simplify(tree, PSET)
        np.testing.assert_array_equal(values(simpler, PSET, X), values(tree, PSET, X), str(tree))
        assert len(simpler) <= len(tree)
        removed += len(tree) - len(simpler)
    assert removed > 200


def test_simplify_keeps_the_sign_of_zero_for_an_unprotected_division():
    pset = deapx.primitive_set(["a"])
    pset.addPrimitive(np.divide, 2)
    tree = deapx.simplify(deapx.parse_formula("np.divide(1 + 1, a * 0)", pset), pset)
    assert values(tree, pset, [[1.0], [-1.0]]).tolist() == [math.inf, -math.inf]


def test_feature_counts_are_commonest_first():
    counts = deapx.feature_counts(deapx.parse_formula("a + `log` * `log` - 2", ODD), ODD)
    assert list(counts.items()) == [("log", 2), ("a", 1)]
