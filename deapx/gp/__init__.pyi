from .classifier import GPClassifier as GPClassifier
from .fitness import AUCFitness as AUCFitness
from .toolbox import gp_toolbox as gp_toolbox
