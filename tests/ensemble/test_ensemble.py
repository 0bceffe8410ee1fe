import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC
from support import clustered_vectors, sessions_for

from spoken_lid.core.arrays import use_device
from spoken_lid.ensemble import partitions
from spoken_lid.ensemble.codes import fit_svm_coder
from spoken_lid.ensemble.dar import Ranking, rank_partitions
from spoken_lid.ensemble.projections import fit_projection
from spoken_lid.ensemble.selection_table import read_selection, selection_table
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import solve_hinge, solve_least_squares
from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.formats.tables import write_csv
from spoken_lid.parameters.back_end import DetectorSettings, EnsembleSettings
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages.cross_fitting import speaker_folds


def liblinear(vectors, signs, c):
    used = signs != 0
    svm = LinearSVC(C=c, loss="hinge", tol=1e-6, max_iter=100_000, random_state=0)
    return svm.fit(vectors[used], signs[used])


def as_set(rows):
    return set(map(tuple, rows))


@pytest.mark.parametrize("device", ["cpu", "torch"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("gram", [True, False])
def test_svms_equal_liblinear(gram, form, device):
    vectors, labels = clustered_vectors(4, 80, 200, spread=4)
    signs = np.vstack([partitions.one_versus_rest(4), partitions.one_versus_one(4)]).T[labels]
    with use_device(device):
        space = VectorSpace(form(vectors), gram=gram)
        weights, biases = space.weights(solve_hinge(space, signs, c=0.7, tolerance=1e-4))
    for column, own in enumerate(signs.T):
        expected = liblinear(vectors, own, 0.7)
        np.testing.assert_allclose(weights[:, column], expected.coef_[0], atol=2e-3)
        assert biases[column] == pytest.approx(expected.intercept_[0], abs=2e-3)


def test_least_squares_equals_the_closed_form():
    vectors, labels = clustered_vectors(3, 100, 400, spread=3)
    targets = np.eye(3)[labels]
    expected = np.linalg.solve(vectors @ vectors.T + 1 + 0.5 * np.eye(300), targets)
    duals = solve_least_squares(VectorSpace(vectors), targets, ridge=0.5)
    np.testing.assert_allclose(duals, expected, atol=0.01)


@pytest.mark.parametrize("seed", [0, 1])
def test_dar_picks_what_exhaustive_scikit_learn_fits_pick(seed):
    vectors, labels = clustered_vectors(8, 25, 150, spread=2.5, seed=seed)
    candidates, abilities = partitions.all_partitions(8), []
    for partition in candidates:
        svm = liblinear(vectors, partition[labels], 1.0)
        abilities.append(svm.score(vectors, partition[labels]) / np.linalg.norm(svm.coef_))
    best = np.argsort(abilities)[::-1][:20]
    ranking = rank_partitions(VectorSpace(vectors), labels, size=20, c=1.0, tolerance=1e-4)
    np.testing.assert_array_equal(ranking.partitions, candidates[best])
    np.testing.assert_allclose(ranking.abilities, np.array(abilities)[best], rtol=1e-3)


def test_screen_and_search_find_the_exhaustive_top_105_of_15_classes():
    vectors, labels = clustered_vectors(15, 12, 300, spread=2.5)
    space = VectorSpace(vectors)
    exhaustive, screen, search = (
        rank_partitions(space, labels, size=105, c=1.0, method=method, tolerance=0.003).partitions
        for method in ("exhaustive", "screen", "search")
    )
    assert as_set(screen) == as_set(search) == as_set(exhaustive)


def test_many_classes_are_searched_and_never_enumerated():
    vectors, labels = clustered_vectors(40, 8, 300, spread=2)
    ranking = rank_partitions(VectorSpace(vectors), labels, size=105, c=1.0)
    assert len(as_set(ranking.partitions)) == 105
    assert np.linalg.matrix_rank(ranking.partitions) >= 39
    with pytest.raises(ParameterError, match="at most 16 classes"):
        rank_partitions(VectorSpace(vectors), labels, size=5, c=1.0, method="exhaustive")


@given(st.integers(2, 9))
def test_all_partitions_are_distinct_splits(classes):
    found = partitions.all_partitions(classes)
    assert len(as_set(found) | as_set(-found)) == 2**classes - 2
    assert (np.abs(found.sum(axis=1)) < classes).all()


def test_codes_of_training_sessions_are_held_out():
    vectors, labels = clustered_vectors(3, 40, 500, spread=5)
    sessions = sessions_for(labels)
    folds, ovr = speaker_folds(sessions), partitions.one_versus_rest(3)
    coder, codes = fit_svm_coder(
        VectorSpace(vectors), sessions, ovr, c=1.0, later_rows=sessions.train_rows
    )
    svms = [liblinear(vectors, ovr[0][labels] * fold.fit, 1.0) for fold in folds]
    for fold, svm in zip(folds, svms, strict=True):
        expected = svm.decision_function(vectors[fold.score])
        np.testing.assert_allclose(codes[fold.score, 0], expected, atol=0.03)
    np.testing.assert_allclose(
        coder.weights[:, 0], np.mean([s.coef_[0] for s in svms], axis=0), atol=0.01
    )


def test_svd_codes_are_the_right_singular_vectors():
    vectors, labels = clustered_vectors(6, 20, 80)
    weights, _ = fit_projection(vectors, labels, kind="svd", size=4, seed=0)
    expected = np.linalg.svd(vectors)[0][:, :4]
    np.testing.assert_allclose(np.abs(vectors @ weights), np.abs(expected), atol=2e-3)


@pytest.mark.parametrize(
    ("strategy", "kind"),
    [(s, "auto") for s in ("dar", "ovr", "ovo", "svd", "pca", "lda")]
    + [("dar", "mixture"), ("dar", "codeword"), ("ovo", "hamming")],
)
@pytest.mark.parametrize("splits", [["train"], ["train", "train", "dev"]])
def test_back_ends_learn_classes_and_do_not_learn_noise(strategy, kind, splits):
    vectors, labels = clustered_vectors(5, 80, 200, spread=2)
    seen = np.arange(400) % 4 > 0
    sessions = sessions_for(labels[seen], np.resize(splits, 300))
    scorer = OutputCodes(EnsembleSettings(strategy=strategy, size=12), DetectorSettings(kind=kind))
    scorer.fit_score(None, vectors[seen], sessions)
    assert np.mean(scorer.score(None, vectors[~seen]).argmax(axis=1) == labels[~seen]) > 0.9
    held_out = scorer.fit_score(None, np.random.default_rng(0).permutation(vectors[seen]), sessions)
    assert np.mean((held_out.argmax(axis=1) == sessions.labels)[sessions.calibration_rows]) < 0.33


def test_a_selection_survives_its_table(tmp_path):
    classes, path = ["=en", "no", "NA", "0069"], tmp_path / "partitions.csv"
    chosen = np.vstack([partitions.all_partitions(4), partitions.one_versus_one(4)])
    write_csv(selection_table(Ranking(chosen, np.ones(len(chosen))), classes), path)
    np.testing.assert_array_equal(read_selection(path, classes).partitions, chosen)
    with pytest.raises(CorpusError, match="no partition has de"):
        read_selection(path, [*classes, "de"])
    with pytest.raises(CorpusError, match="must name some of"):
        read_selection(path, classes[:3])


def test_sparse_inner_products_equal_dense_ones():
    rng = np.random.default_rng(0)
    dense = (rng.normal(size=(60, 90)) * (rng.random((60, 90)) < np.linspace(0, 0.3, 90))).astype(
        "f4"
    )
    np.testing.assert_allclose(
        VectorSpace(sparse.csr_array(dense)).gram, dense @ dense.T + 1, atol=1e-5
    )
