"""Time `read_table` against `pandas.read_csv` on large CSV files.

Usage: python benchmarks/read_table.py [ROWS]
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from deapx import read_table


def make_tables(rows: int) -> dict[str, pd.DataFrame]:
    """Return long tables of 19 features and a label, and a wide one."""
    rng = np.random.default_rng(0)
    full = pd.DataFrame(rng.normal(size=(rows, 19))).add_prefix("f")
    full["label"] = rng.integers(2, size=rows)
    mixed = full.round(3)
    for name in full.columns[:4]:
        mixed[name] = rng.choice(["north", "south", "east", "west"], size=rows)
    for name in full.columns[4:9]:
        mixed[name] = rng.integers(1000, size=rows)
    for name in full.columns[9:14]:
        mixed[name] = mixed[name].mask(rng.random(rows) < 0.05)
    wide = pd.DataFrame(rng.normal(size=(200, 11_999)).round(4)).add_prefix("f")
    return {
        "full precision": full,
        "four decimals": full.round(4),
        "text and gaps": mixed,
        "title and total": mixed,
        "200 x 12,000": wide.assign(label=rng.integers(2, size=200)),
    }


def main(rows: int = 1_000_000, repeats: int = 7) -> None:
    """Print the best time of each reader, taking turns, after checking that they agree."""
    print(f"{'table':16}{'MB':>6}{'pandas s':>10}{'deapx s':>10}{'ratio':>7}{'CPU ratio':>11}")
    warnings.filterwarnings("ignore", "The summary or note")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table in make_tables(rows).items():
            csv.write_csv(pa.Table.from_pandas(table), path)
            if has_title := name == "title and total":
                path.write_bytes(b"Sales in May\n" + path.read_bytes() + b"Total" + b",0" * 19)
            # pandas is told of the title, and takes the total for a row.
            read_csv = partial(pd.read_csv, skiprows=int(has_title))
            X, y = read_table(path)
            pd.testing.assert_frame_equal(X.assign(label=y), table, rtol=1e-12, atol=0)
            seconds = np.empty((repeats, 2, 2))
            for repeat in range(repeats):
                for turn, read in enumerate([read_csv, read_table]):
                    wall, cpu = time.perf_counter(), time.process_time()
                    read(path)
                    seconds[repeat, turn] = time.perf_counter() - wall, time.process_time() - cpu
            theirs, ours = seconds.min(axis=0)
            ratio, cpu_ratio = ours / theirs
            print(
                f"{name:16}{path.stat().st_size / 1e6:6.0f}{theirs[0]:10.2f}{ours[0]:10.2f}"
                f"{ratio:7.2f}{cpu_ratio:11.2f}"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
