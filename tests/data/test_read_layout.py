"""The table is found among titles, header rows, notes and totals, in text and in sheets alike."""

import re

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from deapx import read_frame, read_table

HEADER = "group,height,mass\n"
BODY = "a,150,60.5\nb,160,70.5\na,170,80.5\nb,180,90.5\n" * 2
EXPECTED = pd.DataFrame(
    {
        "group": ["a", "b"] * 4,
        "height": [150, 160, 170, 180] * 2,
        "mass": [60.5, 70.5, 80.5, 90.5] * 2,
    }
)


@pytest.fixture(params=["csv", "xlsx"])
def write(request, tmp_path):
    def write(text):
        path, book = tmp_path / f"table.{request.param}", openpyxl.Workbook()
        for line in text.splitlines():
            book.active.append([cell or None for cell in line.split(",")])
        path.write_text(text) if request.param == "csv" else book.save(path)
        return path

    return write


FORMS = {
    "units": HEADER + ",cm,kg\n" + BODY,
    "bracketed units": HEADER + "(name),(cm),[kg]\n" + BODY,
    "group names": "group,Body,\n,height,mass\n" + BODY,
    "title and units": "Survey\n\n" + HEADER + ",cm,kg\n" + BODY,
    "source": HEADER + BODY + "\nSource: our survey\n",
    "source at once": HEADER + BODY + "Source: our survey\n",
    "padded notes": HEADER + BODY + ",,\nMeasured in May,,\n* estimated,,\n,,\n",
    "a note with commas": HEADER + BODY + "\nSource: our survey, May, 2024\nMade by hand\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_what_stands_above_and_below_is_left_out(write, form):
    assert_frame_equal(read_frame(write(FORMS[form])), EXPECTED)


@pytest.mark.parametrize(
    "ending", ["Total,1320,604\n", "\nTOTAL:,1320,\nMean,165,75.5\n\nSource: us\n", "Total,,604\n"]
)
def test_totals_are_left_out_and_that_is_said(write, ending):
    path = write(HEADER + BODY + ending)
    with pytest.warns(UserWarning, match="is left out") as caught:
        assert_frame_equal(read_frame(path), EXPECTED)
    footer = int(re.search(r"set footer to (\d)", str(caught[-1].message))[1])
    assert read_frame(path, footer=footer)["group"].iloc[-1].upper().startswith("TOTAL")


@pytest.mark.parametrize(
    "ending", ["Total,1,2\na,3,4\nTotal,5,6\n", "\na,,\n", "c,,\n", "\nnew group,1,2\n"]
)
def test_rows_of_data_at_the_end_stay(write, ending):
    frame = read_frame(write(HEADER + BODY + ending))
    added = [line.split(",")[0] for line in ending.splitlines() if line]
    assert frame["group"].dropna().tolist() == [*EXPECTED["group"], *added]


SURVEY = "id,Drink,Cycles\n,Response,Response\n" + "1,Tea,Yes\n2,Coffee,No\n" * 3


@pytest.mark.parametrize(
    ("text", "names"),
    [(SURVEY, ["id", "Drink", "Cycles"]), (HEADER + "name,cm,kg\n" + BODY, list(EXPECTED))],
)
def test_a_doubtful_second_row_is_named_with_advice_that_works(write, text, names):
    with pytest.raises(ValueError, match=r"line 2 .* Set header to 2 .* or to 1 .* set skip to 1"):
        read_frame(write(text))
    frame, rows = read_frame(write(text), header=2), text.count("\n")
    assert (list(frame), len(frame)) == (names, rows - 2)
    assert len(read_frame(write(text), header=1, text=True)) == rows - 1
    assert list(read_frame(write(text), skip=1))[-2] == text.split("\n")[1].split(",")[1]


def test_repeated_names_are_numbered_apart(write):
    frame = read_frame(write("dose,note,note,note.1,note,y\n1,a,b,c,d,0\n2,e,f,g,h,1\n"))
    assert list(frame) == ["dose", "note", "note.2", "note.1", "note.3", "y"]


def test_a_marker_of_a_gap_is_matched_by_value(tmp_path):
    (tmp_path / "a").write_text("a;b;y\n-999;3;q\n-999,0;4;p\n1,5;-999;q\n")
    X, _ = read_table(tmp_path / "a", missing=["-999"])
    assert X.fillna(0).to_numpy().tolist() == [[0, 3], [0, 4], [1.5, 0]]


def test_the_advice_for_a_ragged_last_line_works(tmp_path):
    (tmp_path / "a").write_text(HEADER + BODY + "8,9\n")
    with pytest.raises(ValueError, match=r"line 10 has 2 cells.*footer"):
        read_frame(tmp_path / "a")
    assert_frame_equal(read_frame(tmp_path / "a", footer=1), EXPECTED)


@pytest.mark.parametrize(
    "text",
    [
        "title,year,y\n\nAlien,1979,a\n\nHeat,1995,b\n\nUp,2009,a\n\nRocky: Part 2,1996,b\n",
        "title,y\nAlien,a\nHeat,b\nUp,a\nStar Wars: A New Hope,\n",
        "text,y\ngood film,pos\nbad film,neg\nfine,pos\nNote to self never again,\n",
        "name,a,b,y\nAl,1,2,p\nBo,3,4,q\nCy,5,6,p\n\nDi,,,\n",
        "rating,v,y\nGood,1,p\nPoor,2,q\nGood,3,p\nAverage,2,q\n",
        "firm,v,y\nShell,1,0\nTotal,2,1\nUniper,5,0\nValero,3,1\n",
        "name,v,y\nFat,1,0\nSalt,2,1\nSugar,5,0\nTotal protein,3,1\n",
    ],
)
def test_a_last_row_that_only_resembles_a_note_stays(write, text):
    first_cells = [line.split(",")[0] for line in text.splitlines()[1:] if line]
    assert read_frame(write(text)).iloc[:, 0].dropna().tolist() == first_cells


@pytest.mark.parametrize("ending", ["\ngreen,big\n", "Source Code,2011\n", "\n1 May 13:00,7\n"])
def test_a_ragged_last_row_is_no_note(tmp_path, ending):
    (path := tmp_path / "table.csv").write_text(text := HEADER + BODY + ending)
    with pytest.raises(ValueError, match=f"line {text.count(chr(10))} has 2 cells"):
        read_frame(path)


def test_markers_of_gaps_in_the_first_row_are_not_taken_for_units(write):
    path = write(HEADER + ",ND,ND\n" + BODY)
    with pytest.raises(ValueError, match=r"line 2 .* or to 1 if it is data"):
        read_frame(path)
    assert len(read_frame(path, header=1, missing="ND")) == 9


def test_a_unit_does_not_replace_a_name_beside_an_empty_heading(write):
    frame = read_frame(write("height,mass,\ncm,kg,\n150,60,a\n160,70,b\n170,80,a\n"))
    assert list(frame) == ["height", "mass", "x2"]


def test_other_statistics_go_with_the_total_above_them(write):
    with pytest.warns(UserWarning, match="line 10"):
        frame = read_frame(write(HEADER + BODY + "Total,1320,604\nSD,11,11\nMax,180,90.5\n"))
    assert_frame_equal(frame, EXPECTED)


def test_footer_counts_lines_and_applies_before_the_table_is_found(write):
    assert read_frame(write("v\n1\n2\n3\n\nSource: us\n"), footer=2)["v"].tolist() == [1, 2, 3]
    assert_frame_equal(read_frame(write(HEADER + BODY + "1,2\n" * 12), footer=12), EXPECTED)
