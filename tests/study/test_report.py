import re
from base64 import b64decode
from html import unescape
from itertools import product
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris

import deapx
from deapx.study.report import figures
from deapx.study.report.contests import by_factor, hold_contest
from deapx.study.report.findings import describe_contests
from deapx.study.store.scorecard import DEFAULT, SIZE, Scorecard
from deapx.tasks import REGRESSION


def make_results(folder, aucs, *, runs=20, datasets=("d",), noise=0.005, **changes):
    """Stand in for a study of one model, whose factor's levels have these true test AUCs."""
    cells = product(datasets, aucs, range(runs))
    table = pd.DataFrame(cells, columns=["dataset", "kind", "run"])
    auc = table["kind"].map(aucs) + np.random.default_rng(0).normal(0, noise, len(table))
    table = table.assign(config="M " + table["kind"], model="M", fold=0, size=np.nan)
    table = table.assign(test_auc=auc, train_auc=auc, test_accuracy=auc, train_accuracy=0.95)
    fields = {
        "folder": folder,
        "runs": table.assign(n_train=75, n_test=25, fit_seconds=1.0, warning=None),
        "scorecard": DEFAULT,
        "copies": {},
        "factors": [],
        "title": "A study",
        "planned": len(table),
        "failures": pd.DataFrame(columns=["dataset", "config", "run", "fold", "error"]),
        "versions": [{"deapx": "1.2.3"}],
        "splits": dict.fromkeys(datasets, "holdout"),
        "generated": set(),
        "independent": set(),
        "settings": dict.fromkeys(f"M {kind}" for kind in aucs),
        "design": table.drop_duplicates(["dataset", "config"]).assign(planned=runs),
        "curves": lambda *_: pd.DataFrame(columns=["run", "fold", "gen"]),
        "fronts": lambda *_: pd.DataFrame(),
        "roc": lambda *_: np.empty((0, 101)),
    }
    return SimpleNamespace(**fields | changes)


def page_of(results):
    return deapx.write_report(results).read_text(encoding="utf-8")


def findings_of(results):
    section = re.search('<section id="findings">(.*?)</section>', page_of(results), re.S)[1]
    return " ".join(unescape(re.sub("<.*?>", " ", section)).split())


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(figures, "_draw", lambda *_, **__: figures.Picture("data:,", "", False))
    monkeypatch.setattr(figures, "paper_figures", lambda *_, **__: [])


@pytest.mark.usefixtures("undrawn")
def test_a_winner_is_named_with_its_lead_and_a_corrected_interval(tmp_path):
    results = make_results(tmp_path, {"a": 0.8, "b": 0.9})
    wide = results.runs.pivot(index="run", columns="kind", values="test_auc")
    lead = wide["b"] - wide["a"]
    half = stats.t.ppf(0.975, 19) * lead.std() * np.sqrt(1 / 20 + 25 / 75)
    text = findings_of(results)
    assert "M b wins." in text
    assert f"It is {lead.mean():.4f} above M a" in text
    assert f"{lead.mean() - half:.4f} to {lead.mean() + half:.4f}, 20 runs" in text
    assert "missing" not in text


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("aucs", "options", "words"),
    [
        ({"a": 0.9, "b": 0.9}, {}, "No clear difference."),
        ({"a": 1.0, "b": 1.0}, {"noise": 0}, "It is level with M b"),
        ({"a": 0.9, "b": 0.9, "c": 0.7}, {}, "clearly ahead of 1 of the other 2"),
        ({"a": 0.9}, {}, "One configuration, so nothing to compare."),
        ({"a": 0.9, "b": 0.7}, {"runs": 1}, "Too few runs to tell."),
        ({"a": 0.9, "b": 0.7}, {"splits": {"d": "fixed"}}, "that split alone"),
        ({"a": 0.7, "b": 0.9}, {"datasets": "stuvwxyz"}, "M b wins. Over 8 data sets"),
        ({"a": 0.7, "b": 0.9}, {"datasets": "yz"}, "M b wins. Over 2 data sets"),
        ({"a": 0.9, "b": 0.9}, {"datasets": "yz"}, "No clear difference. Over 2 data sets"),
        ({"a": 0.9}, {"datasets": "yz"}, "One configuration, so nothing to compare."),
        ({"a": np.nan, "b": np.nan}, {"factors": ["kind"]}, "undefined in 40 runs"),
        ({"a": 0.9}, {"runs": 0, "planned": 5}, "5 runs are still missing"),
    ],
)
def test_the_findings_claim_no_more_than_the_runs_show(tmp_path, aucs, options, words):
    text = findings_of(make_results(tmp_path, aucs, **options))
    assert words in text
    assert "nan" not in text


