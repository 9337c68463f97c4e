from .assignment import assign_class as assign_class, class_criteria as class_criteria
from .bagging import Layer as Layer, PDIEnsemble as PDIEnsemble, pdi_bagging as pdi_bagging
from .directed import generate_directed as generate_directed
from .estimator import PDIBaggingClassifier as PDIBaggingClassifier
from .sources import (
    select_sources as select_sources,
    sources_balanced as sources_balanced,
    sources_centres as sources_centres,
)
from .toolbox import (
    bootstrap_rows as bootstrap_rows,
    fit_clone as fit_clone,
    pdi_toolbox as pdi_toolbox,
)
from .virtual import draw_offsets as draw_offsets, generate_points as generate_points
from .voting import vote as vote
