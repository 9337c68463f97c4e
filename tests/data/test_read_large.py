import pytest
from pandas.testing import assert_frame_equal

from deapx import read_frame
from deapx.data.reading import formats

HEADER = "size,count,town,flag,class\n"
BLOCK = "1.5,30,Köln,TRUE,yes\n-2.25,?,Bonn,FALSE,no\n0.125,41,,FALSE,no\n" * 150
REGULAR = HEADER + BLOCK * 2


@pytest.fixture
def read_both_ways(tmp_path, monkeypatch):
    """Read a file line by line, then as a large one. Say too if pandas' result was used."""

    def read(text, /, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        read_large, used = formats.read_large, []

        def spy(*args):
            used.append(read_large(*args))
            return used[-1]

        monkeypatch.setattr(formats, "read_large", spy)
        results = []
        for head_bytes in (10**9, 2001):
            monkeypatch.setattr(formats, "_HEAD_BYTES", head_bytes)
            try:
                results.append(read_frame(path, **options))
            except ValueError as error:
                results.append(str(error))
        return *results, used[0] is not None

    return read


FORMS = {
    "plain": (REGULAR, {}),
    "no header": (BLOCK * 2, {}),
    "title and blank lines": ("Survey\n\n" + HEADER + BLOCK + "\n" + BLOCK + "\n\n", {}),
    "decimal commas": (REGULAR.replace(",", ";").replace(".", ","), {}),
    "spaces after commas": (REGULAR.replace(",", ", "), {}),
    "spaces": (REGULAR.replace(",,", ",?,").replace(",", "  "), {}),
    "CRLF and a BOM": (REGULAR.replace("\n", "\r\n"), {"encoding": "utf-8-sig"}),
    "UTF-16": (REGULAR, {"encoding": "utf-16"}),
    "trailing separators": (REGULAR.replace("\n", ",\n"), {}),
    "row names": ("," + HEADER + "".join(f"{n},{n % 7},a,b,c,d\n" for n in range(900)), {}),
    "missing label": (REGULAR + "1,2,Bonn ,TRUE,\n", {}),
    "options": (REGULAR, {"text": ["count", "flag"], "missing": "Bonn"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_large_regular_file_is_read_quickly_to_the_same_table(read_both_ways, form):
    text, options = FORMS[form]
    slow, quick, was_quick = read_both_ways(text, **options)
    assert was_quick
    assert_frame_equal(quick, slow, check_exact=True)
    quick.iloc[0, 0] = slow.iloc[0, 0] = 7  # neither is read-only


@pytest.mark.parametrize(
    "row",
    [
        ",,,,",
        "# a note",
        '1,2,"two\nlines",TRUE,no',
        "1 000,2,a,,no",
        '1,2, "Bonn",TRUE,no',
        "1,2,007,,no",
    ],
)
def test_an_odd_row_deep_in_a_large_file_is_read_as_in_a_small_one(read_both_ways, row):
    slow, quick, _ = read_both_ways(HEADER + BLOCK + row + "\n" + BLOCK)
    assert_frame_equal(quick, slow)


@pytest.mark.parametrize(
    "row",
    [
        "1,2,Bonn",
        "1,2,Bonn,TRUE,no,extra",
        "oops,2,Bonn,TRUE,no",
        "1,2,Bo\0nn,TRUE,no",
        '1,2,Bonn,TRUE,"no\n1,2,Bonn,TRUE,"no',
    ],
)
def test_a_bad_row_deep_in_a_large_file_is_refused_by_line(read_both_ways, row):
    slow, quick, _ = read_both_ways(HEADER + BLOCK + row + "\n" + BLOCK)
    assert "line 452" in slow
    assert quick == slow


def test_a_verbatim_column_keeps_its_markers(read_both_ways):
    slow, fast, was_used = read_both_ways(REGULAR.replace("Bonn", "NA"), verbatim="town")
    assert was_used
    assert fast["town"].fillna("gap").tolist()[:3] == ["Köln", "NA", "gap"]
    assert_frame_equal(fast, slow)


def test_a_blank_line_in_one_column_is_a_row(read_both_ways):
    slow, fast, _ = read_both_ways("a\n" + "1.5\n" * 900 + "\n2.5\n")
    assert len(fast) == 902
    assert_frame_equal(fast, slow)
