import importlib
import os
import subprocess
import sys
import time

import numpy as np
import psutil

from spoken_lid.core.parallel import map_jobs, use_workers

BUSY = """
import os, time
from spoken_lid.core.parallel import map_jobs, use_workers

def job(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

with use_workers(2):
    list(map_jobs(job, [1, 2]))
"""


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_end_when_their_run_is_terminated():
    with subprocess.Popen([sys.executable, "-c", BUSY], stdout=subprocess.PIPE) as run:
        workers = [psutil.Process(int(run.stdout.readline())) for _ in range(2)]
        run.terminate()
    deadline = time.monotonic() + 60
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    survivors = list(filter(is_alive, workers))
    for worker in survivors:
        worker.kill()
    assert not survivors


def test_a_worker_that_loads_a_large_network_raises_no_warning_of_a_leak(recwarn):
    def job(megabytes):
        sys.network = np.ones(megabytes * 10**6, np.uint8)
        time.sleep(1.1 if megabytes else 0.3)  # loky looks at the memory once a second
        return os.getpid()

    with use_workers(2):
        workers = {
            pid for size in (0, 350, 0) for pid in map_jobs(job, [size] * (2 if size else 6))
        }
    assert os.getpid() not in workers
    assert not [each for each in recwarn if "worker stopped" in str(each.message)]


def test_workers_run_a_module_as_it_was_last_edited(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for factor in (2, 30):
        (tmp_path / "edited_job.py").write_text(f"def job(number): return {factor} * number")
        module = importlib.reload(importlib.import_module("edited_job"))
        with use_workers(2):
            assert list(map_jobs(module.job, [1, 2])) == [factor, 2 * factor]
