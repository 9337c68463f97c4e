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
    assert encoder.transform(new).tolist() == [[0, 1, 0, 1, 1, 0, 1, 0], [0] * 8]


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
    assert np.isfinite(model.predict_proba(frame.assign(colour="pink"))).all()
    member = model.member() if kind == "PDIBaggingClassifier" else model
    assert "colour=" in (model.formula_ if kind == "GPClassifier" else member.rules_text(3))
