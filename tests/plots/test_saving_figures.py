import os

import pytest
from matplotlib.figure import Figure

from deapx.plots import save_figure


def test_a_full_disk_leaves_the_old_figure_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.svg").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save_figure(Figure(), tmp_path / "a.svg")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_name_without_a_suffix_becomes_a_png(tmp_path):
    save_figure(Figure(), tmp_path / "a")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
