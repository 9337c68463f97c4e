import csv
import io

import numpy as np
import pandas as pd
import pytest

from deapx.study import export_table, to_csv, to_latex, to_markdown

TABLE = pd.DataFrame(
    {"n": [10, 3], "gap": [-0.01234, np.nan], "p_value": [3e-9, 0.5]},
    index=pd.Index(["a_b", "größe"], name="config"),
)


def cells(table):
    return list(csv.reader(io.StringIO(to_csv(table), newline="")))


def test_markdown_is_as_written_by_hand():
    assert to_markdown(TABLE).splitlines() == [
        "| config | n | gap | p_value |",
        "| :--- | ---: | ---: | ---: |",
        "| a_b | 10 | -0.0123 | 3.0e-09 |",
        "| größe | 3 |  | 0.5000 |",
    ]


def test_latex_is_as_written_by_hand():
    assert to_latex(TABLE, digits=2).splitlines() == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"config & n & gap & p\_value \\",
        r"\midrule",
        r"a\_b & 10 & $-0.01$ & $3.0 \times 10^{-9}$ \\",
        r"größe & 3 &  & 0.50 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    ("write", "name", "expected"),
    [
        (to_markdown, "a|b\n*c*", r"a\|b \*c\*"),
        (to_markdown, "<b>[x](y) _z_ &lt;", r"\<b\>\[x\](y) \_z\_ \&lt;"),
        (to_markdown, "\\|`$", r"\\\|\`\$"),
        (to_latex, r"\bf{5%} & $#", r"\textbackslash{}bf\{5\%\} \& \$\#"),
        (to_latex, "[a]\n\nb--c^", r"{[}a] b-{}-c\textasciicircum{}"),
    ],
)
def test_names_stay_text_in_heading_index_and_cell(write, name, expected):
    assert write(pd.DataFrame({name: [name]}, index=[name])).count(expected) == 3


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx", "\rx"])
def test_csv_defuses_formulas(name):
    safe = "'" + name
    assert cells(pd.DataFrame({name: [name]}, index=[name])) == [["", safe], [safe, safe]]


def test_csv_keeps_negative_numbers_and_awkward_text():
    values = [-1, -1 / 3, "-2.5e-3", 'a,"b"\nc', None]
    table = pd.DataFrame({"level": values, "x": -np.inf})
    expected = ["-1", repr(-1 / 3), "-2.5e-3", 'a,"b"\nc', ""]
    assert cells(table)[1:] == [[value, "-inf"] for value in expected]


def test_every_index_level_is_written_but_row_numbers_are_not():
    table = TABLE.set_index("n", append=True, drop=False)
    assert cells(table)[0] == ["config", "n", "n", "gap", "p_value"]
    assert cells(TABLE.reset_index().iloc[[1, 0]])[0] == ["config", "n", "gap", "p_value"]


def test_the_suffix_picks_the_format(tmp_path):
    for name, write in {"t.csv": to_csv, "t.md": to_markdown, "t.TEX": to_latex}.items():
        export_table(TABLE, tmp_path / name)
        assert (tmp_path / name).read_bytes().decode() == write(TABLE)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "t.csv", index_col=0), TABLE)
    with pytest.raises(ValueError, match="suffix of path"):
        export_table(TABLE, tmp_path / "t.xlsx")
    assert not (tmp_path / "t.xlsx").exists()


def test_csv_writes_floats_and_text_as_the_csv_module_does():
    rng = np.random.default_rng(0)
    numbers = [*(rng.normal(size=300) * 10.0 ** rng.integers(-20, 20, 300)).tolist(), 2.0, -0.0]
    words = rng.choice(["a b", "é", 'say "no"', "1,5", "two\nlines", "", " x"], len(numbers))
    expected = io.StringIO()
    csv.writer(expected).writerows([("x", "word"), *zip(numbers, words.tolist(), strict=True)])
    assert to_csv(pd.DataFrame({"x": numbers, "word": words})) == expected.getvalue()
