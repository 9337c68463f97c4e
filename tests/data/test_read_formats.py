import gzip

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from deapx import read_frame, read_table

ARFF = """% A comment
@RELATION 'a test'
@attribute 'real size'\tINTEGER
@attribute town { 'San Jose, CA', "O'Neil", 01 }
@attribute class {0,1}
@DATA
"""
KEEL = """@relation test
@attribute Class{yes, no}
@attribute Id integer [1, 2]
@attribute Size real[0.0,1.0]
@inputs Size
@outputs Class
@data
yes, 1, 0.5
no, 2, <null>
"""
ROWS = [["size", "code", "class"], [1.125, "01", True], [None, "A2", False], [3, "01", True]]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_arff_rows_may_be_dense_or_sparse(path):
    path.write_text(
        ARFF + "1.5, 'San Jose, CA', 1\n% note\n?,'O\\'Neil',0 % note\n{1 01, 2 1}\n{}\n{0 ?}\n"
    )
    X, y = read_table(path)
    assert X["real size"].fillna(-1).tolist() == [1.5, -1, 0, 0, -1]
    assert X["town"].tolist() == ["San Jose, CA", "O'Neil", "01", "San Jose, CA", "San Jose, CA"]
    assert y.tolist() == [1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,01", "line 7 has 2 values"),
        ("big,01,1", "line 7 has 'big' in column 'real size'"),
        ("1,Paris,1", "line 7 has 'Paris' in column 'town'"),
        ("{3 1}", "line 7 has the sparse entry"),
        ("1,01,1,{5}", "line 7 gives its row a weight"),
        ("", "no rows"),
    ],
)
def test_a_bad_arff_row_is_refused_by_line(path, row, message):
    path.write_text(ARFF + row)
    with pytest.raises(ValueError, match=message):
        read_table(path)


def test_keel_declares_the_inputs_and_the_target(path):
    path.write_text(KEEL)
    X, y = read_table(path)
    assert X.fillna(-1).to_dict("list") == {"Size": [0.5, -1]}
    assert (y.name, y.tolist()) == ("Class", ["yes", "no"])
    assert list(read_frame(path)) == ["Class", "Id", "Size"]


def test_a_sheet_is_read_below_its_title_and_beside_notes(path):
    table = [[None, *row] for row in [["Survey"], [], *ROWS[:2], [], *ROWS[2:]]]
    save_workbook(path, Notes=[["Made by hand"]], Data=table)
    assert_frame_equal(pd.concat(read_table(path, text="code"), axis=1), FRAME)


@pytest.mark.parametrize("sheet", ["second", 2])
def test_one_of_several_tables_must_be_chosen(path, sheet):
    save_workbook(path, First=ROWS[:2], Second=ROWS)
    with pytest.raises(ValueError, match=r"Set sheet to one of .*'Second'"):
        read_table(path)
    assert_frame_equal(read_frame(path, sheet=sheet, text="code"), FRAME)


def test_parquet_keeps_its_types_and_drops_the_index(path):
    FRAME.set_axis([7, 3, 5]).to_parquet(path)
    assert_frame_equal(pd.concat(read_table(path), axis=1), FRAME)
    frame = read_frame(path, text="class", missing=3)
    assert frame["class"].tolist() == ["True", "False", "True"]
    assert frame["size"].isna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.to_parquet()[:-20], "damaged Parquet"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        (gzip.compress(b"a,b\n1,2\n" * 50, mtime=0), "Unpack it"),
    ],
    ids=["parquet", "xlsx", "gzip"],
)
def test_an_unreadable_binary_file_is_refused(path, data, message):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        read_table(path)
