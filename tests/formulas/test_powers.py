import ast
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
from deap import gp

import deapx
from deapx.data import TableEncoder
from deapx.formulas import write
from deapx.tasks import IdentityLink

NAMES = ["a", "b", "r"]
PSET = deapx.primitive_set(
    NAMES, functions=["add", "sub", "mul", "div", "neg", "sqrt", "log", "exp"]
)
PSET.addPrimitive(np.float_power, 2, name="pow")
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (30, 3)), columns=NAMES)


def plain_formula(text):
    nodes = deapx.parse_formula(text, PSET)
    tree = deapx.Tree(
        gp.Terminal(2, False, object) if getattr(node, "value", None) == 2 else node
        for node in nodes
    )
    return deapx.Formula((tree,), PSET, TableEncoder.fit(X), IdentityLink(), guarded=False)


@pytest.mark.parametrize(
    ("prefix", "text"),
    [
        ("div(a, pow(r, 2))", "a / r**2"),
        ("neg(pow(a, 2.0))", "-a**2"),
        ("pow(neg(a), -0.5)", "(-a)**-0.5"),
        ("pow(-2.0, a)", "(-2)**a"),
        ("sub(b, mul(pow(2.0, a), b))", "b - 2**a * b"),
        ("pow(a, pow(b, r))", "a**b**r"),
        ("pow(pow(a, b), r)", "(a**b)**r"),
        ("mul(pow(a, neg(pow(b, r))), a)", "a**-b**r * a"),
        ("pow(mul(a, b), div(a, b))", "(a * b)**(a / b)"),
    ],
)
def test_powers_print_with_the_fewest_brackets_and_read_back(prefix, text):
    assert deapx.formula_text(deapx.Tree.from_string(prefix, PSET), PSET) == text
    assert deapx.formula_text(deapx.parse_formula(text, PSET), PSET) == text


def test_python_and_the_parser_read_powers_as_they_were_printed():
    pset = deapx.primitive_set(NAMES, functions=["add", "mul", "neg"], constants=False)
    pset.addPrimitive(np.float_power, 2, name="pow")
    words = {ast.Add: "add", ast.Mult: "mul", ast.Pow: "pow"}

    def prefix(node):
        if isinstance(node, ast.BinOp):
            return f"{words[type(node.op)]}({prefix(node.left)}, {prefix(node.right)})"
        return node.id if isinstance(node, ast.Name) else f"neg({prefix(node.operand)})"

    random.seed(0)
    for _ in range(200):
        tree = deapx.Tree(gp.genHalfAndHalf(pset, 1, 4))
        text = deapx.formula_text(tree, pset)
        assert prefix(ast.parse(text, mode="eval").body) == str(tree)
        assert deapx.parse_formula(text, pset) == tree


def test_latex_brackets_a_base_that_could_be_misread():
    tree = deapx.parse_formula("(a / 3)**(b + 1) - 1e-9**2", PSET)
    assert deapx.formula_latex(tree, PSET) == (
        r"\left(\frac{\text{a}}{3}\right)^{\text{b} + 1} - \left(1 \times 10^{-9}\right)^{2}"
    )


def test_an_unguarded_formula_is_plain_mathematics():
    formula = plain_formula("6.674e-11 * a / r**2 + sqrt(a) * log(b) + exp(r)")
    a, b, r = sympy.symbols(NAMES, real=True)
    expected = 6.674e-11 * a / r**2 + sympy.sqrt(a) * sympy.log(b) + sympy.exp(r)
    assert write(formula, "sympy") == expected
    assert write(formula, "latex") == (
        r"\frac{6.674 \times 10^{-11} \cdot \text{a}}{\text{r}^{2}}"
        r" + \sqrt{\text{a}} \cdot \ln\left(\text{b}\right) + \exp\left(\text{r}\right)"
    )
    guarded = replace(formula, guarded=True)
    assert "where" in write(guarded, "latex")
    assert write(guarded, "sympy") != expected
    assert write(guarded, "numpy") == write(formula, "numpy")


def test_a_formula_with_powers_saves_and_exports(tmp_path):
    deapx.save(plain_formula("3.5 * a / r**2 - b**-1.5"), tmp_path / "law.json")
    formula, module = deapx.load(tmp_path / "law.json"), {}
    assert (str(formula), formula.guarded) == ("3.5 * a / r**2 - b**-1.5", False)
    exec(write(formula, "numpy"), module)
    for predictions in formula.predict(X), module["predict"](X):
        np.testing.assert_allclose(predictions, 3.5 * X.a / X.r**2 - X.b**-1.5)
