"""GP inside a simulator: a rule that tells one machine which waiting job to do next."""

from functools import partial

import numpy as np
from deap import gp, tools

import deapx

JOBS = 12
PSET = deapx.primitive_set(
    ["duration", "weight", "slack"], functions=["add", "sub", "mul", "div", "max"]
)


def make_days(seed, count, allowance):
    """Return each job's arrival, duration, weight and due time, as (days, jobs) arrays."""
    generator, shape = np.random.default_rng(seed), (count, JOBS)
    arrival = generator.exponential(3, shape).cumsum(axis=1)
    duration, weight = generator.uniform(1, 10, shape), generator.choice([1.0, 2.0, 4.0], shape)
    return arrival, duration, weight, arrival + generator.uniform(1, allowance, shape) * 5


def simulate(tree, days):
    """Return the mean weighted tardiness of a job, when the highest priority goes first."""
    arrival, duration, weight, due = days
    rule, day = gp.compile(tree, PSET), np.arange(len(arrival))
    pending, now, finish = arrival.copy(), np.zeros((len(day), 1)), np.empty_like(arrival)
    for _ in range(JOBS):
        now = np.maximum(now, pending.min(axis=1, keepdims=True))
        with np.errstate(all="ignore"):
            priority = np.fmax(rule(duration, weight, due - now - duration), -1e300)
        job = np.where(pending <= now, priority, -np.inf).argmax(axis=1)
        now[:, 0] += duration[day, job]
        finish[day, job], pending[day, job] = now[:, 0], np.inf
    return (np.mean(weight * np.maximum(finish - due, 0)),)


def judge(tree, allowance):
    """Score a rule on days that no run trains on."""
    (tardiness,) = simulate(tree, make_days([0, 0], 500, allowance))
    return {"tardiness": tardiness, "nodes": len(tree), "formula": deapx.formula_text(tree, PSET)}


def fixed_rule(seed, allowance, formula):
    return judge(deapx.parse_formula(formula, PSET), allowance)


def evolved_rule(seed, allowance, replacement, evaluations):
    toolbox = deapx.gp.breeding_toolbox(
        PSET, tournament_size=4, replacement=replacement, max_size=15, weights=(-1.0,)
    )
    toolbox.register("evaluate", partial(simulate, days=make_days([seed, 1], 30, allowance)))
    stats = tools.Statistics(lambda tree: tree.fitness.values[0])
    stats.register("training tardiness", min)
    population, logbook = deapx.evolve(
        toolbox.population(n=40), toolbox, 0.7, 0.3, stats=stats, max_evaluations=evaluations
    )
    return judge(tools.selBest(population, 1)[0], allowance) | {"logbook": logbook}
