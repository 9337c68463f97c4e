"""Redraw the papers' tables and figures from the runs in figures/: python -m recipes.redraw"""

from recipes.pdi_paper import drawing as pdi
from recipes.reproduction import FIGURES
from recipes.selection_bias import drawing as selection_bias
from recipes.selection_pressure import drawing as selection_pressure


def main(folder=FIGURES):
    selection_bias.draw_all(folder / "selection_bias")
    selection_pressure.draw_all(folder / "selection_pressure")
    pdi.draw_all(folder / "pdi_bagging")


if __name__ == "__main__":
    main()
