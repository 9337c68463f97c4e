import gzip
import io
import os
import random

import pandas as pd
import pytest

from deapx import read_frame

FRAME = pd.DataFrame(
    {"size": [1.5, None, -3], "town": ["Köln", "a, b", None], "flag": [True, False, True]}
)
TEXTS = [
    FRAME.to_csv(),
    FRAME.to_csv(index=False, header=False, sep="\t"),
    "sep=;\nSurvey;;\n\na;b;y\n1.234,5;x;+1\n2,5;NA;-1\n",
    '"a" "b"\n"r1"  1 x\n"r2"  2 y\n',
    "a\n1\n\n-1\n",
    "green,,\n# note\ngreen,2,3\nred,3,3\n,,\n",
    "@relation r\n@attribute a real\n@attribute 'b c' {x,NA}\n@data\n1,x\n?,NA\n{0 2}\n",
    "@relation r\n@attribute a integer [0, 9]\n@attribute b {x,y}\n@inputs a\n@outputs b\n"
    "@data\n1, x\n<null>, y\n",
    "@relation r\n@attribute a date 'd/M/yy'\n@attribute b {x y} % c\n@data\n1/2/03 x % c\n?,y\n",
    "+1 1:0.5 3:1\n-1 2:4\n",
]
PIECES = [
    *(bytes([byte]) for byte in b",;\t| \n\r\"'\\#%{}?.-+0\0\xff"),
    *(
        text.encode()
        for text in ["NA", "1e999", "9" * 25, "0x1", "\n\n", ",,", "true", "²", "\x1f"]
    ),
]
OPTIONS = [
    *[{}] * 5,
    *({"header": answer} for answer in (True, False)),
    *({"separator": mark} for mark in ",;\t "),
    *({"skip": 1}, {"decimal": ","}, {"missing": "x"}, {"verbatim": ["a", "town", "x0"]}),
]


def samples():
    workbook = io.BytesIO()
    FRAME.to_excel(workbook, index=False)
    texts = [text.encode() for text in TEXTS]
    FRAME.astype({"town": "category"}).to_stata(stata := io.BytesIO(), time_stamp=pd.Timestamp(0))
    binary = [FRAME.to_parquet(), workbook.getvalue(), stata.getvalue()]
    return [*texts, TEXTS[0].encode("utf-16"), gzip.compress(texts[0], mtime=0), *binary]


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        length = rng.choice([0, 1, 1, 1, 5, 30, len(data)])
        piece = rng.choice([b"", rng.choice(PIECES), rng.randbytes(1), data[other : other + 12]])
        data[at : at + length] = piece
    return bytes(data)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_file_gives_a_table_or_a_refusal_that_names_it(tmp_path):
    rng, path, n_read, refusals = random.Random(0), tmp_path / "damaged", 0, []
    for data in samples() * int(os.environ.get("DEAPX_FUZZ", 30)):
        path.write_bytes(damage(data, rng))
        try:
            n_read += not read_frame(path, **rng.choice(OPTIONS)).empty
        except ValueError as error:
            refusals.append(str(error))
    assert all(message.startswith(f"Cannot read {path}: ") for message in refusals)
    assert min(n_read, len(refusals)) > 50


def test_arff_with_no_attributes_is_refused(tmp_path):
    (tmp_path / "a").write_text("@relation r\n@data\n1,x\n")
    with pytest.raises(ValueError, match="line 2 has @data before any @attribute"):
        read_frame(tmp_path / "a")


def test_a_nul_near_the_top_of_a_large_file_is_refused(tmp_path):
    (tmp_path / "a").write_text("a,b\nr\0d,3\n" + "red,3\n" * 200_000)
    with pytest.raises(ValueError, match="line 2 holds a NUL"):
        read_frame(tmp_path / "a", encoding="utf-8")


def test_an_arff_date_format_that_repeats_a_field_is_refused(tmp_path):
    (tmp_path / "a").write_text("@relation r\n@attribute d date 'd/M/d'\n@data\n1/2/1\n")
    with pytest.raises(ValueError, match="gives one field twice"):
        read_frame(tmp_path / "a")
    assert read_frame(tmp_path / "a", text=["d"])["d"].tolist() == ["1/2/1"]
