"""Files of several of the parser's blocks, and of columns that are typed many at a time."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from deapx import read_frame

HEADER = "size,count,town,flag,class\n"
BLOCK = "1.5,30,Köln,TRUE,yes\n-2.25,?,Bonn,FALSE,no\n0.125,41,,FALSE,no\n"
REPEATS = 80_000


def around(path, row):
    path.write_text(HEADER + BLOCK * REPEATS + row + "\n" + BLOCK * REPEATS * 2, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ('1,2,"two\nlines",TRUE,no', [1, 2, "two\nlines"]),
        ("# a note\n\n1 000,2,a,,no", [1000, 2, "a"]),
        ('1,2, "Bonn, West",TRUE,no,', [1, 2, "Bonn, West"]),
    ],
)
def test_an_odd_row_deep_in_a_long_file_is_read(tmp_path, row, cells):
    frame = read_frame(around(tmp_path / "a", row))
    assert len(frame) == 9 * REPEATS + 1
    assert frame.iloc[3 * REPEATS, :3].tolist() == cells


@pytest.mark.parametrize(
    "row",
    [
        "1,2,Bonn",
        "1,2,Bonn,TRUE,no,extra",
        "oops,2,Bonn,TRUE,no",
        "1,2,Bo\0nn,TRUE,no",
        '1,2,Bonn,TRUE,"no',
        '1,2,Bonn,TRUE,"no\n1,2,Bonn,TRUE,"no',
    ],
)
def test_a_bad_row_deep_in_a_long_file_is_refused_by_line(tmp_path, row):
    with pytest.raises(ValueError, match=f"line {3 * REPEATS + 2}\\b"):
        read_frame(around(tmp_path / "a", row))


def test_lines_are_counted_past_cells_of_several_lines(tmp_path):
    (tmp_path / "a").write_text('Title\n\na,b\n1,"x\ny\nz"\n\n2,w\n3,v,u\n4,t\n5,s\n')
    with pytest.raises(ValueError, match="line 9 has 3 cells"):
        read_frame(tmp_path / "a")


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "na_rep": "NA"}])
def test_each_column_of_a_wide_file_gets_its_own_type(tmp_path, style):
    rng = np.random.default_rng(0)
    kinds = [
        lambda: rng.normal(size=20).round(4),
        lambda: rng.integers(-9, 9, 20),
        lambda: rng.integers(9, size=20) * 1.0,
        lambda: np.where(np.arange(20) % 7, rng.integers(9, size=20), np.nan),
        lambda: rng.choice(["AA", "AT", "TT"], 20),
        lambda: rng.random(20) < 0.5,
        lambda: rng.integers(2**60, 2**62, 20),
    ]
    chosen = rng.choice(len(kinds), 400, p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.05, 0.05])
    frame = pd.DataFrame({f"c{at}": kinds[kind]() for at, kind in enumerate(chosen)})
    frame.to_csv(tmp_path / "a", index=False, **style)
    assert_frame_equal(read_frame(tmp_path / "a"), frame, check_exact=True)


@pytest.mark.parametrize("cell", ["a\n" + "b" * 500, "a\n2," + "b" * 500])
def test_cells_of_two_lines_survive_the_edges_of_blocks(tmp_path, cell):
    (tmp_path / "a").write_text("n,note\n" + f'1,"{cell}"\n' * 20_000, newline="")
    frame = read_frame(tmp_path / "a", separator=",", header=True)
    assert len(frame) == 20_000
    assert set(frame["note"]) == {cell}


def plainly_typed(cells, gaps):
    """Type a column cell by cell, with Python's own `int` and `float`."""
    cells = [None if cell.strip() in gaps else cell.strip() for cell in cells]
    for kind in int, float:
        with suppress(ValueError):
            return pd.Series([np.nan if cell is None else kind(cell) for cell in cells])
    return pd.Series(cells)


@pytest.mark.parametrize("seed", range(12))
def test_shortcuts_give_the_types_that_reading_each_cell_does(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr("deapx.data.reading.column_types._JOINED_CELLS", [1, 50_000][seed % 2])
    missing = [[], ["-999"], ["-"]][seed % 3]
    kinds = [["1", "20"], ["-3", "4"], ["+3", "4"], ["1.0", "2.0"], ["2", "0.25", "1e3"]]
    kinds += [[str(2**62 + 1), "7"], ["0x1F", "0XA"], ["east", "west"]]
    columns = {}
    for at in range(16):
        cells = rng.choice(kinds[at % len(kinds)], 130).tolist()
        row = rng.choice([0, 120])  # within and beyond the cells that are tried first
        cells[row] = rng.choice([cells[row], f" {cells[row]} ", "", "NA", "NaN", " ? ", *missing])
        columns[f"c{at}"] = cells
    pd.DataFrame(columns).to_csv(tmp_path / "a", index=False)
    gaps = {"", "NA", "NaN", "?", *missing}
    expected = pd.DataFrame({name: plainly_typed(cells, gaps) for name, cells in columns.items()})
    assert_frame_equal(read_frame(tmp_path / "a", missing=missing), expected, check_exact=True)


@pytest.mark.parametrize("gap", ["NaN", "-9.5"])
def test_a_gap_is_no_evidence_of_the_decimal_mark(tmp_path, gap):
    (tmp_path / "a").write_text(f"a;b\n1;1,234\n{gap};2,345\n3;3,456\n")
    with pytest.raises(ValueError, match="Set decimal"):
        read_frame(tmp_path / "a", missing=["-9.5"] if gap == "-9.5" else [])
