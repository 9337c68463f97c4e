"""Studies in batch jobs, and on file systems whose locks are missing or local to a node."""

import errno
import itertools
import json
import os
import sqlite3
import warnings
from types import SimpleNamespace

import pytest
from sklearn.naive_bayes import GaussianNB

import deapx
from deapx.checks import check_jobs
from deapx.study.store import claim
from deapx.study.store.scorecard import DEFAULT
from deapx.study.store.writer import open_writer

fcntl = pytest.importorskip("fcntl")


def run(folder, runs=2, model=GaussianNB):
    study = deapx.Study(datasets=["wine"], models=[model], runs=runs)
    return deapx.run_study(study, folder, jobs=1, progress=False)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(claim, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(claim, "SILENCE_SECONDS", 1.0)


def test_a_study_runs_resumes_and_is_read_without_locks(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def connect(address, real=sqlite3.connect, **options):
        if address != ":memory:" and "nolock=1" not in str(address):
            raise sqlite3.OperationalError("disk I/O error")
        return real(address, **options)

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(fcntl, "lockf", refuse)
    monkeypatch.setattr(sqlite3, "connect", connect)
    folder = tmp_path / "100% ?#ü"
    before = run(folder).runs["fit_seconds"]
    assert set(before) < set(run(folder, 3).runs["fit_seconds"])
    assert os.listdir(folder) == ["study.sqlite"]


def test_on_a_shared_file_system_each_fit_is_saved_without_a_journal(tmp_path, monkeypatch):
    class Onlooker(GaussianNB):
        def fit(self, X, y):
            folder = self.__doc__
            self.formula_ = len(deapx.load_results(folder).runs), sorted(os.listdir(folder))
            return super().fit(X, y)

    Onlooker.__doc__ = str(tmp_path)
    mount = {"mountpoint": str(tmp_path.resolve()), "fstype": "nfs4", "opts": "rw"}
    monkeypatch.setattr("psutil.disk_partitions", lambda _: [type("Mount", (), mount)])
    seen = run(tmp_path, 3, Onlooker).runs["formula"].tolist()
    assert seen == [str((count, ["study.claim", "study.sqlite"])) for count in range(3)]


def test_a_store_that_is_slow_to_write_is_saved_at_the_end(tmp_path, monkeypatch):
    clock = SimpleNamespace(monotonic=itertools.count(0, 100).__next__)
    monkeypatch.setattr("deapx.study.store.writer.time", clock)
    monkeypatch.setattr("deapx.study.store.writer.is_shared", lambda _: True)
    assert len(run(tmp_path, 4).runs) == 4


@pytest.mark.parametrize("node", [None, "another-node"])
def test_a_second_launch_is_refused_though_locks_hold_nothing(tmp_path, monkeypatch, quick, node):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with claim.claiming(tmp_path):
        if node:
            monkeypatch.setattr("socket.gethostname", lambda: node)
        with pytest.raises(OSError, match="Another study is running"):
            run(tmp_path)
    assert len(run(tmp_path).runs) == 2


@pytest.mark.parametrize("content", [json.dumps(["dead-node", 1, 0.0, "token"]), ""])
def test_a_silent_claim_is_taken_over(tmp_path, quick, content):
    (tmp_path / "study.claim").write_text(content)
    assert len(run(tmp_path).runs) == 2


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_launch_that_was_taken_over_writes_no_more(tmp_path, monkeypatch, is_shared):
    monkeypatch.setattr("deapx.study.store.writer.is_shared", lambda _: is_shared)
    run(tmp_path)

    def write_late():
        with claim.claiming(tmp_path) as confirm, open_writer(tmp_path, confirm) as writer:
            (tmp_path / "study.claim").write_text("another's")
            with writer.transaction():
                writer.set_design("Late", 1, [], DEFAULT)

    with pytest.raises(OSError, match="taken over"):
        write_late()
    assert deapx.load_results(tmp_path).title == "Study"
    assert (tmp_path / "study.claim").exists()


@pytest.mark.parametrize("name", ["SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"])
def test_a_job_uses_the_cores_that_it_was_granted(monkeypatch, name):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setenv(name, "1")
    assert (check_jobs("jobs", -1), check_jobs("jobs", 4)) == (1, 4)


def test_the_wait_for_workers_can_be_set(tmp_path):
    import distributed

    study = deapx.Study(datasets=["wine"], models=[GaussianNB], runs=1)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        warnings.catch_warnings(action="ignore"),
        distributed.LocalCluster(n_workers=0, **options) as cluster,
        pytest.raises(OSError, match=r"no workers for 0\.5 seconds.*--wait"),
    ):
        deapx.run_study(study, tmp_path, scheduler=cluster.scheduler_address, wait=0.5)
