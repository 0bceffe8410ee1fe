"""python -m benchmarks [GROUP...]: time each stage beside its peer, and print the ratios."""

import compileall
import importlib
import os
import sys
from pathlib import Path

import spoken_lid
from benchmarks.timing import Bench
from spoken_lid.reporting.results import format_grid

QUICK = (
    "features",
    "svms",
    "phones",
    "gmm",
    "identify",
    "encoder",
    "encoder_families",
    "workers",
    "training",
    "start_up",
    "ready_speed",
    "decoding",
)
LONG = (
    "systems",
    "retraining",
    "accuracy",
    "conditions",
    "copies",
    "telephone",
    "hours",
    "sessions",
    "ready",
    "growth",
    "groups",
    "unknown",
    "listening",
    "service",
    "deadlines",
    "gpu",
    "archive",
    "audit",
    "detector",
    "long_recordings",
    "segments",
    "monologues",
    "listed_unknown",
)


def main(groups: list[str]) -> None:
    if unknown := set(groups) - {*QUICK, *LONG}:
        sys.exit(f"unknown group {unknown.pop()}; choose from {', '.join(QUICK + LONG)}")
    if not (reference := os.environ.get("SPOKEN_LID_REFERENCE")):
        sys.exit("set SPOKEN_LID_REFERENCE to the folder of reference data; see docs/speed.md")
    bench = Bench(
        Path(reference).resolve(), Path(os.environ.get("BENCH_DIR", "data/bench")).resolve()
    )
    compileall.compile_dir(spoken_lid.__path__[0], quiet=1)  # as installing a wheel does
    for group in groups or QUICK:
        print(f"\n{group}", flush=True)
        rows = []
        for row in importlib.import_module(f"benchmarks.{group}").run(bench):
            rows.append(_cells(row))
            print(*filter(None, rows[-1]), sep=" | ", file=sys.stderr)  # some groups take an hour
        if rows:
            header = ["Work", "Ours s", "Peak MB", "Peer", "Peer s", "Ratio", "Target", "Check"]
            print(format_grid([header, *rows], left=[0, 3, 7]), flush=True)


def _cells(row: dict) -> list[str]:
    ours, peer, target = row["ours_seconds"], row.get("peer_seconds"), row.get("target")
    return [
        row["work"],
        f"{ours:.3g}" if ours < 100 else f"{ours:.0f}",
        f"{row['peak_mb']:.0f}" if "peak_mb" in row else "",
        row.get("peer", ""),
        f"{peer:.4g}" if peer else "",
        f"{peer / ours:.4g}×" if peer else "",
        f"{target:g}× {'met' if peer / ours >= target else 'MISSED'}" if peer and target else "",
        row.get("check", ""),
    ]


if __name__ == "__main__":
    main(sys.argv[1:])