@pytest.mark.usefixtures("undrawn")
def test_overfit_size_and_declared_metrics_get_verdicts_of_their_own(tmp_path):
    card = DEFAULT._replace(declared=("fit_seconds",))
    results = make_results(tmp_path, {"a": 0.8, "b": 0.9}, scorecard=card)
    runs = results.runs
    runs["size"] = runs["kind"].map({"a": 30, "b": 200}) + runs.index % 3
    runs["fit_seconds"] = runs["size"] / 100
    means = runs.groupby("kind")[["test_accuracy", "size"]].mean().diff().iloc[1]
    text = findings_of(results)
    assert "Overfit, lower is better M b wins." in text
    assert f"It is {100 * means['test_accuracy']:.2f} points below M a" in text
    assert "Size, lower is better M a wins." in text
    assert f"It is {means['size']:.1f} below M b" in text
    assert "Seconds to fit, lower is better M a wins." in text
    assert "Test accuracy," not in text


@pytest.mark.usefixtures("undrawn")
def test_a_factor_is_judged_only_where_the_other_factors_match(tmp_path):
    results = make_results(tmp_path, {"a": 0.7, "b": 0.7, "c": 0.9}, factors=["deep", "wide"])
    # The fourth configuration, which is both, has no runs.
    results.runs["wide"] = results.runs["kind"] == "b"
    results.runs["deep"] = results.runs["kind"] == "c"
    results.design = results.runs.drop_duplicates("config")
    text = findings_of(results)
    assert "M: deep Test AUC, higher is better deep=True wins." in text
    assert "M: wide Test AUC, higher is better No clear difference." in text


@pytest.mark.usefixtures("undrawn")
def test_opposite_winners_on_two_data_sets_make_no_overall_winner(tmp_path):
    results = make_results(tmp_path, {"a": 0.7, "b": 0.9}, datasets="xy")
    runs = results.runs
    runs["test_auc"] = runs["test_auc"].where(runs["dataset"] == "x", 1.6 - runs["test_auc"])
    verdict = "higher is better No clear leader overall, but clear differences on 2 data sets."
    assert verdict in findings_of(results)


def descend(seed, step, scale=1.0):
    rng = np.random.default_rng(seed)
    if step == 0:
        raise RuntimeError("<b>stuck</b>")
    path = scale * np.cumprod(1 - 0.1 * step * rng.uniform(0.8, 1, 5))
    logbook = [{"gen": gen, "min": value} for gen, value in enumerate(path)]
    return {"best": path[-1], "logbook": logbook, "front": [(path[-1], 1), (1, path[-1])]}


