import tracemalloc
import warnings

import numpy as np
from sklearn.naive_bayes import GaussianNB

import deapx
from deapx.study.running import measures
from deapx.tasks import CLASSIFICATION


class Worried(GaussianNB):
    def fit(self, X, y):
        for text in ("first", "second", "first"):
            warnings.warn(text, stacklevel=1)
        return super().fit(X, y)


def test_every_warning_is_kept_and_reported(tmp_path):
    study = deapx.Study(datasets=["wine"], models=[Worried], runs=2)
    results = deapx.run_study(study, tmp_path, jobs=1, progress=False)
    assert set(results.runs["warning"]) == {"UserWarning: first\nUserWarning: second"}
    assert "In 2 runs: UserWarning: second" in deapx.write_report(results).read_text("utf-8")


def test_curves_hold_a_few_generations_at_a_time(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(5000, 3)), np.arange(5000) % 4
    model = deapx.GPClassifier(population_size=10, generations=40, random_state=0).fit(X, y)

    def curves():
        tracemalloc.start()
        parts = {"train": np.arange(4000), "test": np.arange(4000, 5000)}
        result = list(measures.curves(model, CLASSIFICATION, X, y, parts).values())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result, peak

    whole, large = curves()
    monkeypatch.setattr(measures, "_MAX_VALUES", 40_000)
    pieced, small = curves()
    np.testing.assert_array_equal(pieced, whole)
    assert small < large / 4
