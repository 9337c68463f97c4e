from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from deapx.study import (
    bias_variance_table,
    compare,
    mean_intervals,
    rank_across_datasets,
    summarize,
)
from deapx.study.analysis.comparison import holm

TESTS = ["corrected_t", "t", "wilcoxon"]
# Extra hours of sleep under two drugs (Student, 1908), and Darwin's paired maize heights.
SLEEP = {
    "a": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    "b": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
}
MAIZE = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]


def runs_of(scores, dataset="d"):
    rows = [(c, run, value) for c, values in scores.items() for run, value in enumerate(values)]
    runs = pd.DataFrame(rows, columns=["config", "run", "test_auc"])
    runs = runs.assign(dataset=dataset, fold=0, n_train=75, n_test=25, size=np.nan)
    return runs.assign(train_accuracy=0.9, test_accuracy=runs["test_auc"])


def across(table):
    return pd.concat(
        runs_of({config: [value] for config, value in zip("abcd", row, strict=False)}, f"d{i}")
        for i, row in enumerate(table)
    )


def test_summary_matches_a_case_worked_by_hand():
    runs = runs_of({"a": [0.7, 0.75, 0.8]}).assign(size=[3, 5, 10])
    row = summarize(runs).loc["d", "a"]
    half = 4.302653 * 0.05 * (1 / 3 + 25 / 75) ** 0.5
    expected = {
        "n": 3,
        "test_auc": 0.75,
        "test_auc_low": 0.75 - half,
        "test_auc_high": 0.75 + half,
        "best_test_auc": 0.8,
        "train_accuracy": 0.9,
        "train_accuracy_sd": 0,
        "best_train_accuracy": 0.9,
        "test_accuracy": 0.75,
        "test_accuracy_sd": 0.05,
        "best_test_accuracy": 0.8,
        "size": 6,
        "overfit": 0.15,
        "overfit_low": 0.15 - half,
        "overfit_high": 0.15 + half,
        "bias_error": 0.25,
    }
    assert row.to_dict() == pytest.approx(expected, abs=1e-6)