def test_a_study_of_a_function_speaks_of_problems_and_shows_the_papers_table(tmp_path):
    study = deapx.Study(
        problems=[{"name": "near"}, {"name": "far", "params": {"scale": 1e-9}}],
        models=[{"name": "walk", "function": descend, "grid": {"step": [1, 3, 0]}}],
        metric={"name": "best", "better": "lower"},
        runs=6,
    )
    results = deapx.run_study(study, tmp_path, jobs=1, progress=False)
    page = re.sub('base64,[^"]*', "", page_of(results))
    text = " ".join(unescape(re.sub("<.*?>", " ", page.partition("<body>")[2])).split())
    far = results.runs.query("dataset == 'far'").groupby("step")["best"]
    low, high = stats.ttest_ind(
        far.get_group(1), far.get_group(3), equal_var=False
    ).confidence_interval()
    assert "Best, lower is better step=3 wins. Over 2 problems" in text
    assert f"below step=1 (95% interval {low:.3e} to {high:.3e}), and wins 100%" in text
    assert "12 runs failed." in text
    assert "Win/tie/loss baseline 2/0/0" in text
    assert "built-in" not in text  # what a misspelt field of a tuple would print
    assert "&lt;b&gt;stuck" in page
    assert not re.search("AUC|split|training|data set|folds|verfit|nan", text)
    parts = ["wins.", "Median min by generation", "Boxes", "The front of", "Win/tie/loss", "A12"]
    assert sorted(parts, key=text.index) == parts


def test_a_study_whose_every_run_failed_shows_the_error(tmp_path):
    models = [{"function": descend, "params": {"step": 0}}]
    study = deapx.Study(models=models, metric={"name": "best", "better": "lower"}, runs=2)
    page = page_of(deapx.run_study(study, tmp_path, jobs=1, progress=False))
    assert "No run has a value of best yet" in page
    assert "&lt;b&gt;stuck" in page


def test_on_a_problem_one_wild_run_does_not_cost_the_lead(tmp_path):
    runs = make_results(tmp_path, {"a": 0.8, "b": 0.9}).runs.assign(n_train=np.nan, n_test=np.nan)
    runs.loc[runs.index[-1], "test_auc"] = -50
    (finding,) = describe_contests([hold_contest(runs, "config", DEFAULT.main, [])], "", "")
    assert finding.verdict == "M b wins."
    assert re.search(r"It is 2\.\d+ below M a .* wins 95% of pairs", finding.detail)


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(("datasets", "words"), [("d", "below a "), ("stuvwxyz", "interval: -0.")])
def test_the_page_follows_the_scorecard_and_its_direction(tmp_path, datasets, words):
    card = Scorecard.of(REGRESSION)
    card = card._replace(main=card.metrics["test_rmse"], overfit=card.metrics["test_mae"])
    results = make_results(tmp_path, {"a": 0.9, "b": 0.7}, datasets=datasets, scorecard=card)
    runs, results.factors = results.runs, ["kind"]
    errors = {name: runs["test_auc"] for name in card.metrics if name != SIZE.name}
    results.runs = runs.drop(columns=runs.filter(regex="_auc|_accuracy")).assign(**errors)
    results.runs["train_mae"] -= 0.25
    page = page_of(results)
    assert ">b wins." in page
    assert words in page
    assert "AUC" not in page
    assert page.index('"row">b<') < page.index('"row">a<')
    summary = pd.read_csv(tmp_path / "report-summary.csv")
    np.testing.assert_allclose(summary["overfit"], 0.25)
    assert (summary["best_test_rmse"] < summary["test_rmse"]).all()


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(("independent", "overlap"), [({"d"}, 0), (set(), 25 / 75)])
def test_only_resampled_data_gets_the_correction(tmp_path, independent, overlap):
    results = make_results(tmp_path, {"a": 0.8, "b": 0.9}, independent=independent)
    wide = results.runs.pivot(index="run", columns="kind", values="test_auc")
    lead = wide["b"] - wide["a"]
    half = stats.t.ppf(0.975, 19) * lead.std() * np.sqrt(1 / 20 + overlap)
    assert f"interval {lead.mean() - half:.4f} to" in findings_of(results)


def test_picking_the_leader_of_equal_configurations_raises_few_false_alarms(tmp_path):
    # Independent runs take the plain t-test, so no slack from the correction hides an excess.
    names = [f"d{number}" for number in range(100)]
    runs = make_results(tmp_path, dict.fromkeys("abcdefgh", 0.8), datasets=names).runs
    standings = hold_contest(runs, "config", DEFAULT.main, names).standings.values()
    assert sum(standing.duels["clear"].any() for standing in standings) <= 10


