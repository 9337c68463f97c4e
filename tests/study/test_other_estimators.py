"""Studies of scikit-learn's own estimators agree with scikit-learn's own cross-validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

import deapx

X, Y = make_classification(120, 6, flip_y=0.1, shift=5, random_state=0)
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
FRAME = pd.DataFrame({"size": X[:, 0], "colour": np.where(X[:, 1] > 5, "red", "blue")})
FOLDS = KFold(2, shuffle=True, random_state=0)


@pytest.fixture
def aucs(tmp_path):
    def aucs(model, data=(X, Y)):
        study = deapx.Study(datasets=[data], models=[model], runs=1, split=FOLDS)
        results = deapx.run_study(study, tmp_path, jobs=1, progress=False)
        assert results.failures["error"].tolist() == []
        return results.runs["test_auc"].to_numpy()

    return aucs


def searched(*steps):
    return GridSearchCV(make_pipeline(*steps, LogisticRegression()), {}, cv=2)


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (make_pipeline(StandardScaler(copy=False), SVC()), X),
        (SVC(kernel="precomputed"), X @ X.T),
        (searched(SimpleImputer(strategy="constant")), GAPS),
        (searched(make_column_transformer((OneHotEncoder(), ["colour"]))), FRAME),
        (HistGradientBoostingClassifier(max_iter=3, categorical_features=["colour"]), FRAME),
        (FrozenEstimator(LogisticRegression().fit(X, Y)), X),
    ],
    ids=["in place", "kernel", "inner imputer", "inner encoder", "own categories", "frozen"],
)
def test_the_auc_is_cross_val_scores_and_the_table_is_left_alone(aucs, model, table):
    given = table.copy()
    expected = cross_val_score(model, table, Y, cv=FOLDS, scoring="roc_auc")
    np.testing.assert_allclose(aucs(model, (given, Y)), expected)
    np.testing.assert_array_equal(given, table)


def test_margins_between_pairs_are_not_read_as_class_scores(aucs):
    iris = load_iris(return_X_y=True)
    pairs = GridSearchCV(make_pipeline(SVC(decision_function_shape="ovo")), {}, cv=2)
    np.testing.assert_allclose(aucs(pairs, iris), aucs(SVC(), iris))


def test_the_members_of_a_vote_get_seeds_of_their_own(aucs):
    def vote(count):
        return VotingClassifier(
            [(str(n), ExtraTreeClassifier()) for n in range(count)], voting="soft"
        )

    assert (aucs(vote(15)) > aucs(vote(1)) + 0.03).all()


def test_another_frozen_step_is_another_configuration(aucs):
    def keeping(column):
        step = SelectKBest(k=1).fit(np.where(np.arange(6) == column, Y[:, None] + X / 99, X), Y)
        return make_pipeline(FrozenEstimator(step), LogisticRegression())

    for column in (0, 1):
        expected = cross_val_score(
            LogisticRegression(), X[:, [column]], Y, cv=FOLDS, scoring="roc_auc"
        )
        np.testing.assert_allclose(aucs(keeping(column)), expected)


def test_class_weights_of_truth_values_can_be_written_in_toml(aucs):
    written = {"estimator": SVC, "params": {"class_weight": {"true": 9, "false": 1}}}
    np.testing.assert_allclose(aucs(written, (X, Y > 0)), aucs(SVC(class_weight={1: 9})))


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_ignores_groups_is_refused(aucs):
    with pytest.raises(ValueError, match="KFold puts rows of one group in both"):
        aucs(SVC(), {"X": X, "y": Y, "groups": np.arange(len(Y)) % 10})
