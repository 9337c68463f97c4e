from .fuzzy import (
    plot_decision_map as plot_decision_map,
    plot_memberships as plot_memberships,
    plot_virtual_points as plot_virtual_points,
)
from .style import save_figure as save_figure
