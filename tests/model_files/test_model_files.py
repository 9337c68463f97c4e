import contextlib
import dataclasses
import json
import math
import operator
import os
import pickle
import random
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from deap import gp
from sklearn.tree import DecisionTreeClassifier

import deapx
from deapx.model_files import files, load_old_pickle, read_notes, records

FIXTURES = Path(__file__).parent / "fixtures"
ROWS = np.arange(60)
X = pd.DataFrame(
    {
        "größe (cm)": np.where(ROWS % 11, 1e9 + ROWS % 17, np.nan),
        "colour": np.array(["red", "blue", "green"])[ROWS % 3],
        "dose": np.sin(ROWS).round(3),
    }
)
TWO, THREE = np.where(X["dose"] > 0.2, "ill", "well"), (ROWS % 3 + (X["dose"] > 0.8)) % 3
SMALL = {"population_size": 20, "generations": 3}
REGION = {"bounds": {"dose": (0, 0.5)}, "right_angled": True}
MODELS = {
    "gp": deapx.GPClassifier(**SMALL, functions=["add", "div", "log", "abs"], random_state=0),
    "fuzzy": deapx.FuzzyClassifier(regions=[REGION], random_state=0),
    "pdi": deapx.PDIBaggingClassifier(n_estimators=2, voting="hard", random_state=0),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("y", [TWO, THREE, TWO == "ill"], ids=["text", "three", "boolean"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_whole(name, y, path):
    model = MODELS[name].fit(X, y)
    deapx.save(model, path, notes={"target": "y"})
    joblib.dump(model, path.with_suffix(".joblib"))
    copies = (
        deapx.load(path),
        pickle.loads(pickle.dumps(model)),
        joblib.load(path.with_suffix(".joblib")),
    )
    for loaded in copies:
        assert (loaded.get_params(), vars(loaded).keys()) == (
            model.get_params(),
            vars(model).keys(),
        )
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert read_notes(path) == {"target": "y"}


def test_another_process_predicts_the_same_bits(tmp_path):
    for name, model in MODELS.items():
        deapx.save(model.fit(X, TWO), tmp_path / name)
    script = (
        "import deapx, pickle, sys; X = pickle.load(sys.stdin.buffer);"
        "pickle.dump([deapx.load(p).predict_proba(X) for p in sys.argv[1:]], sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", script, *(tmp_path / name for name in MODELS)]
    theirs = pickle.loads(subprocess.check_output(command, input=pickle.dumps(X)))
    np.testing.assert_array_equal(theirs, [model.predict_proba(X) for model in MODELS.values()])


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*.json")), ids=lambda file: file.stem)
def test_files_of_every_format_version_still_open(file):
    expected = read_notes(file)["probabilities"]
    np.testing.assert_allclose(outputs(deapx.load(file), X[:8]), expected, rtol=1e-9)


def test_each_format_version_has_fixtures():
    versions = {json.loads(file.read_bytes())["version"] for file in FIXTURES.glob("*.json")}
    assert versions == set(range(1, files.FORMAT_VERSION + 1))


def test_a_bare_typed_tree_keeps_its_meaning(path):
    pset = gp.PrimitiveSetTyped("typed", [float, float], float)
    pset.addPrimitive(operator.mul, [float, float], float, name="add")
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(np.where, [bool, float, float], float)
    pset.addTerminal(math.pi, float, "pi")
    pset.addTerminal(True, bool)
    pset.addEphemeralConstant("noise", partial(random.uniform, 0, 1), float)
    rows = np.random.default_rng(0).normal(size=(9, 2))
    for _ in range(10):
        tree = gp.PrimitiveTree(gp.genFull(pset, 4, 4))
        deapx.save((tree, pset), path)
        loaded, loaded_set = deapx.load(path)
        assert str(loaded) == str(tree)
        np.testing.assert_array_equal(
            gp.compile(loaded, loaded_set)(*rows.T), gp.compile(tree, pset)(*rows.T)
        )


def test_what_cannot_be_saved_is_said_and_the_old_file_stays(path):
    path.write_text("old")
    pset = deapx.primitive_set(1)
    pset.addPrimitive(np.cumsum, 1)
    with pytest.raises(ValueError, match="your own primitive or terminal 'cumsum'"):
        deapx.save(deapx.Tree.from_string("cumsum(x0)", pset), path, pset=pset)
    with pytest.raises(ValueError, match="not DecisionTreeClassifier"):
        deapx.save(deapx.PDIBaggingClassifier(DecisionTreeClassifier()).fit(X, TWO), path)
    with pytest.raises(ValueError, match="not fitted"):
        deapx.save(deapx.GPClassifier(), path)
    assert path.read_text() == "old"
    with pytest.warns(UserWarning, match="cannot hold configure"):
        deapx.save(deapx.GPClassifier(**SMALL, configure=lambda toolbox: None).fit(X, TWO), path)


def test_a_failed_write_leaves_the_old_file_and_no_other(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        deapx.save(MODELS["gp"].fit(X, TWO), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-50], "damaged"),
        (lambda text: text.replace("well", "will"), "checksum"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer format"),
        (lambda text: "[" * 100_000, "not a deapx model"),
        (lambda text: "{}", "not a deapx model"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(path, spoil, message):
    deapx.save(MODELS["gp"].fit(X, TWO), path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=message):
        deapx.load(path)


def outputs(model, rows):
    for method in ("predict_proba", "predict", "transform"):
        if hasattr(model, method):
            return getattr(model, method)(rows)


def rewrite(path, document):
    content = {key: document[key] for key in ("notes", "model")}
    path.write_text(json.dumps({**document, "sha256": files._checksum(content)}, indent=1))


def test_a_name_that_gp_compile_would_run_is_refused(path):
    pset = deapx.primitive_set(["x"])
    deapx.save((deapx.Tree.from_string("add(x, 1.0)", pset), pset), path)
    rewrite(path, json.loads(path.read_text().replace('"x"', '"x=print(1)"')))
    with pytest.raises(ValueError, match="not a Python identifier"):
        deapx.load(path)


def places(data):
    for key in data if isinstance(data, dict) else range(min(len(data), 6)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", [*MODELS, *sorted(f.name for f in FIXTURES.glob("*.json"))])
def test_a_malformed_file_with_a_right_checksum_loads_or_is_refused(source, path):
    if source in MODELS:
        deapx.save(MODELS[source].fit(X, TWO), path)
    text, refused = (path if source in MODELS else FIXTURES / source).read_text("utf-8"), 0
    for _ in range(int(os.environ.get("DEAPX_FUZZ", 40))):
        document = json.loads(text)
        holder, key = random.choice(list(places(document["model"])))
        holder[key] = random.choice([None, -1, 10**9, 0.5, "add", [], {"type": "os.system"}])
        rewrite(path, document)
        refused += 1
        with contextlib.suppress(ValueError):
            assert len(outputs(deapx.load(path), X)) == len(X)
            refused -= 1
    assert refused > 10


def test_a_table_is_not_replaced_by_a_model_unless_forced(tmp_path):
    table, model = tmp_path / "table.csv", MODELS["gp"].fit(X, TWO)
    X.to_csv(table)
    with pytest.raises(FileExistsError, match="force=True"):
        deapx.save(model, table)
    assert len(pd.read_csv(table)) == len(X)
    deapx.save(model, table, force=True)
    deapx.save(model, table)


def test_a_file_of_format_1_keeps_its_history_and_can_be_saved_again(path):
    fitted = json.loads((FIXTURES / "version1_gp.json").read_bytes())["model"]["fitted"]
    deapx.save(deapx.load(FIXTURES / "version1_gp.json"), path)
    model = deapx.load(path)
    for name in ("formula_", "n_nodes_", "n_features_in_", "seed_"):
        assert getattr(model, name) == fitted[name]
    assert len(model.logbook_) == len(fitted["logbook_"]["items"]) - 1
    assert len(model.staged_formula_values(X)) == len(fitted["staged_trees_"])
    assert len(model.front_) == sum(map(len, fitted["front_members_"]))


def test_a_file_holds_named_parts_and_not_whatever_the_estimator_carries(path):
    model = deapx.GPClassifier(**SMALL).fit(X, TWO)
    model.scratch_ = "private"
    deapx.save(model, path)
    assert "private" not in path.read_text()


@pytest.mark.parametrize("name", records.RECORDS)
def test_a_record_lists_all_that_its_class_holds(name):
    kind, listed = records.RECORDS[name]
    assert {field.name for field in dataclasses.fields(kind)} - {"layers"} == set(listed.split())


def test_a_formula_is_saved_without_its_estimator(path):
    model = MODELS["gp"].fit(X, THREE)
    deapx.save(model.model_, path)
    formula = deapx.load(path)
    assert str(formula) == model.formula_
    np.testing.assert_array_equal(formula.predict(X[X.columns[::-1]]), model.predict(X))


def gap(a, b):
    return abs(a - b) if a > 0 else b


def add_gap(toolbox):
    toolbox.pset.addPrimitive(gap, 2)


def test_estimators_that_the_first_release_pickled_are_converted(monkeypatch, path):
    for name, function in {"gap": gap, "add_gap": add_gap, "factory": deapx.gp_toolbox}.items():
        monkeypatch.setattr(sys.modules["__main__"], name, function, raising=False)
    stored = load_old_pickle(FIXTURES / "version1_estimators.joblib")
    assert len(stored) == 4
    for model, expected in stored.values():
        np.testing.assert_allclose(model.predict_proba(X[:8]), expected["probabilities"], rtol=1e-9)
        text = expected["formula"] and re.sub(r"(?<=\d)\.0\b", "", expected["formula"])  # 2.0 is 2
        assert getattr(model, "formula_", None) == text
    assert stored["pdi"][0].layers_[1].points.shape == (1, 5)
    assert len(stored["gp"][0].set_params(generations=4).fit(X, TWO).logbook_) == 5

    ensemble = stored["ensemble"][0].set_params(configure=None)
    deapx.save(ensemble, path)
    for again in deapx.load(path), pickle.loads(pickle.dumps(MODELS["fuzzy"].fit(X, THREE))):
        assert again.predict_proba(X).shape == (60, 3)
    np.testing.assert_array_equal(deapx.load(path).predict_proba(X), ensemble.predict_proba(X))
    assert "deapx.gp.classifier" not in sys.modules
