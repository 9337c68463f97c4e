"""The guards on tables and labels, behind scikit-learn's wrappers, which strip names and types."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import deapx
from deapx.data import ColumnWarning, TableEncoder, keep_columns

RNG = np.random.default_rng(0)


def test_the_advice_for_keeping_a_column_in_a_pipeline_works():
    X, y = np.c_[np.arange(100), RNG.normal(size=100)], np.arange(100) > 50
    with pytest.warns(ColumnWarning, match="FunctionTransformer"):
        make_pipeline(SimpleImputer(), deapx.FuzzyClassifier()).fit(X, y)
    keep = FunctionTransformer(keep_columns, kw_args={"names": ["x0"]})
    assert (
        make_pipeline(SimpleImputer(), keep, deapx.FuzzyClassifier()).fit(X, y).score(X, y) > 0.95
    )


def test_many_uneven_classes_may_be_numbered_by_a_wrapper():
    y = np.repeat([f"class {letter}" for letter in "abcdefghijklmnopqrstuvwx"], [200] + [15] * 23)
    model = deapx.GPClassifier(population_size=5, generations=0)
    shares = cross_val_predict(model, RNG.normal(size=(len(y), 2)), y, cv=2, method="predict_proba")
    assert shares.shape == (len(y), 24)


def test_people_with_two_rows_each_are_numbered_not_measured():
    X = pd.DataFrame({"subject": np.arange(200) // 2, "noise": RNG.normal(size=200)})
    with pytest.warns(ColumnWarning, match="'subject'"):
        assert TableEncoder.fit(X, names=X.columns).feature_names == ["noise"]
