from .calibration import plot_calibration as plot_calibration
from .curves import (
    plot_convergence as plot_convergence,
    plot_curves as plot_curves,
    plot_growth as plot_growth,
    plot_roc as plot_roc,
    plot_success as plot_success,
)
from .factors import plot_effects as plot_effects, plot_heatmap as plot_heatmap
from .front import plot_front as plot_front, plot_fronts as plot_fronts
from .fuzzy import (
    plot_decision_map as plot_decision_map,
    plot_memberships as plot_memberships,
    plot_virtual_points as plot_virtual_points,
)
from .outcomes import plot_boxes as plot_boxes, plot_targets as plot_targets
from .predictions import plot_predictions as plot_predictions, plot_residuals as plot_residuals
from .ranks import plot_critical_difference as plot_critical_difference
from .reasons import plot_importance as plot_importance, plot_reasons as plot_reasons
from .style import method_styles as method_styles, save_figure as save_figure
from .terms import plot_term as plot_term, plot_terms as plot_terms
from .tradeoffs import (
    plot_bias_variance as plot_bias_variance,
    plot_size_overfit as plot_size_overfit,
)
from .trees import plot_tree as plot_tree
