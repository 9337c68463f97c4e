import numpy as np
import pytest

HUGE = np.finfo(float).max
EXTREMES = [-HUGE, -1e308, -1.0, -1e-323, -5e-324, -0.0, 0.0, 5e-324, 1e-323, 1.0, 1e308, HUGE]

# Each turns z, a normal score that carries the signal, into scores of an awkward shape.
SHAPES = {
    "normal": lambda z, rng: z,
    "ratio": lambda z, rng: z / rng.normal(size=len(z)),
    "heavy": lambda z, rng: z**9,
    "offset": lambda z, rng: z + 1e9,
    "magnitudes": lambda z, rng: np.exp(60 * z),
    "signed_magnitudes": lambda z, rng: np.sign(z) * np.exp(100 * abs(z) - 200),
    "clusters": lambda z, rng: z + 1e9 * np.round(z),
    "few_values": lambda z, rng: np.round(z),
    "many_ties": lambda z, rng: np.round(z, 1),
    "near_ties": lambda z, rng: np.round(3 * z) * (1 + 2.0**-52 * rng.integers(3, size=len(z))),
    "dominant": lambda z, rng: np.where(rng.random(len(z)) < 0.7, 1.0, z),
    "constant": lambda z, rng: np.full(len(z), 2.5),
    "denormal": lambda z, rng: np.round(20 * z) * 5e-324,
    "extremes": lambda z, rng: rng.choice(EXTREMES, len(z)),
    "nested": lambda z, rng: 1 + np.sign(z) * 2.0 ** -rng.integers(53, size=len(z)),
    "outliers": lambda z, rng: np.where(rng.random(len(z)) < 0.05, np.sign(z) * HUGE, z),
}


@pytest.fixture(params=SHAPES)
def draw(request):
    """Return a function that draws labels, of both classes, and scores of one shape."""
    rng = np.random.default_rng(0)

    def labels_and_scores(rows, share=0.3, signal=1.0):
        y = rng.permutation(rows) < np.clip(round(share * rows), 1, rows - 1)
        return y, SHAPES[request.param](rng.normal(size=rows) + signal * y, rng)

    return labels_and_scores
