from .classifier import GPClassifier as GPClassifier
from .fitness import AUCFitness as AUCFitness
from .own_toolbox import ToolboxClassifier as ToolboxClassifier
from .readable import FormulaMixin as FormulaMixin
from .toolbox import gp_toolbox as gp_toolbox
