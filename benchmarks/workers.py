"""Training from nothing through each interface, on a small corpus and a larger one."""

import shutil
from collections.abc import Iterator

from benchmarks.timing import Bench, Timing, timed_process


def run(bench: Bench) -> Iterator[dict]:
    work = bench.folder / "cold"

    def kedro(corpus: str, more: str = "") -> list[str]:
        params = f"corpus.path={bench.speech / corpus}.csv,data_dir={work}{more}"
        return ["-m", "kedro", "run", "--pipeline=ppr_vsm", "--params", params]

    def cold(*arguments: object) -> Timing:
        shutil.rmtree(work, ignore_errors=True)
        return timed_process(*arguments)

    rare8 = bench.speech / "rare8.csv"
    train = [
        "train",
        rare8,
        "--system",
        "ppr_vsm",
        "--out",
        work / "out",
        "--params",
        f"data_dir={work}",
    ]
    arguments = str(rare8), "ppr_vsm", {"data_dir": str(work)}
    program = f"import spoken_lid; spoken_lid.train{arguments}"
    yield cold("-m", "spoken_lid", *train).row("ppr_vsm on rare8, command")
    yield cold("-c", program).row("ppr_vsm on rare8, Python")
    yield cold(*kedro("rare8")).row("ppr_vsm on rare8, kedro run")
    one, two = cold(*kedro("main15", ",workers=1")), cold(*kedro("main15", ",workers=2"))
    same = one.result.split("Report")[0] == two.result.split("Report")[0]
    yield two.row(
        "ppr_vsm on main15, kedro run, two workers",
        peer="one worker",
        peer_seconds=one.seconds,
        target=1.8,
        check="same results" if same else "DIFFERENT RESULTS",
    )
    yield timed_process(*kedro("main15", ",ensemble.strategy=ovo")).row(
        "then ensemble.strategy=ovo"
    )
    shutil.rmtree(work)
