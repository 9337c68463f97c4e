"""Fast genetic programming, readable models, pdi-Bagging and studies, for DEAP's toolbox."""

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
