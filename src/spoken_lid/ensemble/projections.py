"""The baselines that stand in for an ensemble: SVD, PCA and LDA."""

import numpy as np

from spoken_lid.core.arrays import Array, Matrix

_LDA_INPUT_DIMENSIONS = 300


def fit_projection(
    vectors: Matrix, labels: Array, *, kind: str, size: int, seed: int
) -> tuple[Array, Array]:
    """(dimensions, Q) weights and (Q,) biases; Q is ``size``, or at most classes − 1 for LDA."""
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.utils.extmath import randomized_svd

    if kind == "svd":
        _, singular_values, axes = randomized_svd(vectors, size, n_iter=4, random_state=seed)
        return axes.T / np.maximum(singular_values, 1e-6), np.zeros(size, np.float32)
    if kind == "lda":
        # The within-class scatter of long vectors is singular, so LDA follows a PCA.
        size = min(_LDA_INPUT_DIMENSIONS, max(size, len(labels) // 4), vectors.shape[1] - 1)
    solver = "randomized" if isinstance(vectors, np.ndarray) else "arpack"
    pca = PCA(size, svd_solver=solver, iterated_power=4, random_state=seed).fit(vectors)
    weights, biases = pca.components_.T, -pca.mean_ @ pca.components_.T
    if kind == "lda":
        lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
        axes = lda.fit(vectors @ weights + biases, labels).scalings_[:, : labels.max()]
        weights, biases = weights @ axes, biases @ axes
    return weights.astype(np.float32), biases.astype(np.float32)


def align(weights: Array, biases: Array, reference: Array) -> tuple[Array, Array]:
    """Orthogonal Procrustes: rotate a projection onto ``reference``, so that folds share axes."""
    left, _, right = np.linalg.svd(weights.T @ reference, full_matrices=False)
    return weights @ (left @ right), biases @ (left @ right)
