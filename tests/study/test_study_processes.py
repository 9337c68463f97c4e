"""Studies as real processes: in parallel, on a cluster, killed, interrupted and out of space."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier

import deapx

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")]
FITS = 16
# While the file "gate" exists, a process waits in its third fit, so tests need no luck in timing.
HOOKS = """
import os, pathlib, time

def pause(toolbox):
    tally = f"FITS_OF_{os.getpid()}"
    os.environ[tally] = os.environ.get(tally, "") + "."
    while len(os.environ[tally]) > 2 and pathlib.Path(__file__).with_name("gate").exists():
        time.sleep(0.02)

def crash_once(toolbox):
    if not pathlib.Path(__file__).with_name("mended").exists():
        os._exit(9)
"""
STUDY = """
datasets = ["2d"]
runs = {runs}
[[models]]
estimator = "deapx.GPClassifier"
params = {{ population_size = 20, generations = 60 }}
grid = {{ configure = ["study_hooks.pause", "{other}"] }}
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "study_hooks.py").write_text(HOOKS)
    (folder / "study.toml").write_text(STUDY.format(runs=FITS // 2, other="None"))
    return folder


@pytest.fixture(scope="module")
def expected(home):
    results = deapx.run_study(home / "study.toml", home / "serial", jobs=1, progress=False)
    assert len(results.runs) == FITS
    return results.runs.drop(columns="fit_seconds")


@pytest.fixture
def start(home, expected):
    started = []

    def start(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", *map(str, words)]
        started.append(
            subprocess.Popen(command, cwd=home, start_new_session=True, **pipes, **options)
        )
        return started[-1]

    yield start
    (home / "gate").unlink(missing_ok=True)
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def saved(folder):
    try:
        return deapx.load_results(folder).runs
    except FileNotFoundError:
        return pd.DataFrame()


def assert_resumes(home, out, expected):
    before = saved(out)
    assert 0 < len(before) < FITS
    (home / "gate").unlink(missing_ok=True)
    after = deapx.run_study(home / "study.toml", out, jobs=1, progress=False).runs
    assert set(before["fit_seconds"]) < set(after["fit_seconds"])
    pd.testing.assert_frame_equal(after.drop(columns="fit_seconds"), expected)


def test_two_workers_give_the_same_results(home, expected, tmp_path):
    runs = deapx.run_study(home / "study.toml", tmp_path, jobs=2, progress=False).runs
    pd.testing.assert_frame_equal(runs.drop(columns="fit_seconds"), expected)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_study_loses_nothing_and_excludes_others_till_then(
    home, expected, start, tmp_path, stop
):
    (home / "gate").touch()
    # A shell's background job ignores Ctrl-C, and the study would inherit that from pytest.
    study = start(
        *("deapx", "study", "study.toml", "--out", tmp_path, "--jobs", 2),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: len(saved(tmp_path)) >= 7)
    with pytest.raises(OSError, match="Another study is running"):
        deapx.run_study(home / "study.toml", tmp_path)
    # Ctrl-C reaches the workers too, and kill -9 does not. The pipes close when they are gone.
    (os.killpg if stop == signal.SIGINT else os.kill)(study.pid, stop)
    errors = study.communicate(timeout=30)[1]
    if stop == signal.SIGINT:
        assert (study.returncode, "Traceback" in errors) == (130, False)
        assert "Finished runs are saved" in errors
    assert_resumes(home, tmp_path, expected)


def test_a_full_disk_stops_it_with_a_message(home, expected, start, tmp_path):
    import resource

    limit = (home / "serial" / "study.sqlite").stat().st_size - 4096
    study = start(
        *("deapx", "study", "study.toml", "--out", tmp_path, "--jobs", 1),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    errors = study.communicate(timeout=90)[1]
    assert (study.returncode, "Traceback" in errors) == (1, False)
    assert "free some space" in errors
    assert_resumes(home, tmp_path, expected)


def test_a_fit_that_kills_its_worker_fails_alone_and_is_retried(home, start, tmp_path):
    (home / "crash.toml").write_text(STUDY.format(runs=1, other="study_hooks.crash_once"))
    study = start("deapx", "study", "crash.toml", "--out", tmp_path, "--jobs", 2)
    assert (
        "1 failed: GPClassifier configure=study_hooks.crash_once: The worker"
        in study.communicate()[1]
    )
    assert (study.returncode, len(saved(tmp_path))) == (1, 1)
    (home / "mended").touch()
    results = deapx.run_study(home / "crash.toml", tmp_path, jobs=1, progress=False)
    assert (len(results.runs), len(results.failures)) == (2, 0)


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    home, expected, start, tmp_path
):
    import distributed

    file, local = tmp_path / "scheduler.json", ("--host", "127.0.0.1", "--no-dashboard")
    local += ("--scheduler-file", file, "--dashboard-address", "127.0.0.1:0")
    start("dask", "scheduler", "--port", 0, *local)
    # The second has a nanny, as by default, which makes it a daemon.
    nannies = ["--no-nanny", "--nanny"]
    workers = [start("dask", "worker", "--nthreads", 1, nanny, *local) for nanny in nannies]
    with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
        client.wait_for_workers(2, timeout=90)
        address = client.scheduler.address
    (home / "gate").touch()
    study = start("deapx", "study", "study.toml", "--out", tmp_path, "--scheduler", address)
    wait_for(lambda: len(saved(tmp_path)) >= 3)
    workers[0].kill()
    assert len(saved(tmp_path)) < FITS
    (home / "gate").unlink()
    study.communicate(timeout=90)
    assert study.returncode == 0
    pd.testing.assert_frame_equal(saved(tmp_path).drop(columns="fit_seconds"), expected)

    # The worker that is left serves another folder, whose module has the same name.
    other = own_study(tmp_path / "other", rows=40, crash=True)
    results = deapx.run_study(other, tmp_path / "next", scheduler=address, progress=False)
    assert results.runs["n_test"].tolist() == [10, 10]
    assert results.failures["config"].str.contains("crash").tolist() == [True, True]
    assert workers[1].poll() is None


def own_study(folder, rows, crash=False):
    folder.mkdir(exist_ok=True)
    (folder / "study_hooks.py").write_text(
        "import os, deapx\n"
        "def crash(toolbox): os._exit(9)\n"
        "def draw(random_state):\n"
        "    print('what a fit prints is no answer')\n"
        f"    return [part[:{rows}] for part in deapx.make_2d_problem(random_state)]\n"
    )
    hooks = ["None", "study_hooks.crash"][: 1 + crash]
    model = {"estimator": "deapx.GPClassifier", "grid": {"configure": hooks, "generations": [1]}}
    dataset = {"generator": "study_hooks.draw"}
    return deapx.Study(datasets=[dataset], models=[model], runs=2, folder=folder)


def test_each_study_runs_todays_files_of_its_own_folder(tmp_path):
    for folder, rows, jobs in [("a", 40, 2), ("a", 120, 2), ("b", 80, 1)]:
        study = own_study(tmp_path / folder, rows)
        runs = deapx.run_study(study, tmp_path / "out", jobs=jobs, progress=False).runs
        assert runs["n_test"].tolist() == [rows // 4] * 2


def test_a_plain_subfolder_is_read_afresh_too(tmp_path):
    (tmp_path / "own_parts").mkdir()
    for rows in (40, 120):
        study = own_study(tmp_path / "own_parts", rows).model_dump(include={"models", "runs"})
        study |= {"datasets": [{"generator": "own_parts.study_hooks.draw"}], "folder": tmp_path}
        runs = deapx.run_study(deapx.Study(**study), tmp_path / "out", jobs=1, progress=False).runs
        assert runs["n_test"].tolist() == [rows // 4] * 2


def test_studies_in_threads_repeat(tmp_path):
    def aucs(folder):
        search = GridSearchCV(
            KNeighborsClassifier(), {"n_neighbors": [1, 3, 9]}, cv=KFold(2, shuffle=True)
        )
        study = deapx.Study(datasets=["2d"], models=[search], runs=6)
        return (
            deapx.run_study(study, tmp_path / folder, jobs=1, progress=False)
            .runs["test_auc"]
            .tolist()
        )

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(aucs, "ab")) == [aucs("alone")] * 2


def test_workers_have_scikit_learns_settings_and_can_fit_in_threads(start, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, sklearn, deapx\n"
        "from sklearn import compose, model_selection, pipeline, preprocessing\n"
        "sklearn.set_config(transform_output='pandas')\n"
        "by_name = compose.make_column_transformer(('passthrough', ['alcohol']))\n"
        "search = model_selection.GridSearchCV(deapx.GPClassifier(generations=0), {}, n_jobs=2)\n"
        "model = pipeline.make_pipeline(preprocessing.StandardScaler(), by_name, search)\n"
        "study = deapx.Study(datasets=['wine'], models=[model], runs=1)\n"
        "deapx.run_study(study, sys.argv[1], jobs=2)\n"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    start("script", tmp_path, env={**os.environ, "PYTHONPATH": path}).communicate(timeout=90)
    assert len(saved(tmp_path)) == 1
