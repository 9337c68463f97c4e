import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import deapx


def tripled_noise(columns):
    rng = np.random.default_rng(0)
    return np.tile(rng.normal(size=(60, columns)), (3, 1)), np.tile(np.arange(60) % 2, 3)


def test_copies_do_not_make_the_fuzzy_learner_sure_of_noise():
    model = deapx.FuzzyClassifier(random_state=0).fit(*tripled_noise(100))
    new = np.random.default_rng(1).normal(size=(500, 100))
    assert np.abs(model.predict_proba(new) - 0.5).mean() < 0.12


def test_pdi_validates_on_rows_whose_copies_it_never_saw():
    model = deapx.PDIBaggingClassifier(KNeighborsClassifier(1), theta=0.9, random_state=0)
    assert model.fit(*tripled_noise(5)).ensemble_.validation_accuracy[0] < 0.8
