from .adaptive import AdaptiveTournament as AdaptiveTournament
from .breeding import cx_replace_parents as cx_replace_parents
from .lexicase import sel_lexicase as sel_lexicase
from .loop import Generation as Generation, evolve as evolve, iter_evolve as iter_evolve
from .pareto import (
    sel_crowded as sel_crowded,
    sel_nsga2 as sel_nsga2,
    sort_nondominated as sort_nondominated,
)
from .replacement import (
    REPLACEMENTS as REPLACEMENTS,
    Slots as Slots,
    replace_crowding as replace_crowding,
    replace_generational as replace_generational,
    replace_parents as replace_parents,
    replace_sweep as replace_sweep,
)
from .scoring import batch_map as batch_map
from .seeding import seeded_fit as seeded_fit, seeded_random as seeded_random
from .selection import (
    elite_count as elite_count,
    sel_elite as sel_elite,
    sel_tournament as sel_tournament,
)
