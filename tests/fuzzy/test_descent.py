import dataclasses

import numpy as np
import pytest

from deapx.fuzzy import Block, RuleBase, Schedule, initial_rules, pooled_schedule, train

BASE = Block({0: (0, 1, 5), 1: (0, 1, 5)})
REGION = {0: (0.4, 0.7, 3), 1: (0.2, 0.7, 2)}
LAYOUTS = {
    "private": {"blocks": [BASE, Block(REGION)]},
    "right-angled": {"blocks": [BASE, Block(REGION, right_angled=True)]},
    "region alone": {"blocks": [Block(REGION, right_angled=True)]},
    "pooled": {"pooled": [((0,), 4), ((1,), 4), ((0, 1), 2), ((2, 1), 3), ((0, 1, 2), 3)]},
    "pooled with a region": {
        "pooled": [((0,), 4), ((1, 2), 3)],
        "blocks": [Block({2: (0.1, 0.5, 2)})],
    },
}
every_layout = pytest.mark.parametrize("layout", LAYOUTS)
two_and_three_classes = pytest.mark.parametrize("n_classes", [2, 3])


def grade(x, b, c, alpha, beta):
    if b <= x <= c:
        return 1.0
    if b - alpha < x < b:
        return 1 - (b - x) / alpha
    return 1 - (x - c) / beta if c < x < c + beta else 0.0


def forward(rules, x):
    """Grades, strengths, the raw output and the squashed one, by the plain formulas."""
    grades = [grade(x[j], *shape) for j, shape in zip(rules.features, rules.shapes.T, strict=True)]
    strengths = np.array([np.prod([grades[t] for t in r if t >= 0]) for r in rules.antecedents])
    if strengths.sum() == 0:
        return grades, strengths, None, None
    z = rules.consequents @ strengths / strengths.sum()
    squashed = 1 / (1 + np.exp(-z)) if len(z) == 1 else np.exp(z) / np.exp(z).sum()
    return grades, strengths, z, squashed if rules.logistic else z


def target(rules, label):
    return np.eye(len(rules.fallback))[label][-len(rules.consequents) :]


def plain_step(rules, x, label, on_terms, rate, eps, limit):
    grades, mu, z, output = forward(rules, x)
    if z is None:
        return
    e = target(rules, label) - output
    if not on_terms:
        rules.consequents[:] += rate * np.outer(e, mu) / mu.sum()
        return
    q = {}
    for i in np.flatnonzero(mu):
        for t in rules.antecedents[i][rules.antecedents[i] >= 0]:
            q[t] = q.get(t, 0) + e @ (rules.consequents[:, i] - z) * mu[i] / mu.sum() / grades[t]
    for t, pull in q.items():
        (b, c, alpha, beta), (lo, hi), v = (
            rules.shapes[:, t],
            rules.bounds[:, t],
            x[rules.features[t]],
        )
        if v < b:
            moves = np.clip([-rate * pull / alpha, rate * pull * (b - v) / alpha**2], -limit, limit)
            b = min(max(b + moves[0], lo + eps), c)
            alpha = min(max(alpha + moves[1], eps), b - lo)
        elif v > c:
            moves = np.clip([rate * pull / beta, rate * pull * (v - c) / beta**2], -limit, limit)
            c = max(min(c + moves[0], hi - eps), b)
            beta = min(max(beta + moves[1], eps), hi - c)
        rules.shapes[:, t] = b, c, alpha, beta


@every_layout
@two_and_three_classes
def test_the_kernel_matches_a_plain_twin(layout, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.random((30, 3)), rng.integers(n_classes, size=30)
    twin = initial_rules(n_classes, **LAYOUTS[layout])
    schedule = pooled_schedule(6, 30, 3) if twin.logistic else Schedule()
    schedule = dataclasses.replace(schedule, epochs=2, rounds=2, term_rate=0.02)
    trained = train(twin, X, y, schedule, np.random.default_rng(1))
    assert not np.allclose(trained.shapes, twin.shapes)

    rng = np.random.default_rng(1)
    rates = [6, 4.92, 0.02, 2.76, 0.02, 0.6] if twin.logistic else [0.4, 0.4, 0.02, 0.6, 0.02, 0.6]
    for phase in zip([False, False, True, False, True, False], rates, strict=True):
        for row in rng.permutation(30):
            limits = schedule.least_width, schedule.largest_move or np.inf
            plain_step(twin, X[row], y[row], *phase, *limits)
    np.testing.assert_allclose(trained.shapes, twin.shapes, atol=1e-8)
    np.testing.assert_allclose(trained.consequents, twin.consequents, atol=1e-8)
    np.testing.assert_allclose(trained.strengths(X), [forward(twin, x)[1] for x in X], atol=1e-6)
    for x, probabilities in zip(X, trained.probabilities(X), strict=True):
        output = forward(twin, x)[3]
        if output is None:
            np.testing.assert_allclose(probabilities, np.bincount(y) / 30)
        else:
            assert probabilities.argmax() == (output.argmax() if n_classes > 2 else output[0] > 0.5)


@every_layout
@two_and_three_classes
def test_one_step_follows_the_finite_difference_gradient(layout, n_classes):
    rules = initial_rules(n_classes, **LAYOUTS[layout])
    rules.consequents[:] = np.random.default_rng(0).normal(size=rules.consequents.shape)
    if rules.logistic:  # a triangle's peak cannot move inwards, so give each term a plateau
        rules.shapes[1] += 0.01
    x, wanted = np.array([0.61, 0.41, 0.33]), target(rules, 1)

    def loss():
        output = forward(rules, x)[3]
        if rules.logistic:
            return -np.log(output @ wanted)
        return ((wanted - output) ** 2).sum() / 2

    rate = 1e-7
    schedule = Schedule(epochs=0, rounds=1, term_rate=rate, rate=rate)
    moved = train(rules, [x], [1], schedule, np.random.default_rng(0))
    for name in ("shapes", "consequents"):
        values = getattr(rules, name)
        gradient = np.zeros(values.shape)
        for index in np.ndindex(values.shape):
            kept, sides = values[index], []
            for shift in (1e-6, -1e-6):
                values[index] = kept + shift
                sides.append(loss())
            values[index], gradient[index] = kept, (sides[0] - sides[1]) / 2e-6
        assert np.abs(gradient).max() > 0.01
        np.testing.assert_allclose((values - getattr(moved, name)) / rate, gradient, atol=1e-4)


@pytest.mark.parametrize("layout", [{"blocks": [BASE]}, {"pooled": [((0, 1), 3)]}])
def test_a_new_grid_is_a_partition_of_one(layout):
    X = np.random.default_rng(0).random((200, 2))
    np.testing.assert_allclose(initial_rules(2, **layout).strengths(X).sum(axis=1), 1)


def test_a_right_angled_region_keeps_its_extent():
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 2)), rng.integers(2, size=300)
    rules = train(initial_rules(2, [BASE, Block(REGION, True)]), X, y, Schedule(), rng)
    own = rules.antecedents[25:, 0]
    assert rules.corners()[own].min() == pytest.approx(0.4)
    assert rules.corners()[own].max() == pytest.approx(0.7)


def test_arrays_that_would_be_read_out_of_bounds_are_refused():
    rules = initial_rules(2, [BASE])
    with pytest.raises(ValueError, match="do not fit together"):
        RuleBase(**{**vars(rules), "antecedents": rules.antecedents + 1})
    with pytest.raises(ValueError, match="at least 2 columns"):
        rules.probabilities(np.zeros((3, 1)))
