import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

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
    if named := re.fullmatch(
        r"(?:only partly )?(?:very )?(?:low|medium|high)(?: \((.*)\))?", claim
    ):
        claim = named[1] or "anything"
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
            if rule.startswith("on any row"):
                claims.append("anything")
                continue
            for condition in re.match("if (.*) then", rule)[1].split(" and "):
                name, claim = condition.split(" is ")
                assert meets(X[name][row], claim), (condition, X[name][row])
                claims.append(claim if "(" in claim or "partly" not in claim else "anything")
    assert claims.count("anything") < len(claims) / 4
    assert "inf" not in model.rules_text()


def test_a_range_is_where_the_term_half_holds_or_else_reaches_the_row():
    X = pd.DataFrame({"age": np.linspace(20.0, 100, 81) + 0.001 * np.sin(np.arange(81)) ** 2})
    model = deapx.FuzzyClassifier(3, schedule={"rounds": 0}, scale="minmax")
    model.fit(X.clip(upper=100), X["age"] > 60)
    rules = model.explain(pd.DataFrame({"age": [45.0]}))["rule"].sort_index()
    assert [rule.split(" then")[0] for rule in rules] == [
        "if age is only partly low (at most 45)",
        "if age is medium (40 to 80)",
    ]


def stated(model):
    """Each rule's premise, effect and percentages."""
    lines = re.findall(r"if (.*) then .* ([+-][\d.]+); (.*)", model.rules_text())
    return {text: (float(e), *map(int, re.findall(r"(\d+)%", rest))) for text, e, rest in lines}


def test_a_rule_states_what_it_does_to_the_rows_that_it_covers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"pain": rng.choice(["typical", "other"], 600, p=[0.2, 0.8])})
    typical = X["pain"] == "typical"
    y = rng.random(600) < np.where(typical, 0.8, 0.3)
    model = deapx.FuzzyClassifier(random_state=0).fit(X, y)
    odds, rules = logit(model.predict_proba(X)[:, 1]), stated(model)
    assert set(rules) == {"pain is typical", "pain is other"}
    for rows, (effect, covered, share) in zip(
        [typical, ~typical], [rules["pain is typical"], rules["pain is other"]], strict=True
    ):
        assert effect == pytest.approx(odds[rows].mean() - odds.mean(), abs=0.02)
        assert (covered, share) == (round(100 * rows.mean()), round(100 * y[rows].mean()))


@pytest.mark.parametrize("options", [{}, {"regions": [{"bounds": {"peak": (1, 3)}}]}])
def test_effects_lead_from_the_average_row_to_this_one(options):
    X, y = patients(0, 300)
    model = deapx.FuzzyClassifier(random_state=0, **options).fit(X, y)
    odds = logit(model.predict_proba(X)[:, 1])
    totals = [model.explain(X, row)["effect"].sum() for row in range(5)]
    np.testing.assert_allclose(totals, odds[:5] - odds.mean())


def test_a_rule_that_covers_nearly_every_row_has_hardly_any_effect():
    X, y = patients(0, 300)
    X["town"] = ["Trim"] * 6 + ["Cork"] * 294
    y[:6] = True
    rules = stated(deapx.FuzzyClassifier(random_state=0).fit(X, y))
    assert abs(rules["town is Cork"][0]) < 0.05 < rules["town is Trim"][0]


@pytest.mark.parametrize(("n_classes", "voting"), [(2, "soft"), (3, "soft"), (2, "hard")])
def test_a_vote_is_explained_as_a_sum_that_gives_its_probability(n_classes, voting):
    X, _ = patients(0, 200)
    y = np.where(X["town"] == "Cork", "z", np.where(X["smokes"] & (n_classes > 2), "b", "a"))
    model = deapx.PDIBaggingClassifier(n_estimators=3, voting=voting, random_state=0).fit(X, y)
    row = int(np.argmax(y == "z"))
    table = model.explain(X, row)
    assert table["contribution"].sum() == pytest.approx(model.predict_proba(X)[row, -1])
    assert re.match(r"if .*town is Cork.* then probability of 'z' \+", table["rule"][0])
    assert table["rule"].iloc[-1].startswith("(an average" if voting == "soft" else "(the voting")


def test_a_model_that_kept_no_coverage_estimates_it():
    model = deapx.FuzzyClassifier(random_state=0).fit(*patients(0, 300))
    exact, model.coverage_ = stated(model), None
    estimated = stated(model)
    for text in list(exact)[:10]:
        assert estimated[text] == pytest.approx(exact[text][:2], rel=0.15)


@pytest.mark.parametrize("kind", ["fuzzy", "pdi"])
def test_released_models_explain_themselves(kind):
    model = deapx.load(Path(__file__).parents[1] / f"model_files/fixtures/version1_{kind}.json")
    assert "if dose is low (" in (model if kind == "fuzzy" else model.member()).rules_text(3)
    X = pd.DataFrame(dict.fromkeys(model.feature_names_in_, (0.5,))).assign(colour="blue")
    total = model.explain(X)["contribution"].sum()
    share = model.predict_proba(X)[0, 1]
    assert total == pytest.approx(logit(share) if kind == "fuzzy" else share)


def test_a_column_of_whole_numbers_gets_whole_ranges():
    vessels = np.tile([0, 0, 0, 0, 1, 1, 2, 3], 20)
    model = deapx.FuzzyClassifier(random_state=0).fit(pd.DataFrame({"n": vessels}), vessels > 0)
    ranges = re.findall(r"n is [a-z ]+ \((.*?)\)", model.rules_text())
    assert ranges
    assert not any("." in each for each in ranges)
