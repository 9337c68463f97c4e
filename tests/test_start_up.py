import os
import subprocess
import sys

import pytest

RUN = """
import sys, deapx
assert "numpy" not in sys.modules
toolbox = deapx.gp_toolbox(deapx.primitive_set(1), [[0.0], [1.0], [2.0]], [0, 1, 1])
deapx.evolve(toolbox.population(n=10), toolbox, 0.8, 0.2, 2)
assert not {"matplotlib", "pandas", "sklearn"} & sys.modules.keys()
"""


def errors_of(script, **variables):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_the_toolbox_path_loads_no_heavy_library():
    assert "Error" not in errors_of(RUN)


def test_compiling_is_announced_and_a_later_process_uses_the_cache(tmp_path):
    script = "import deapx; assert deapx.Tree([deapx.constant(1)]).height == 0"
    assert errors_of(script, NUMBA_CACHE_DIR=str(tmp_path)).count("compiling") == 1
    assert errors_of(script, NUMBA_CACHE_DIR=str(tmp_path)) == ""


SPAWNED = """
import multiprocessing, random, sys, deapx

def run(toolbox):
    random.seed(0)
    population, _ = deapx.evolve(toolbox.population(n=20), toolbox, 0.8, 0.2, 2)
    return [tree.fitness.values for tree in population]

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    toolbox = deapx.gp_toolbox(deapx.primitive_set(2), *deapx.make_2d_problem(0))
    serial = run(toolbox)
    with multiprocessing.Pool(1) as pool:
        toolbox.register("map", pool.map)
        assert run(toolbox) == serial
    study = deapx.Study(datasets=["2d"], models=["deapx.FuzzyClassifier"], runs=2)
    print(len(deapx.run_study(study, sys.argv[1], jobs=2, progress=False).runs))
"""


@pytest.mark.slow
def test_pools_and_studies_work_under_spawn(tmp_path):
    (tmp_path / "script.py").write_text(SPAWNED)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "out"]
    assert subprocess.check_output(command, text=True).split() == ["2"]
