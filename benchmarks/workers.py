"""Training ppr_vsm from nothing with one worker on one core, and with two on two."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.timing import Bench, Timing, kedro_run, timed_process


def run(bench: Bench) -> Iterator[dict]:
    cores, folder = sorted(os.sched_getaffinity(0))[:2], bench.cold_folder()

    def train(name: str, own: list[int], **changes: str) -> Timing:
        corpus, work = bench.speech / "main15.csv", folder / name
        command = kedro_run("ppr_vsm", corpus, work, workers=len(own), **changes)
        return timed_process(*command, cores=own)

    one, two = train("one", cores[:1]), train("two", cores)
    same = one.result.split("Report")[0] == two.result.split("Report")[0]
    yield two.row(
        "ppr_vsm on main15, two workers",
        peer="one worker",
        peer_seconds=one.seconds,
        target=1.8,
        check="same results" if same else "DIFFERENT RESULTS",
    )
    yield train("two", cores, **{"ensemble.strategy": "ovo"}).row("Then ensemble.strategy=ovo")
    with ThreadPoolExecutor() as pool:
        apart = list(pool.map(lambda core: train(f"core {core}", [core]), cores))
    yield {
        "work": "The machine's limit: two such runs at once, a core each",
        "ours_seconds": sum(each.seconds for each in apart) / 2,
        "peer": "one after the other",
        "peer_seconds": 2 * one.seconds,
    }
    bench.cold_folder()
