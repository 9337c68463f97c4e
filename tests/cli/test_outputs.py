"""What ``--out`` may replace, and that a result is written whole or not at all."""

import io
import os
import sys
from pathlib import Path

import pytest

import deapx
from deapx.cli import main

FUZZY = ["--model", "fuzzy"]
TABLE = "age,z,y\n" + "".join(f"{n * 7 % 40},{n % 2},{'ab'[n * 7 % 40 > 19]}\n" for n in range(40))
HEADER = "prediction,probability_a,probability_b"


@pytest.fixture(autouse=True)
def fitted(in_empty_folder, run):
    Path("t.csv").write_text(TABLE)
    Path("new.csv").write_text(TABLE)
    run("fit", "t.csv", "--out", "m.json", *FUZZY)


def assert_kept_unless_forced(run, refused, *command):
    out = Path(command[command.index("--out") + 1])
    before = out.read_bytes()
    assert "--force" in refused(*command)
    assert out.read_bytes() == before
    run(*command, "--force")
    assert out.read_bytes() != before


def test_a_command_replaces_its_own_earlier_output_or_an_empty_file(run, tmp_path):
    Path("t.csv").write_text(TABLE + "41,0,b\n")
    run("fit", tmp_path / "t.csv", "--out", "m.json", "--model", "gp", "--set", "generations=1")
    assert isinstance(deapx.load("m.json"), deapx.GPClassifier)
    Path("p.csv").touch()
    for table, lines in ("t.csv", 42), ("new.csv", 41):
        run("predict", "m.json", table, "--out", "p.csv")
        assert len(Path("p.csv").read_text().splitlines()) == lines


@pytest.mark.parametrize("source", [["new.csv"], ["other/t.csv"], ["t.csv", "--target", "z"]])
def test_fit_keeps_a_model_of_another_table_or_target(run, refused, source):
    Path("other").mkdir()
    Path("other/t.csv").write_text(TABLE)
    assert_kept_unless_forced(run, refused, "fit", *source, "--out", "m.json", *FUZZY)


def test_fit_keeps_data_and_models_saved_from_python(run, refused):
    deapx.save(deapx.load("m.json"), "python.json")
    for out in "new.csv", "python.json":
        assert_kept_unless_forced(run, refused, "fit", "t.csv", "--out", out, *FUZZY)


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        f"{HEADER},checked\na,0.75,0.25,yes\n",
        f"{HEADER}\nb,0.75,0.25\n",
        f"{HEADER}\na,0.75,0.5\n",
        f"{HEADER}\na,0.75,0.25\nchecked by Ann\n",
        "prediction,probability_dry,probability_wet\ndry,0.75,0.25\n",
        "\0\xff",
    ],
)
def test_predict_keeps_what_it_could_not_have_written(run, refused, content):
    Path("p.csv").write_text(content, encoding="latin-1")
    assert_kept_unless_forced(run, refused, "predict", "m.json", "new.csv", "--out", "p.csv")


def test_predict_keeps_a_training_table_of_predictions(run, refused):
    run("predict", "m.json", "t.csv", "--out", "p.csv")
    run("fit", "p.csv", "--target", "prediction", "--out", "stack.json", *FUZZY)
    Path("q.csv").write_bytes(Path("p.csv").read_bytes())
    assert_kept_unless_forced(run, refused, "predict", "stack.json", "q.csv", "--out", "p.csv")


def test_force_does_not_replace_an_input(refused):
    assert "overwrite" in refused("fit", "t.csv", "--out", "t.csv", "--force")


def test_a_full_disk_leaves_the_old_predictions(run, refused):
    resource = pytest.importorskip("resource")
    run("predict", "m.json", "t.csv", "--out", "p.csv")
    before, limits = Path("p.csv").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        message = refused("predict", "m.json", "t.csv", "--out", "p.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "p.csv" in message
    assert Path("p.csv").read_bytes() == before
    assert sorted(os.listdir()) == ["m.json", "new.csv", "p.csv", "t.csv"]


class Trickle(io.FileIO):
    """Unbuffered output that takes 100 bytes at a time, until it is full."""

    room = 0

    def write(self, data):
        if self.tell() >= self.room:
            raise OSError(28, "No space left on device")
        return super().write(data[:100])


@pytest.mark.parametrize(("room", "status"), [(10_000, 0), (500, 1)])
def test_unbuffered_output_has_every_row_or_fails(run, monkeypatch, room, status):
    expected = run("predict", "m.json", "t.csv").out
    with Trickle("out", "w") as raw, monkeypatch.context() as patch:
        raw.room = room
        patch.setattr(sys, "stdout", io.TextIOWrapper(raw, write_through=True))
        assert main(["predict", "m.json", "t.csv"]) == status
    assert (Path("out").read_text() == expected) == (status == 0)
