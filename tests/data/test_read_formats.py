import bz2
import gzip
import io
import lzma
import re
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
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
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"code": "string"})
CSV = b"a,b,y\n1,2.5,p\n3,4.5,q\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def save_workbook(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def save_ods(path, rows):
    kind, urn = "application/vnd.oasis.opendocument.spreadsheet", "urn:oasis:names:tc:opendocument"
    spaces = " ".join(f'xmlns:{n}="{urn}:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    rows = re.sub(
        r"\[(\w+)(.*?)\]",
        r'<table:table-cell office:value-type="string"\2><text:p>\1</text:p></table:table-cell>',
        "".join(r if "table-row" in r else f"<table:table-row>{r}</table:table-row>" for r in rows),
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    files = {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    path.write_bytes(zipped(files))


def lists(path, **options):
    frame = read_frame(path, **options).astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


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
        (gzip.compress(CSV)[:-9], "not a readable workbook or archive"),
        (b"<stata_dta><header>", "damaged Stata"),
        (b"$FL2@(#) cut short", "damaged SPSS"),
        (FRAME.head(0).to_parquet(), "no rows"),
    ],
    ids=["parquet", "xlsx", "gzip", "stata", "spss", "empty"],
)
def test_an_unreadable_binary_file_is_refused(path, data, message):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        read_table(path)


@pytest.mark.parametrize(
    ("declared", "rows", "expected"),
    [
        ("{p n}", "1,p\n2 n\n{0 3}", ["p", "n", "p"]),
        ("{p,n} % or {q}, it's said", "1,p % it's, so\n2,n%note\n{1 n} % note", ["p", "n", "n"]),
        ("{'5 % off',b}", "1,'5 % off' % note\n2,b,", ["5 % off", "b"]),
        ("{5%,10%}", "1,5%\n2,10%", ["5%", "10%"]),
        ("{' a',a}", "1,' a'\n2, a", [" a", "a"]),
        ("{' a',' b'}", "1,' a'\n2,b", ["a", "b"]),
        ("{New York, O'Neil}", "1, New York\n2, O'Neil\n3,", ["New York", "O'Neil", None]),
        ("{1,2,NA,'?'}", "1,1\n2,NA\n3,'?'\n4,?", ["1", "NA", "?", None]),
        ("string % free", "1,007\n2,''", ["007", ""]),
        ("real (0,10]", "1,2.5\n2,?", [2.5, None]),
        ("INTEGER [0,9] % {note}", "1,+2\n2,3", [2, 3]),
    ],
)
def test_arff_is_read_as_weka_and_keel_write_it(path, declared, rows, expected):
    head = "@relation r % note\n@attribute due-date numeric% note\n"
    path.write_text(f"{head}@attribute b {declared}\n@data% note\n{rows}\n")
    assert list(lists(path)) == ["due-date", "b"]
    assert lists(path)["b"] == expected


