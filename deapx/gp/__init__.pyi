from .classifier import GPClassifier as GPClassifier
from .ensemble import GPEnsembleClassifier as GPEnsembleClassifier
from .fitness import AUCFitness as AUCFitness
from .own_toolbox import ToolboxClassifier as ToolboxClassifier
from .toolbox import breeding_toolbox as breeding_toolbox, gp_toolbox as gp_toolbox
