import threading
import time

import numpy as np
import psutil
import pytest
from support import trials

from spoken_lid.project.training import run_pipeline

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(corpus, small, tmp_path):
    parameters = small | {"corpus.path": str(corpus), "fusion.systems": "ppr_vsm+gmm_svm"}
    alone = trials(run_pipeline("fusion", parameters), "fusion")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, cluster.get_client() as client:
        killed = []

        def kill_a_busy_worker():
            while not killed and cluster.status.name == "running":
                for address, worker in list(cluster.scheduler.workers.items()):
                    if worker.processing and any(tmp_path.glob("cache/front_ends")):
                        nanny = next(
                            n for n in cluster.workers.values() if n.worker_address == address
                        )
                        psutil.Process(nanny.pid).kill()
                        killed.append(address)
                        break
                time.sleep(0.002)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        parameters |= {"data_dir": str(tmp_path), "scheduler": client.scheduler.address}
        spread = trials(run_pipeline("fusion", parameters), "fusion")
    assert killed
    np.testing.assert_allclose(spread.filter(like="score:"), alone.filter(like="score:"), atol=1e-6)
