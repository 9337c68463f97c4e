"""Run the study of selection pressure: python -m recipes.selection_pressure [FOLDER]

It takes about eight minutes of one core, downloads the nine data sets, and resumes if stopped.
"""

import sys
from pathlib import Path

from recipes.reproduction import FIGURES, keep_runs, run_whole
from recipes.selection_pressure import design, drawing


def main(folder="studies/selection_pressure", out=FIGURES / "selection_pressure"):
    for name, study in design.STUDIES.items():
        keep_runs(run_whole(study(), Path(folder, name)).runs, out / f"{name}_runs.csv.gz")
    drawing.draw_all(out)


if __name__ == "__main__":
    main(*sys.argv[1:2])
