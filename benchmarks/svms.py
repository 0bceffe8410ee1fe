"""DAR on main15's vectors, and the ensemble at the paper's size. Peers are timed on a sample."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.svm import SVC, LinearSVC

from benchmarks.timing import Bench, timed
from spoken_lid.core.arrays import chunks
from spoken_lid.ensemble.dar import rank_partitions
from spoken_lid.ensemble.partitions import all_partitions, one_versus_rest
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import fit_svms
from spoken_lid.stages.session_table import SessionTable


def generated_vectors(out: np.ndarray, classes: int = 15) -> np.ndarray:
    """Fill ``out`` with unit vectors of overlapping classes and speakers; return their labels."""
    rng = np.random.default_rng(0)
    labels = np.arange(len(out)) % classes
    means = rng.standard_normal((classes, out.shape[1]), np.float32) * 0.1
    voices = (
        rng.standard_normal((100, out.shape[1]), np.float32)
        / np.arange(2, 102, dtype=np.float32)[:, None] ** 0.7
    )
    for rows in chunks(len(out), 2000):
        count = rows.stop - rows.start
        mixed = np.eye(classes)[labels[rows]] + rng.normal(0, 0.2, (count, classes))
        part = rng.standard_normal((count, out.shape[1]), np.float32)
        part += (
            mixed.astype(np.float32) @ means
            + rng.standard_normal((count, 100), np.float32) @ voices
        )
        out[rows] = part / np.linalg.norm(part, axis=1, keepdims=True)
    return labels


def _liblinear(vectors, signs):
    return LinearSVC(loss="hinge", tol=0.1, random_state=0).fit(vectors, signs)


def run(bench: Bench) -> Iterator[dict]:
    folder = bench.model("ppr_vsm").parents[1]
    sessions = SessionTable.from_table(pd.read_parquet(folder / "03_primary/sessions.parquet"))
    originals = sessions.copies == ""
    vectors = np.load(folder / "05_model_input/ppr_vsm/vectors", mmap_mode="r")[originals]
    yield from _dar(np.asarray(vectors), sessions.labels[originals])

    vectors = np.empty((18_000, 13_314), np.float32)
    labels = generated_vectors(vectors)
    singles = one_versus_rest(15)
    partitions = np.vstack([singles, [np.maximum(*pair) for pair in combinations(singles, 2)][:90]])
    signs, sample = partitions.T[labels], [0, 40, 80]
    ours = timed(lambda: fit_svms(vectors, signs, c=1.0), 1)
    peer = timed(lambda: [_liblinear(vectors, signs[:, q]).coef_[0] for q in sample], 1)
    agreement = min(
        np.corrcoef(w, ours.result.weights[:, q])[0, 1]
        for w, q in zip(peer.result, sample, strict=True)
    )
    yield ours.row(
        "105 SVMs, 18,000 × 13,314",
        peer="liblinear, from 3 fits",
        peer_seconds=peer.seconds * 105 / len(sample),
        target=10,
        check=f"weights correlate {agreement:.4f}",
    )

    vectors = np.empty((10_000, 13_314), np.float32)
    labels = generated_vectors(vectors, 100)
    ours = timed(lambda: rank_partitions(VectorSpace(vectors), labels, size=200, c=1.0), 1)
    yield ours.row("DAR, top 200 for 100 classes, 10,000 × 13,314")


def _dar(vectors: np.ndarray, labels: np.ndarray) -> Iterator[dict]:
    candidates = all_partitions(15)
    sample = np.random.default_rng(0).permutation(candidates)
    ours = timed(
        lambda: rank_partitions(VectorSpace(vectors), labels, size=105, c=1.0), memory=True
    )
    gram = timed(lambda: (vectors @ vectors.T).astype(float), 1)
    libsvm = timed(
        lambda: [SVC(kernel="precomputed").fit(gram.result, p[labels]) for p in sample[:30]], 1
    )
    liblinear = timed(lambda: [_liblinear(vectors, p[labels]) for p in sample[:3]], 1)
    space = VectorSpace(vectors)
    exact, searched = (
        set(map(bytes, rank_partitions(space, labels, size=105, c=1.0, method=method).partitions))
        for method in ("exhaustive", "search")
    )
    found = len(exact & set(map(bytes, ours.result.partitions)))
    check = f"{found} of the exhaustive top 105 ({len(exact & searched)} by search)"
    work = "DAR, top 105 of 16,383, {:,} × {:,}".format(*vectors.shape)
    for peer, seconds, target in (
        ("libsvm, from 30 fits", gram.seconds + libsvm.seconds * len(candidates) / 30, 100),
        ("liblinear, from 3 fits", liblinear.seconds * len(candidates) / 3, 2000),
    ):
        yield ours.row(work, peer=peer, peer_seconds=seconds, target=target, check=check)
