import re

import numpy as np
import pandas as pd
import pytest

import deapx

pytestmark = pytest.mark.filterwarnings("ignore::deapx.data.ColumnWarning")


def patients(seed, rows, stretch=1):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "peak": (stretch * rng.exponential(1, rows) * (rng.random(rows) < 0.6)).round(1),
            "place": 48.1372 + stretch * rng.normal(0, 0.001, rows),
            "dose": np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(0, 9 * stretch, rows)),
            "town": rng.choice(["Cork", "Bray", "Naas", None, "Trim"][: 3 + stretch], rows),
            "smokes": rng.random(rows) < 0.3,
        }
    )
    return X, X["peak"] + (X["town"] == "Cork") + X["dose"].isna() + rng.normal(size=rows) > 1


def meets(cell, claim):
    if claim.endswith("missing"):
        return pd.isna(cell) == (claim == "missing")
    if pd.isna(cell):
        return False
    if isinstance(cell, str):
        return cell != claim[4:] if claim.startswith("not ") else cell == claim
    if claim.startswith("at "):
        return cell >= float(claim[9:]) if "least" in claim else cell <= float(claim[8:])
    ends = claim.split(" to ")
    return claim == "anything" or float(ends[0]) <= cell <= float(ends[-1])


@pytest.mark.parametrize(
    "options",
    [{}, {"scale": "minmax"}, {"regions": [{"bounds": {"peak": (1, 3)}, "right_angled": True}]}],
)
def test_the_row_meets_every_condition(options):
    model = deapx.FuzzyClassifier(random_state=0, **options).fit(*patients(0, 300))
    X, _ = patients(1, 60, stretch=2)
    claims = []
    for row in range(len(X)):
        for rule in model.explain(X, row)["rule"]:
            assert "inf" not in rule
            for condition in re.match("if (.*) then", rule)[1].split(" and "):
                name, claim = condition.split(" is ")
                assert meets(X[name][row], claim), (condition, X[name][row])
                claims.append(claim)
    assert claims.count("anything") < len(claims) / 4
    assert "inf" not in model.rules_text()


def test_a_range_is_where_the_term_holds_as_fully_as_on_the_row():
    X = pd.DataFrame({"age": np.linspace(20.0, 100, 81) + 0.001 * np.sin(np.arange(81)) ** 2})
    model = deapx.FuzzyClassifier(3, schedule={"rounds": 0}, scale="minmax")
    model.fit(X.clip(upper=100), X["age"] > 60)
    rules = model.explain(pd.DataFrame({"age": [45.0]}))["rule"].sort_index()
    assert [rule.split(" then")[0] for rule in rules] == [
        "if age is at most 45",
        "if age is 45 to 75",
    ]
