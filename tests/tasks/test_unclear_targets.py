import pickle
import string

import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.tasks import UnclearTargetError, declare_classes, encode_labels

RNG = np.random.default_rng(0)
AGES = np.arange(40, 64).repeat(5)


@pytest.mark.parametrize(
    "y",
    [
        AGES,
        AGES.astype(float),
        AGES.astype(str),
        RNG.integers(100, 1132, 9000) * 100,
        np.minimum(RNG.geometric(0.15, 3000), 30),
        ["hi", "HI", "lo", "lo"],
        ["yes", "yes ", "no"],
    ],
)
def test_an_unclear_target_is_refused_until_it_is_declared(y):
    with pytest.raises(UnclearTargetError, match=r"(cut it|spell them).*Categorical") as caught:
        encode_labels(y)
    assert pickle.loads(pickle.dumps(caught.value)).can_merge == (len(y) < 5)
    for declared in (declare_classes(y), pd.Series(y, dtype="category")):
        classes, codes = encode_labels(declared)
        assert classes[codes].tolist() == list(y)


@pytest.mark.parametrize(
    "classes", [range(10), range(3, 9), range(26), range(1, 16), string.ascii_uppercase, (-1, 100)]
)
def test_ordinary_classes_need_no_declaring(classes):
    assert encode_labels(list(classes) * 5)[0].tolist() == list(classes)


def test_an_estimator_stops_and_both_remedies_work():
    X, y = RNG.normal(size=(40, 2)), ["hi", "HI", "lo", "LO"] * 10
    model = deapx.GPClassifier(population_size=10, generations=1)
    with pytest.raises(ValueError, match="'HI', 'LO', 'hi'"):
        model.fit(X, y)
    assert len(model.fit(X, pd.Categorical(y)).classes_) == 4
    assert len(model.fit(X, pd.Series(y).str.strip().str.lower()).classes_) == 2
