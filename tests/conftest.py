import os
import random

import pytest

os.environ["MPLBACKEND"] = "Agg"  # no test opens a window


@pytest.fixture(autouse=True)
def _seed_random():
    """DEAP's operators draw from ``random``, so no test may depend on the one before it."""
    random.seed(0)
