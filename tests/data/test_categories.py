import warnings

import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.data import ColumnWarning, TableEncoder


def fit(frame):
    return TableEncoder.fit(frame, names=frame.columns)


def test_text_booleans_and_gaps_worked_by_hand():
    frame = pd.DataFrame(
        {
            "colour": ["red", "blue ", None, "blue"],
            "owner": ["no", "yes", "no", "no"],
            "flag": [True, False, None, True],
            "grade": pd.Categorical([1, 2, 3, 1]),
        }
    )
    encoder = fit(frame)
    assert encoder.feature_names == [
        *("colour=(missing)", "colour=blue", "colour=red", "owner=yes", "flag"),
        *("grade=1", "grade=2", "grade=3"),
    ]
    new = pd.DataFrame([["blue", "yes", None, 2.0], ["pink", "maybe", False, 9.0]])
    with pytest.warns(ColumnWarning, match="never saw"):
        known, unknown = encoder.transform(new).tolist()
    assert known == [0, 1, 0, 1, 1, 0, 1, 0]
    assert unknown == [0.25, 0.5, 0.25, 0.25, 0, 0.5, 0.25, 0.25]


def test_identifiers_and_many_categories_never_silently_become_many_features():
    rows = range(2000)
    frame = pd.DataFrame({"id": [f"p{i}" for i in rows], "town": [f"t{i % 99}" for i in rows]})
    with pytest.warns(ColumnWarning) as caught:
        assert len(fit(frame).feature_names) == 30
    assert ["'id'" in str(caught[0].message), "'town'" in str(caught[1].message)] == [True] * 2
    with pytest.warns(ColumnWarning), pytest.raises(ValueError, match="only identifiers"):
        fit(frame[["id"]])


def test_a_stray_word_among_numbers_is_named():
    with pytest.raises(ValueError, match="'dose' of X holds numbers, but also 'n/k'"):
        fit(pd.DataFrame({"dose": [*map(str, range(50)), "n/k"]}))


@pytest.mark.parametrize("kind", ["GPClassifier", "FuzzyClassifier", "PDIBaggingClassifier"])
def test_every_estimator_learns_from_categories_under_their_names(kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"colour": rng.choice(["red", "blue", "green"], 90), "n": rng.random(90)})
    frame.loc[::7, "n"] = np.nan
    model = getattr(deapx, kind)(random_state=0).fit(frame, frame["colour"] == "red")
    assert model.score(frame, frame["colour"] == "red") == 1
    with pytest.warns(ColumnWarning, match="90 rows: 'pink'"):
        assert np.isfinite(model.predict_proba(frame.assign(colour="pink"))).all()
    member = model.member() if kind == "PDIBaggingClassifier" else model
    is_formula = kind == "GPClassifier"
    assert "colour=" in model.formula_ if is_formula else "colour is red" in member.rules_text(3)


def exported_features(encoder, frame):
    pset = deapx.primitive_set(encoder.feature_names)
    for name in encoder.feature_names:
        namespace, tree = {}, deapx.parse_formula(f"`{name}`", pset)
        formula = deapx.Formula((tree,), pset, encoder, deapx.tasks.IdentityLink(), by_name=True)
        exec(deapx.formulas.write(formula, "numpy"), namespace)
        yield namespace["formula"](frame)


@pytest.mark.parametrize(
    ("trained", "given", "meant"),
    [
        ([False, True], ["TRUE", "FALSE", 1], [True, False, True]),
        ([0, 1, 2], ["1.0", "2e0", "+0"], [1, 2, 0]),
        (["01", "02", "03"], [3, 1.0], ["03", "01"]),
        (["TRUE", "FALSE", "unknown"], [True, False], ["TRUE", "FALSE"]),
        (["red", "green", "blue"], ["Green "], ["green"]),
        (["01", "1", "true"], [1, "01", True, "1.0"], ["1", "01", "true", None]),
        (["AB", "ab"], ["AB", "ab", "Ab"], ["AB", "ab", None]),
        ([2**53, 2**53 + 1, 10], [f"0{2**53 + 1}", "1_0"], [2**53 + 1, None]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*differ only in letter case")
def test_a_category_is_matched_by_spelling_and_then_by_unambiguous_value(trained, given, meant):
    encoder = fit(pd.DataFrame({"c": pd.Categorical(trained)}))
    for cell, category in zip(given, meant, strict=True):
        new = pd.DataFrame({"c": [cell]})
        expected = [[name == f"c={category}" for name in encoder.feature_names]]
        if category is None:
            expected = [[round(1 / len(trained), 2)] * len(encoder.feature_names)]
        with warnings.catch_warnings(record=True, action="always") as caught:
            assert encoder.transform(new).tolist() == expected
        assert [w.category for w in caught] == [ColumnWarning] * (category is None)
        assert np.transpose([*exported_features(encoder, new)]).tolist() == expected


@pytest.mark.filterwarnings("error")
def test_a_pooled_category_is_neither_new_nor_taken_for_one_that_was_kept():
    pooled = ["T1", "rare", *(f"u{n}" for n in range(25))]
    with pytest.warns(ColumnWarning):
        encoder = fit(pd.DataFrame({"c": [f"t{n % 30}" for n in range(90)] + pooled * 2}))
    assert encoder.transform(pd.DataFrame({"c": ["T1", "rare", "T2"]})).sum(1).tolist() == [0, 0, 1]


def test_far_more_unknown_cells_than_training_pooled_draw_a_warning():
    encoder = fit(pd.DataFrame({"c": ["a", "b", "c"] * 30 + ["rare"]}))
    with pytest.warns(ColumnWarning, match="never saw or pooled, in 2 rows"):
        encoder.transform(pd.DataFrame({"c": ["a", "x", "y"]}))


def test_a_gap_that_may_have_been_the_category_na_draws_a_warning():
    encoder = fit(pd.DataFrame({"c": ["NA", "EU", "AS"]}))
    with pytest.warns(ColumnWarning, match="'NA'.*verbatim"):
        encoder.transform(pd.DataFrame({"c": [None, "EU"]}))


def test_lookalikes_in_training_are_merged_if_unicode_says_so_and_otherwise_pointed_out():
    cells = ["K\u00f6ln", "Ko\u0308ln", "Cork", "cork"] * 3
    with pytest.warns(ColumnWarning, match="separate: 'Cork', 'cork'"):
        encoder = TableEncoder.fit(pd.DataFrame({"town": cells}), names=["town"])
    assert encoder.feature_names == ["town=Cork", "town=K\u00f6ln", "town=cork"]
