import os
import random
import re
from pathlib import Path

import deapx
from deapx.study.design.plan import plan

EXAMPLE = """
datasets = ["iris", { name = "plane", generator = "deapx.make_2d_problem", params = {} }]
runs = 2
split = { splitter = "sklearn.model_selection.KFold", params = { n_splits = 2 } }
[[models]]
estimator = "deapx.PDIBaggingClassifier"
params = { estimator = { estimator = "deapx.FuzzyClassifier" }, theta = "None" }
grid = { method = ["CC", "E"], weights = [[0.2, 0.4, 0.4]] }
[[models]]
name = "line"
steps = ["sklearn.preprocessing.StandardScaler", "sklearn.svm.SVC"]
"""
TOKENS = re.findall(r'"[^"]*"|\w+|\W', EXAMPLE)
ODD = ["-1", "1e400", "nan", "true", "[]", "{}", '""', '"math.pi"', "2020-01-01", "[[1]]", '"a.b"']


def test_a_mangled_study_file_is_planned_or_refused_with_a_message(tmp_path):
    file, planned, trials = tmp_path / "study.toml", 0, int(os.environ.get("DEAPX_FUZZ", 150))
    words = [at for at, token in enumerate(TOKENS) if len(token) > 1 or token.isdigit()]
    for _ in range(trials):
        tokens = TOKENS.copy()
        tokens[random.choice(words)] = random.choice([*ODD, *(TOKENS[at] for at in words)])
        file.write_text("".join(tokens))
        try:
            planned += bool(plan(deapx.Study.from_toml(file)))
        except (ValueError, FileNotFoundError):
            continue
    assert 0 < planned < trials


def test_the_own_operator_recipe_runs(tmp_path):
    study = deapx.Study.from_toml(Path(__file__).parents[2] / "recipes/own_operator/study.toml")
    results = deapx.run_study(
        study.model_copy(update={"runs": 1}), tmp_path, jobs=1, progress=False
    )
    assert results.runs["hoist_rate"].tolist() == [0, 0.5, 1]
    assert results.runs["test_auc"].min() > 0.9
