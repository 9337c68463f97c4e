from .diversity import (
    genotype_diversity as genotype_diversity,
    output_diversity as output_diversity,
)
from .error_fitness import ErrorFitness as ErrorFitness
from .fitness import AUCFitness as AUCFitness, WithSize as WithSize
from .label_fitness import LabelFitness as LabelFitness
from .score_fitness import ScoreFitness as ScoreFitness
from .toolbox import (
    breeding_toolbox as breeding_toolbox,
    gp_toolbox as gp_toolbox,
    regression_toolbox as regression_toolbox,
)
from .tuning import tune_constants as tune_constants
