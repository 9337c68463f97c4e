"""A whole 300 x 60 run at 576 rows, beside pyoperon and plain DEAP."""

from statistics import median

from gp_systems import make_table, run_deap, run_deapx, run_pyoperon

X, y = make_table(576)
run_deapx(X, y, 0)  # compiles, or loads the compiled kernels
systems = {"deapx": run_deapx, "pyoperon": run_pyoperon, "DEAP": run_deap}
runs = [{name: run(X, y, seed) for name, run in systems.items()} for seed in range(3)]
rates = {name: median(each[name] for each in runs) for name in systems}
for name, rate in rates.items():
    print(f"{name:9} {rate / 1e9:6.2f} G node-rows/s; deapx is {rates['deapx'] / rate:.1f}x")
