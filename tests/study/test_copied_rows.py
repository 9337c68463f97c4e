import numpy as np
import pytest
from sklearn import model_selection
from sklearn.neighbors import KNeighborsClassifier

import deapx
from deapx.study.design.plan import plan

RNG = np.random.default_rng(0)
NOISE, LABELS = RNG.normal(size=(100, 4)), np.arange(100) % 2
X, Y, ORIGINAL = np.tile(NOISE, (3, 1)), np.tile(LABELS, 3), np.tile(np.arange(100), 3)
NEAREST = KNeighborsClassifier(1)


def splits(dataset, split):
    (cell,) = plan(deapx.Study(datasets=[dataset], models=[NEAREST], split=split))
    return [cell.source.divide(*cell.source.rows(0), 0, fold) for fold in range(cell.folds)]


@pytest.mark.parametrize("dataset", [(X, Y), {"generator": lambda random_state: (X, Y)}])
@pytest.mark.parametrize(
    "split",
    [
        *("holdout", "fixed", "kfold", "bootstrap"),
        model_selection.KFold(3),
        model_selection.LeaveOneOut(),
        model_selection.PredefinedSplit(RNG.integers(5, size=300)),
    ],
)
def test_no_test_row_has_a_copy_in_training(dataset, split):
    for train, test in splits(dataset, split):
        assert len(train) > 100
        assert len(test) > 0
        assert not set(ORIGINAL[train]) & set(ORIGINAL[test])


def test_folds_still_test_each_row_once():
    assert sorted(np.concatenate([test for _, test in splits((X, Y), "kfold")])) == [*range(300)]


def test_a_splitter_with_groups_keeps_its_test_rows():
    groups, splitter = np.arange(300) % 7, model_selection.GroupKFold(7)
    ours = splits({"X": X, "y": Y, "groups": groups}, splitter)
    for (train, test), theirs in zip(ours, splitter.split(X, Y, groups), strict=True):
        assert test.tolist() == theirs[1].tolist()
        assert set(train) < set(theirs[0])


@pytest.mark.parametrize("table", [NOISE, RNG.integers(2, size=(100, 3))])
@pytest.mark.parametrize("kind", ["holdout", "kfold", "bootstrap"])
def test_a_table_without_copies_is_split_plainly(table, kind):
    plain = splits((table, LABELS), {"kind": kind, "copies": "ignore"})
    np.testing.assert_equal(splits((table, LABELS), kind), plain)


def test_noise_scores_as_noise_and_the_copies_are_counted(tmp_path, capsys):
    study = deapx.Study(datasets=[(X, Y)], models=[NEAREST])
    results = deapx.run_study(study, tmp_path, jobs=1)
    assert results.runs["test_auc"].mean() < 0.6
    assert results.copies == {"data": 200}
    assert "200 copied rows" in capsys.readouterr().err
    assert "200 copied rows" in deapx.write_report(results).read_text("utf-8")
    study = deapx.Study(datasets=[(X, Y)], models=[NEAREST], split={"copies": "ignore"})
    assert deapx.run_study(study, tmp_path, jobs=1).runs["test_auc"].mean() > 0.9


def test_a_split_that_copies_make_impossible_names_a_way_out():
    splitter = model_selection.PredefinedSplit(np.arange(300) // 100)
    with pytest.raises(ValueError, match='copies = "ignore"'):
        splits((X, Y), splitter)
    assert len(splits((X, Y), {"splitter": splitter, "copies": "ignore"})) == 3
