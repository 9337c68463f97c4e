"""
Replacement schemes on bit strings
==================================

Elitism and steady state on a bit-string problem, with stock DEAP operators.

The problem is Royal Road: a block of bits scores only when all of them are 1.
"""

import random
import statistics

import matplotlib.pyplot as plt
import pandas as pd
from deap import base, creator, tools

import deapx

BLOCK = 4

creator.create("BlockCount", base.Fitness, weights=(1.0,))
creator.create("BitString", list, fitness=creator.BlockCount)

SCHEMES = {
    "generational": deapx.replace_generational,
    "parents": deapx.replace_parents,
    "sweep": deapx.replace_sweep,
    "crowding": deapx.replace_crowding,
}


def full_blocks(bits):
    return (sum(all(bits[start : start + BLOCK]) for start in range(0, len(bits), BLOCK)),)


def main(population_size=100, generations=30, blocks=16, runs=3):
    length = blocks * BLOCK
    toolbox = base.Toolbox()
    toolbox.register("bit", random.randint, 0, 1)
    toolbox.register("individual", tools.initRepeat, creator.BitString, toolbox.bit, length)
    toolbox.register("evaluate", full_blocks)
    toolbox.register("select", deapx.sel_tournament, tournsize=2)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=2 / length)

    print(f"Most full blocks out of {blocks}, mean of {runs} runs")
    results = {}
    for name, scheme in SCHEMES.items():
        for rate in (0.0, 0.1):
            toolbox.register("replace", scheme)
            toolbox.register("elite", deapx.sel_elite, rate=rate)
            scores = []
            for seed in range(runs):
                random.seed(seed)
                population = [toolbox.individual() for _ in range(population_size)]
                best = tools.HallOfFame(1)
                deapx.evolve(population, toolbox, 0.8, 0.2, generations, halloffame=best)
                scores.append(best[0].fitness.values[0])
            results[name, rate] = statistics.mean(scores)
            print(f"{name:<13} elitism {rate:>3.0%}  {results[name, rate]:5.1f}")

    means = pd.Series(results).unstack().rename(columns="Elitism {:.0%}".format)
    means.plot.bar(ylabel=f"Full blocks out of {blocks}", ylim=(0, blocks), rot=0, figsize=(6, 4))
    return results


if __name__ == "__main__":
    main()
    plt.show()
