import os
import threading

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from spoken_lid.core.parallel import available_cores, map_jobs, map_threads


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.skipif(available_cores() < 2, reason="needs two cores")
def test_threads_run_side_by_side_and_keep_the_order():
    meeting = threading.Barrier(2, timeout=20)

    def square(number):
        meeting.wait()
        return number**2

    with joblib.parallel_config("loky", n_jobs=2):
        assert map_threads(square, range(6)) == [0, 1, 4, 9, 16, 25]


def test_one_worker_is_one_thread_with_one_for_its_products():
    before = blas_threads()
    assert len(set(map_threads(lambda _: threading.get_ident(), range(9)))) == 1
    assert map_threads(blas_threads, range(2)) == [{1}, {1}]
    assert blas_threads() == before


@pytest.mark.parametrize("count", [1, 2])
def test_a_job_has_one_thread_however_few_jobs_there_are(count):
    with threadpool_limits(2):
        assert list(map_jobs(blas_threads, range(count))) == [{1}] * count


def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch):
    (tmp_path / "quota").write_text("100000 100000\n")

    def redirected(function):
        return lambda path, *rest, **options: function(
            tmp_path / "quota" if path == "/sys/fs/cgroup/cpu.max" else path, *rest, **options
        )

    monkeypatch.setattr("builtins.open", redirected(open))
    monkeypatch.setattr("os.path.exists", redirected(os.path.exists))
    assert available_cores() == 1
