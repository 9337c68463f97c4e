"""Selection, elitism, replacement and the loop, for any DEAP individual."""

from deapx.evolution.adaptive import AdaptiveTournament
from deapx.evolution.breeding import cx_replace_parents
from deapx.evolution.loop import Generation, evolve, iter_evolve
from deapx.evolution.replacement import (
    REPLACEMENTS,
    Slots,
    replace_crowding,
    replace_generational,
    replace_parents,
    replace_sweep,
)
from deapx.evolution.scoring import batch_map
from deapx.evolution.seeding import seeded_fit, seeded_random
from deapx.evolution.selection import elite_count, sel_elite, sel_tournament

__all__ = [
    "REPLACEMENTS",
    "AdaptiveTournament",
    "Generation",
    "Slots",
    "batch_map",
    "cx_replace_parents",
    "elite_count",
    "evolve",
    "iter_evolve",
    "replace_crowding",
    "replace_generational",
    "replace_parents",
    "replace_sweep",
    "seeded_fit",
    "seeded_random",
    "sel_elite",
    "sel_tournament",
]
