from .base import Classifier as Classifier, Estimator as Estimator, safe_to_pass as safe_to_pass
from .ensemble import (
    GPEnsembleClassifier as GPEnsembleClassifier,
    OneClassWarning as OneClassWarning,
)
from .fuzzy_classifier import FuzzyClassifier as FuzzyClassifier
from .gp_classifier import GPClassifier as GPClassifier
from .regressor import GPRegressor as GPRegressor
from .seeds import (
    RandomState as RandomState,
    draw_seed as draw_seed,
    seed_parameters as seed_parameters,
)
from .toolbox_classifier import ToolboxClassifier as ToolboxClassifier
from .transformer import GPTransformer as GPTransformer
