"""Rerun the pdi-Bagging paper: python -m recipes.pdi_paper [FOLDER]

It takes about five minutes on two cores, downloads the nine data sets, and resumes if stopped.
"""

import sys
from pathlib import Path

from recipes.pdi_paper import design, drawing
from recipes.reproduction import FIGURES, keep_runs, run_whole


def main(folder="studies/pdi_bagging", out=FIGURES / "pdi_bagging"):
    for name, study in {"runs": design.plane_study(), "real_runs": design.real_study()}.items():
        keep_runs(run_whole(study, Path(folder, name)).runs, out / f"{name}.csv.gz")
    drawing.draw_all(out)


if __name__ == "__main__":
    main(*sys.argv[1:2])