def test_only_independent_data_sets_get_the_plain_interval():
    values = [0.7, 0.72, 0.8, 0.75]
    runs = pd.concat([runs_of({"a": values}, name) for name in ("drawn", "real")])
    drawn, real = mean_intervals(runs, "dataset", independent={"drawn"}).itertuples()
    assert (drawn.low, drawn.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert real.high - real.low == pytest.approx((drawn.high - drawn.low) * (1 + 4 / 3) ** 0.5)


def test_pooling_copies_of_a_configuration_adds_no_confidence():
    values = np.array([0.7, 0.72, 0.8, 0.75])
    one = mean_intervals(runs_of({"a": values}), "dataset").iloc[0]
    two = mean_intervals(runs_of({"a": values - 0.1, "b": values + 0.1}), "dataset").iloc[0]
    assert (two.low, two.high, two.n) == pytest.approx((one.low, one.high, 8))


def test_data_sets_are_fixed_strata_of_equal_weight():
    hard, easy = np.array([0.5, 0.52, 0.57]), np.array([0.9, 0.91, 0.93, 0.95, 0.9])
    runs = pd.concat([runs_of({"a": hard}, "hard"), runs_of({"a": easy}, "easy")])
    row = mean_intervals(runs, "config", independent=True).iloc[0]
    welch = stats.ttest_ind(hard / 2, -easy / 2, equal_var=False).confidence_interval()
    assert (row.low, row.high) == pytest.approx(welch)


def test_a_data_set_with_one_split_leaves_the_interval_unknown():
    runs = pd.concat([runs_of({"a": [0.5, 0.6, 0.7]}, "x"), runs_of({"a": [0.8]}, "y")])
    row = mean_intervals(runs, "config").iloc[0]
    assert row["mean"] == pytest.approx(0.7)
    assert row[["low", "high"]].isna().all()


def test_auc_limits_stay_between_zero_and_one():
    row = mean_intervals(runs_of({"a": [0.2, 0.9]}), "config").iloc[0]
    assert (row.low, row.high) == (0, 1)


def test_fits_without_a_factor_are_summarised_but_not_compared():
    runs = runs_of({"a": [0.6, 0.7], "b": [0.7, 0.9], "c": [0.1, 0.3]})
    runs["depth"] = runs["config"].map({"a": 2, "b": "auto"})
    assert summarize(runs, "depth")["test_auc"].tolist() == pytest.approx([0.65, 0.8, 0.2])
    assert compare(runs, "depth")[["first", "second"]].to_numpy().tolist() == [[2, "auto"]]
    assert rank_across_datasets(runs, "depth").mean_ranks.to_dict() == {"auto": 1, 2: 2}


def test_t_test_reproduces_students_sleep_data():
    row = compare(runs_of(SLEEP), test="t").iloc[0]
    assert (row.difference, row.low, row.high) == pytest.approx((-1.58, -2.4598858, -0.7001142))
    assert row.p_value == pytest.approx(0.002833, abs=1e-6)
    assert compare(runs_of(SLEEP), independent=True).p_value[0] == row.p_value


def test_corrected_t_inflates_the_variance_by_the_share_of_test_rows():
    expected = 2 * stats.t.sf(4.062128 / (1 + 10 * 25 / 75) ** 0.5, 9)
    assert compare(runs_of(SLEEP)).p_value[0] == pytest.approx(expected, rel=1e-5)


def test_wilcoxon_reproduces_darwins_maize_data():
    table = compare(runs_of({"crossed": MAIZE, "selfed": [0] * 15}), test="wilcoxon")
    assert table.p_value[0] == pytest.approx(1352 / 2**15)


@pytest.mark.parametrize(("n", "method"), [(14, "exact"), (90, "asymptotic")])
def test_pairs_with_gaps_ties_and_shuffled_rows_match_scipy(n, method, monkeypatch):
    monkeypatch.setattr("deapx.study.analysis.comparison._BLOCK", 4 * n)
    rng = np.random.default_rng(0)
    counts = {config: rng.integers(30, 60, n).astype(float) for config in "abcde"}
    for values in counts.values():
        values[rng.choice(n, 2)] = np.nan
    runs = runs_of({c: values / 70 for c, values in counts.items()}).sample(frac=1, random_state=0)
    t_table, rank_table = (
        compare(runs, test="t"),
        compare(runs.dropna(subset="test_auc"), test="wilcoxon"),
    )
    assert len(t_table) == 10
    for row, rank_p in zip(t_table.itertuples(), rank_table.p_value, strict=True):
        x, y = counts[row.first], counts[row.second]
        x, y = x[~np.isnan(x + y)], y[~np.isnan(x + y)]
        assert row.n == len(x)
        assert row.p_value == pytest.approx(stats.ttest_rel(x, y).pvalue)
        assert rank_p == pytest.approx(stats.wilcoxon(x, y, method=method).pvalue)
        assert row.a12 == pytest.approx(np.mean((x[:, None] > y) + (x[:, None] == y) / 2))


def test_holm_matches_a_case_worked_by_hand():
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_holm_is_applied_within_each_data_set_to_the_pairs_asked_for():
    rng = np.random.default_rng(0)
    scores = {"a": rng.random(9) + 1, "b": rng.random(9), "c": rng.random(9)}
    table = compare(pd.concat([runs_of(scores, "x"), runs_of(scores, "y")]), reference="b")
    assert table["first"].tolist() == ["a", "c", "a", "c"]
    assert set(table["second"]) == {"b"}
    assert table.p_holm.tolist() == pytest.approx(table.p_value * [2, 1, 2, 1])


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize(
    ("a", "b", "p_value"),
    [
        ([0.9], [0.5], np.nan),
        ([0.9] * 30, [0.8] * 30, np.nan),
        (np.linspace(0.2, 0.9, 30), np.linspace(0.1, 0.8, 30), np.nan),
        ([0.9, np.nan], [np.inf, 0.5], np.nan),
        ([0.1 + 0.2, 0.7] * 15, [0.3, 0.7] * 15, 1),
    ],
)
def test_degenerate_pairs_are_never_significant(a, b, p_value, test):
    row = compare(runs_of({"a": a, "b": b}), test=test).iloc[0]
    assert (row.p_value, row.p_holm) == pytest.approx((p_value, p_value), nan_ok=True)
    assert not row.low > 0


def test_a_missing_fit_does_not_tilt_a_pooled_level():
    scores = {"a": [0.9] * 9, "b": [0.5] * 2, "c": [0.9] * 9, "d": [0.5] * 9}
    runs = runs_of(scores)
    row = compare(runs.assign(late=runs["config"] > "b"), "late").iloc[0]
    assert (row.n, row.difference) == (2, 0)


def test_folds_are_paired_too():
    runs = runs_of(SLEEP)
    folded = runs.assign(run=runs["run"] // 5, fold=runs["run"] % 5)
    pd.testing.assert_frame_equal(compare(folded), compare(runs))


def test_default_test_keeps_its_false_alarm_rate_on_resampled_splits():
    # Two nearest-mean classifiers each see five features of their own. The two sets are equally
    # informative, so every "significant" difference is a false alarm.
    rng = np.random.default_rng(0)
    trials, splits, half, n_train = 400, 30, 60, 45
    sign = np.array([-1, 1])[:, None, None]
    scores = []
    for _ in range(trials):
        X = rng.normal(size=(2, half, 10)) + 0.25 * sign
        order = rng.random((splits, 2, half)).argsort(axis=2)
        rows = X[np.arange(2)[:, None], order]  # split, class, row, feature
        centres, held_out = rows[:, :, :n_train].mean(axis=2), rows[:, :, n_train:]
        middle, direction = centres.mean(axis=1), centres[:, 1] - centres[:, 0]
        terms = (held_out - middle[:, None, None]) * direction[:, None, None] * sign
        scores.append([(part.sum(axis=3) > 0).mean(axis=(1, 2)) for part in np.split(terms, 2, 3)])
    index = pd.MultiIndex.from_product(
        [range(trials), ["a", "b"], range(splits)], names=["dataset", "config", "run"]
    )
    runs = pd.DataFrame({"test_accuracy": np.ravel(scores)}, index).reset_index()
    runs = runs.assign(n_train=2 * n_train, n_test=2 * (half - n_train))
    plain = (compare(runs, metric="test_accuracy", test="t").p_value < 0.05).mean()
    default = (compare(runs, metric="test_accuracy").p_value < 0.05).mean()
    print(f"false alarms: plain t {plain:.1%}, default {default:.1%}")
    assert plain > 0.25
    assert 0 < default < 0.05 + 3 * (0.05 * 0.95 / trials) ** 0.5


def test_friedman_matches_a_case_worked_by_hand():
    # Rank sums are 5, 8 and 11, so chi-squared is 12 / (4 * 3 * 4) * 210 - 3 * 4 * 4.
    ranking = rank_across_datasets(across([[1, 2, 3], [1, 2, 3], [1, 3, 2], [2, 1, 3]]))
    assert list(ranking.mean_ranks.items()) == [("c", 1.25), ("b", 2), ("a", 2.75)]
    assert (ranking.statistic, ranking.p_value) == pytest.approx((4.5, np.exp(-4.5 / 2)))


def test_ranking_with_ties_matches_scipy_and_demsars_critical_difference():
    table = np.random.default_rng(0).integers(0, 5, (14, 4)) / 5
    ranking = rank_across_datasets(across(table))
    assert (ranking.statistic, ranking.p_value) == pytest.approx(
        tuple(stats.friedmanchisquare(*table.T))
    )
    assert ranking.critical_difference == pytest.approx(2.569 * (4 * 5 / (6 * 14)) ** 0.5, abs=1e-3)


def test_two_levels_get_the_exact_sign_test():
    assert rank_across_datasets(across([[0.9, 0.8]] * 4 + [[0.7, 0.7]])).p_value == pytest.approx(
        0.125
    )


def test_ranking_skips_unfinished_data_sets_and_needs_two():
    ranking = rank_across_datasets(across([[1, 2, 3], [3, 2], [3, 2, np.nan]]))
    assert (ranking.n_datasets, ranking.mean_ranks.index[0]) == (1, "c")
    assert np.isnan(ranking.p_value)
    assert rank_across_datasets(across([[1, 1, 1]] * 5)).p_value == 1


def test_a_study_without_values_gives_empty_results():
    runs = runs_of(SLEEP)
    assert list(summarize(runs[:0]).columns) == list(summarize(runs).columns)
    assert mean_intervals(runs, "config", "size")["n"].tolist() == [0, 0]
    for nothing in (runs[:0], runs.assign(test_auc=np.nan)):
        assert compare(nothing).shape == (0, 12)
        assert rank_across_datasets(nothing).n_datasets == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "confg"}, "Did you mean 'config'"),
        ({"by": "dataset"}, "no paired levels"),
        ({"metric": "test_acu"}, "Did you mean 'test_auc'"),
        ({"metric": "config"}, "numeric"),
        ({"test": "wilcox"}, "Did you mean 'wilcoxon'"),
        ({"reference": "z"}, "reference must be one of"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        compare(runs_of(SLEEP), **options)


def test_the_correction_is_never_skipped_silently():
    with pytest.raises(ValueError, match="independent=True"):
        compare(runs_of(SLEEP).drop(columns="n_test"))


def test_bias_variance_table_covers_bootstrapped_cells_with_two_fits():
    scores = {"a": [0.5, 0.6], "once": [0.5]}
    results = SimpleNamespace(
        runs=pd.concat([runs_of(scores, "boot"), runs_of(scores, "held")]),
        splits={"boot": "bootstrap", "held": "holdout"},
        predictions=lambda dataset, config: ([0, 1], [[0, 0], [0, 0]]),
    )
    assert bias_variance_table(results).to_numpy().tolist() == [["boot", "a", 0.5, 0.5, 0, 0, 0]]


def on_a_problem(scores):
    runs = runs_of(scores).rename(columns={"test_auc": "best"})
    return runs.assign(n_train=np.nan, n_test=np.nan)


@pytest.mark.parametrize("scale", [1, 1e-30])
def test_independent_runs_get_scipys_tests_for_them(scale):
    a, b = scale * np.array(MAIZE), scale * np.array([-60, -50, -48, -20, -9, 6, 6, 8, 30])
    runs = on_a_problem({"a": a, "b": b})
    row = compare(runs, metric="best", better="lower").iloc[0]
    welch = stats.ttest_ind(a, b, equal_var=False)
    assert (row.test, row.n, row.winner) == ("mann_whitney", 9, "b")
    assert row.p_value == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert row.a12 == pytest.approx(np.mean([(x < y) + (x == y) / 2 for x in a for y in b]))
    np.testing.assert_allclose([row.low, row.high], welch.confidence_interval())
    other = compare(runs, metric="best", test="welch").iloc[0]
    assert (other.p_value, other.a12) == pytest.approx((welch.pvalue, 1 - row.a12))
    assert other.winner is None
    limits = mean_intervals(runs, "config", "best").loc[0, ["low", "high"]].to_numpy(float)
    np.testing.assert_allclose(limits, stats.ttest_1samp(a, 0).confidence_interval())


def test_a_test_of_ranks_names_its_winner_by_ranks():
    runs = on_a_problem({"a": [*range(19), 1e6], "b": range(50, 70)})
    for test in "mann_whitney", "wilcoxon":
        row = compare(runs, metric="best", better="lower", test=test).iloc[0]
        assert (row.difference > 0, row.winner) == (True, "a")


@pytest.mark.parametrize("test", ["mann_whitney", "welch"])
def test_independent_runs_that_all_agree_or_are_too_few(test):
    runs = on_a_problem({"a": [0] * 5, "b": [0] * 5, "c": [1]})
    p_values = compare(runs, metric="best", test=test)["p_value"]
    np.testing.assert_array_equal(p_values, [1, np.nan, np.nan])


def test_the_smallest_size_ranks_first_and_tiny_values_do_not_tie():
    runs = across([[1e-20, 1e-15, 30], [1, 2, 3]])
    ranking = rank_across_datasets(runs.assign(size=runs["test_auc"]), metric="size")
    assert ranking.mean_ranks.to_dict() == {"a": 1, "b": 2, "c": 3}
