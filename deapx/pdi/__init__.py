"""pdi-Bagging: sources, virtual data, the class assignment, the vote, and the loop over them."""

from deapx.pdi.assignment import assign_class, class_criteria
from deapx.pdi.bagging import Layer, PDIEnsemble, pdi_bagging
from deapx.pdi.directed import generate_directed
from deapx.pdi.estimator import PDIBaggingClassifier
from deapx.pdi.sources import (
    select_sources,
    sources_balanced,
    sources_centres,
)
from deapx.pdi.toolbox import bootstrap_rows, fit_clone, pdi_toolbox
from deapx.pdi.virtual import draw_offsets, generate_points
from deapx.pdi.voting import vote

__all__ = [
    "Layer",
    "PDIBaggingClassifier",
    "PDIEnsemble",
    "assign_class",
    "bootstrap_rows",
    "class_criteria",
    "draw_offsets",
    "fit_clone",
    "generate_directed",
    "generate_points",
    "pdi_bagging",
    "pdi_toolbox",
    "select_sources",
    "sources_balanced",
    "sources_centres",
    "vote",
]