@pytest.mark.parametrize(
    ("form", "cell", "expected"),
    [
        ("", "2021-03-04T05:06:07", "2021-03-04 05:06:07"),
        ("yyyyMMdd", "20210304", "2021-03-04"),
        ("yyyy", "2021", "2021-01-01"),
        ("'dd-MMM-yy' % note", "04-Mar-21", "2021-03-04"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2021-03-04T05:06:07.000+0100", "2021-03-04 04:06:07"),
        ('"EEE MMM dd HH:mm:ss zzz yyyy"', "'Thu Mar 04 05:06:07 PST 2021'", "2021-03-04 05:06:07"),
        ('"MMMM d, yyyy h:mm a"', "'March 4, 2021 5:06 PM'", "2021-03-04 17:06"),
    ],
)
def test_arff_dates_become_iso_text(path, form, cell, expected):
    path.write_text(
        f"@relation r\n@attribute a real\n@attribute b date {form}\n@data\n1,{cell}\n2,?"
    )
    date, gap = lists(path)["b"]
    assert date.startswith(expected)
    assert gap is None


@pytest.mark.parametrize("declared", ["real", "{2021}", "date yyyy"])
def test_the_advice_on_an_undeclared_arff_value_works(path, declared):
    path.write_text(f"@relation r\n@attribute a real\n@attribute b {declared}\n@data\n1,2021\n2,x")
    with pytest.raises(ValueError, match=r"line 6 has 'x' in column 'b'.*missing.*text option"):
        read_frame(path)
    assert lists(path, missing="x")["b"][1] is None
    assert lists(path, text="b")["b"] == ["2021", "x"]


def test_declared_categories_of_numbers_keep_their_declaration(path):
    path.write_text("@relation r\n@attribute a {1,2,3}\n@attribute y {0,1}\n@data\n1,0\n3,1\n")
    assert read_table(path)[0]["a"].dtype == pd.StringDtype()
    pd.DataFrame({"a": pd.Categorical([3, None, 1]), "b": pd.Categorical([*"pqp"])}).to_parquet(
        path
    )
    assert read_frame(path).dtypes.tolist() == ["category", "category"]
    assert lists(path) == {"a": [3, None, 1], "b": ["p", "q", "p"]}


@pytest.mark.parametrize(
    ("head", "merged"),
    [
        ([["Survey"], ["group", "size", "mass"]], ["A1:C1"]),
        ([["group", "Body"], [None, "size", "mass"]], ["A1:A2", "B1:C1"]),
        ([["group", "size", "mass"], []], ["A1:A2", "B1:B2", "C1:C2"]),
    ],
)
def test_a_merged_cell_gives_its_value_to_each_row(path, head, merged):
    rows = [["a", 1, 5], [None, 2, 6], [None, 3, 7], ["b", 4, 8]]
    save_workbook(path, [*merged, "A3:A5"], Data=head + rows)
    X, y = read_table(path)
    assert X.to_dict("list") == {"group": [*"aaab"], "size": [1, 2, 3, 4]}
    assert y.name == "mass"


def test_merged_cells_are_read_from_ods(path):
    rows = ["[n][group]", '[1][a table:number-rows-spanned="2"]', "[2]<table:covered-table-cell/>"]
    save_ods(path, ['<table:table-row table:number-rows-repeated="3"></table:table-row>', *rows])
    assert lists(path) == {"n": [1, 2], "group": ["a", "a"]}


@pytest.mark.parametrize(
    ("saved", "expected"),
    [("><f>A2</f><v/>", None), ("><f>A2</f><v>0</v>", None), ("><f>A2</f><v>7</v>", 7)],
)
def test_a_formula_needs_a_saved_value(path, saved, expected):
    save_workbook(path, Data=[["a", "b"], [1, "=A2"], [2, 3]])
    with zipfile.ZipFile(path) as book:
        files = {name: book.read(name).decode() for name in book.namelist()}
    part = "xl/worksheets/sheet2.xml"
    files[part] = re.sub("><f>.*?(?=</c>)", saved, files[part])
    path.write_bytes(zipped(files))
    if expected:
        assert lists(path)["b"] == [expected, 3]
    else:
        with pytest.raises(ValueError, match="line 2 has a formula with no saved value"):
            read_frame(path)


def test_a_formula_in_ods_needs_a_saved_value(path):
    save_ods(path, ["[a][b]", "[1][2]", '[3]<table:table-cell table:formula="of:=1+1"/>'])
    with pytest.raises(ValueError, match="line 3 has a formula with no saved value"):
        read_frame(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_formulas_outside_the_table_need_no_value(path):
    rows = [["id", "a", "b"], ["p", 1, 2], ["q", 3, 4], ["r", 5, 6], ["Total", "=SUM(B2:B4)", 12]]
    save_workbook(path, Notes=[["=1+1"], ["=2+2"]], Data=rows)
    assert lists(path)["a"] == [1, 3, 5]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_a_stray_cell_far_away_is_refused_in_little_memory(path, kind):
    if kind == "xlsx":
        book = openpyxl.Workbook()
        book.active["A1"] = book.active["B2"] = book.active["AU1048576"] = 1
        book.save(path)
    else:
        gap = '<table:table-row table:number-rows-repeated="1048573"></table:table-row>'
        last = '<table:table-cell table:number-columns-repeated="46"/>[x]'
        save_ods(path, ["[a][b]", "[1][2]", gap, last])
    cap = "resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))"
    code = f"import resource; from deapx import read_frame; {cap}; read_frame({str(path)!r})"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Delete any stray cell" in result.stderr


@pytest.mark.parametrize("start", ["", "# a note\n\n", "\N{ZERO WIDTH NO-BREAK SPACE}"])
@pytest.mark.parametrize("name", ["a1a", "a.txt", "a.csv"])
def test_libsvm_is_told_by_its_content(tmp_path, name, start):
    (tmp_path / name).write_text(start + "-1\n+1 1:0.5 3:1 # note\n-1\tqid:1 2:4 \n", "utf-8")
    X, y = read_table(tmp_path / name)
    assert X.to_dict("list") == {"x1": [0, 0.5, 0], "x2": [0, 0, 4], "x3": [0, 1, 0]}
    assert (y.tolist(), y.dtype.kind) == ([-1, 1, -1], "i")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2 1:0.5 2:4\n3 1:1 2:1\n", "not valid LIBSVM"),
        ("cat 1:0.5 2:4\ndog 1:1 2:1\n", "not valid LIBSVM"),
        ("1 2:1 1:1\n", "not valid LIBSVM"),
        ("1 1:1 99999999999:1\n", "not valid LIBSVM"),
        ("1 1:1 100001:1\n", "limit"),
        ("1 1:1 90000:1\n" * 2000, "limit"),
    ],
    ids=["two labels", "words", "unsorted", "overflow", "wide", "large"],
)
def test_libsvm_that_cannot_be_read_is_not_taken_for_text(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=message):
        read_table(path)