def test_the_leaders_p_value_allows_for_every_pair(tmp_path):
    runs = make_results(tmp_path, {"a": 0.81, "b": 0.8, "c": 0.8, "d": 0.8}).runs
    wide = runs.pivot(index="run", columns="config", values="test_auc")
    duels = hold_contest(runs, "config", DEFAULT.main, ["d"]).standings["d"].duels
    expected = 6 * stats.ttest_rel(wide["M a"], wide["M b"]).pvalue
    np.testing.assert_allclose(duels["p"]["M b"], expected)


def test_a_split_that_some_levels_lack_does_not_count_towards_an_effect(tmp_path):
    runs = make_results(tmp_path, {"a": 0.8, "b": 0.8}, runs=3).runs.iloc[:-1]
    ((_, _, levels),) = by_factor(runs, ["kind"], DEFAULT)
    assert sorted(levels["run"]) == [0, 0, 1, 1]


@pytest.mark.usefixtures("undrawn")
def test_an_unfinished_study_counts_its_missing_and_failed_runs(tmp_path):
    results = make_results(tmp_path, {"a": 0.8, "b": 0.9}, datasets="xy", factors=["kind"])
    results.failures = results.runs.iloc[-2:].assign(error="ValueError: no luck\nTraceback")
    results.runs.loc[:2, "warning"] = "It did not converge."
    results.runs = results.runs.iloc[:-25]
    text = findings_of(results)
    assert "2 runs failed. 23 runs are still missing." in text
    assert "3 runs warned, most often: It did not converge." in text
    assert "On x Test AUC, higher is better b wins." in text
    assert "ValueError: no luck</th>" in page_of(results)


def test_names_stay_text_and_the_page_needs_no_other_file(tmp_path):
    name = r"<script>alert(1)</script> & $\x$"
    results = make_results(tmp_path, {name: 0.9, "b": 0.8}, datasets=[name, "e"], title=name)
    results.failures = results.runs.iloc[:1].assign(error=name)
    page = page_of(results)
    assert "<script" not in page
    assert f"<h1>{name}</h1>" in unescape(page)
    sources = re.findall('src="(.*?)"', page)
    assert sources
    for source in sources:
        image = b64decode(source.removeprefix("data:image/svg+xml;base64,"))
        assert "<script>" in "".join(ElementTree.fromstring(image).itertext())


@pytest.mark.usefixtures("undrawn")
def test_the_page_stops_growing_but_the_exported_summary_is_whole(tmp_path):
    counts = []
    for configs, datasets in [(45, 11), (90, 14)]:
        aucs = {f"k{number}": 0.8 for number in range(configs)}
        names = [f"d{number}" for number in range(datasets)]
        page = page_of(make_results(tmp_path, aucs, runs=1, datasets=names, factors=["kind"]))
        counts.append((page.count("<img"), page.count("<tr>")))
        assert len(pd.read_csv(tmp_path / "report-summary.csv")) == configs * datasets
    assert counts[0] == counts[1]
    assert "k89" in (tmp_path / "report-summary.md").read_text()
    assert "k89" in (tmp_path / "report-summary.tex").read_text()


def test_a_page_is_not_written_over_another_kind_of_file(tmp_path):
    with pytest.raises(ValueError, match=r"path must end in \.html"):
        deapx.write_report(make_results(tmp_path, {"a": 0.9}), tmp_path / "study.toml")


def test_a_real_bootstrap_study_of_three_classes_gets_bias_variance(tmp_path):
    models = [
        {"estimator": "deapx.GPClassifier", "params": {"population_size": 20, "generations": 2}},
        {"estimator": "sklearn.naive_bayes.GaussianNB"},
    ]
    study = deapx.study.Study(
        datasets=[load_iris(return_X_y=True)], models=models, runs=3, split="bootstrap"
    )
    deapx.study.run_study(study, tmp_path, jobs=1, progress=False)
    page = page_of(tmp_path)
    assert "6 of 6 runs finished" in page
    assert "split into bias and variance" in page
    assert "ROC curves" not in page
    assert deapx.__version__ in page
