"""A model notices when new rows spell a column otherwise than the file that it learnt from."""

import numpy as np
import pandas as pd
import pytest

import deapx

pytestmark = pytest.mark.filterwarnings("ignore:Column .* holds percentages")
SHARES = [n * 37 % 99 + 1 for n in range(60)]


@pytest.fixture
def read(tmp_path):
    def read(spell):
        text = "v,y\n" + "".join(f"{spell(n)},{n > 50}\n" for n in SHARES)
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return deapx.read_table(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize(
    ("old", "new", "factor"), [("{}%", "{}", 0.01), ("{}", "{}%", 100), ("${}", "€{}", 1)]
)
def test_another_sign_stops_until_the_advice_is_followed(read, tmp_path, old, new, factor):
    X, y = read(old.format)
    deapx.save(deapx.FuzzyClassifier(random_state=0).fit(X, y), tmp_path / "m.json")
    model, rows = deapx.load(tmp_path / "m.json"), read(new.format)[0]
    with pytest.raises(ValueError, match=r"'v'.*check_units"):
        model.predict_proba(rows)
    rows["v"] = rows["v"] * factor
    rows.attrs["check_units"] = False
    np.testing.assert_allclose(model.predict_proba(rows), model.predict_proba(X))


def test_fractions_pass_for_percentages_but_whole_numbers_do_not(read):
    X, y = read("{}%".format)
    model = deapx.FuzzyClassifier(random_state=0).fit(X, y)
    for rows in read(lambda n: n / 100)[0], pd.DataFrame({"v": np.array(SHARES) / 100}):
        np.testing.assert_allclose(model.predict_proba(rows), model.predict_proba(X))
    with pytest.raises(ValueError, match=r"by 0\.01"):
        model.predict(pd.DataFrame({"v": [38]}))