def test_the_advice_on_libsvm_works(path):
    path.write_text("2 rows\n1 0:0.5 1:4\n0 0:1 1:2\n")
    with pytest.raises(ValueError, match=r"Set skip.*set separator"):
        read_frame(path)
    assert lists(path, skip=1) == {"x0": [0.5, 1], "x1": [4, 2], "label": [1, 0]}
    assert lists(path, skip=1, separator="space")["x1"] == ["0:0.5", "0:1"]


def test_times_of_day_are_not_libsvm(path):
    path.write_text("id start end\n1 9:30 12:00\n2 10:15 13:45\n")
    assert lists(path)["start"] == ["9:30", "10:15"]


@pytest.mark.parametrize(
    "data", [CSV, FRAME.to_parquet(), KEEL.encode(), b"1 1:2\n0 2:3\n"], ids=len
)
@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: zipped({"d/": "", "d/t": data, "d/README.txt": "a", "__MACOSX/._t": "b"}),
    ],
)
def test_a_compressed_file_is_read_as_its_content(path, pack, data):
    path.write_bytes(data)
    expected = read_frame(path)
    path.write_bytes(pack(data))
    assert_frame_equal(read_frame(path), expected)


def test_the_inner_extension_can_name_libsvm(tmp_path):
    (tmp_path / "a.svm.gz").write_bytes(gzip.compress(b"1 1:\n0 2:\n"))
    with pytest.raises(ValueError, match="not valid LIBSVM"):
        read_frame(tmp_path / "a.svm.gz")


def test_archives_of_several_files_are_refused(path):
    path.write_bytes(zipped({"train.csv": CSV, "test.csv": CSV}))
    with pytest.raises(ValueError, match=r"'train\.csv', 'test\.csv'.*Unpack it"):
        read_frame(path)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    with pytest.raises(ValueError, match=r"tar archive\. Unpack it"):
        read_frame(path)


def test_the_unpacked_size_is_limited(path, monkeypatch):
    monkeypatch.setattr("deapx.data.reading.archives.MAX_UNPACKED_BYTES", len(CSV) - 1)
    path.write_bytes(gzip.compress(CSV))
    with pytest.raises(ValueError, match="unpacks to over the limit"):
        read_frame(path)


@pytest.mark.parametrize("version", [114, 117, 118, "spss"])
def test_value_labels_and_gaps_are_read_from_stata_and_spss(path, version):
    frame = pd.DataFrame({"age": [30.5, 99, None], "zip": ["01", "", "02"], "y": [1, 2, None]})
    frame["day"] = pd.to_datetime(["2021-03-04", None, "2021-03-05"])
    labels = {"age": {99: "Refused"}, "y": {1: "no", 2: "yes", 8: "other", 9: "other"}}
    if version == "spss":
        declared = {"variable_value_labels": labels, "missing_ranges": {"y": [9]}}
        pyreadstat.write_sav(frame.fillna({"y": 9}), path, **declared)
    else:
        frame.to_stata(path, write_index=False, version=version, value_labels=labels)
    with pytest.raises(ValueError, match=r"'Refused'.*missing option"):
        read_frame(path)
    assert lists(path, missing="Refused") == {
        "age": [30.5, None, None],
        "zip": ["01", None, "02"],
        "y": ["no", "yes", None],
        "day": ["2021-03-04 00:00:00", None, "2021-03-05 00:00:00"],
    }


def test_spss_names_its_extra(path, monkeypatch):
    pyreadstat.write_sav(FRAME[["size"]], path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match=r"pip install 'deapx\[spss\]'"):
        read_frame(path)


@pytest.mark.parametrize(
    ("town", "given"),
    [
        (b"K\x81ln", "cp1252"),
        ("Łódź".encode(), "cp1252"),
        (b"K\xf6ln", "utf-8"),
        (b"K\xf6ln\x81\x8d\x90", None),
    ],
)
def test_the_encoding_that_an_error_advises_reads_the_file(path, town, given):
    path.write_bytes(b"town,y\n" + town + b",1\n")
    with pytest.raises(ValueError, match=r"line 2 .*Set encoding to '") as refusal:
        read_frame(path, encoding=given)
    advised = re.search("encoding to '(.*?)'", str(refusal.value))[1]
    assert lists(path, encoding=advised) == {"town": [town.decode(advised)], "y": [1]}
