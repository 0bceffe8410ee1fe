"""Each class's mean vector, after within-class whitening.

The whitening belongs to no class, and a class is only its mean. So a class can be added later from
its own speech alone, and a model holds no vector of any one recording. Fitting adds up sums over a
few sessions at a time, so its memory does not grow with the corpus.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.storage import Stored
from spoken_lid.stages.session_table import SessionTable

ReadVectors = Callable[[slice], Array]
"""The (sessions, dimensions) vectors of some consecutive sessions."""

DIRECTIONS = 128
SESSIONS_AT_ONCE = 512
_FEW_SESSIONS = 800  # for which an exact decomposition is the quicker
_SPARE_DIRECTIONS = 32  # a randomised decomposition finds its last few directions badly
# Directions with less than this share of the variance within classes are left as they are.
_SHRINKAGE = 1 / 800
_NATS_A_COSINE = 30.0  # about what calibration finds; the dialects of a language add up in nats
# With fewer classes, what a collection's microphones do cannot be told from what its languages do.
_LEAST_CLASSES_IN_A_COLLECTION = 3
_COLLECTION_EMPHASIS = 4.0
# The next two were chosen on languages that a ready model was built without.
_NOISE_CLIPS = 12.0
_CLOSEST_COSINE = 0.65
_MANY_CLASSES = 100
_LEAST_CLIPS = 4
_MOST_TURNS = 12


class WhitenedMeans(Stored, tag="whitened_means"):
    """Class means in a space where the main directions of variation in a class are scaled down.

    ``directions_`` and ``means_`` hold only the direction of each row, which takes 8 bits a value.
    """

    directions_: Annotated[Array, "directions dimensions"]
    attenuations_: Annotated[Array, "directions"]
    """The share of a vector's extent in each direction that whitening takes away."""
    means_: Annotated[Array, "classes dimensions"]
    lengths_: Annotated[Array, "classes"]
    """Of the whitened means."""
    speakers_: Annotated[Array, "classes"]
    """The effective number of speakers behind each mean; 0 for a class with no speech."""
    scales_: Annotated[Array, "classes"]
    """Each class's score at a cosine of 1."""
    centre_: Annotated[Array, "dimensions"]
    """How far the middle of the classes has moved as they grew. Angles are measured from it."""

    def fit(self, read: ReadVectors, sessions: SessionTable, count: int = DIRECTIONS) -> Self:
        """Learn the means and ``count`` directions, in three passes over the vectors."""
        plain, without_collections, effects = _class_means(read, sessions)

        def residuals() -> Iterator[Array]:
            for part in chunks(len(sessions), SESSIONS_AT_ONCE):
                own = sessions[part]
                yield (read(part) - plain[own.labels]) * np.sqrt(_weights(own))[:, None]
            yield nuisance

        # A user's recordings are from no collection here, so how those differ must not count.
        nuisance = _COLLECTION_EMPHASIS * effects
        count = min(count, len(sessions), plain.shape[1])
        if len(sessions) <= _FEW_SESSIONS:
            directions, variances, total = _exact_directions(np.vstack([*residuals()]), count)
        else:
            directions, variances, total = _principal_directions(residuals, count, plain.shape[1])
        floor = _SHRINKAGE * (total - float(np.vdot(nuisance, nuisance))) + 1e-12
        self.directions_ = _in_bytes(directions)
        self.attenuations_ = (1 - np.sqrt(floor / (variances + floor))).astype(np.float32)
        means = self.whiten(without_collections)
        self.means_, self.lengths_ = _in_bytes(means), np.linalg.norm(means, axis=1)
        self.speakers_, self.centre_ = _count_speakers(sessions), np.zeros_like(means[0])
        self.scales_ = np.full(len(means), _NATS_A_COSINE)
        return self

    def grown(self, read: ReadVectors, sessions: SessionTable) -> Self:
        """A copy that has heard these sessions too. Classes past the known ones are added.

        The mean of a few clips is a noisy one, and its cosines are low for that. So those of a
        class that had no speech are scaled up, by less as its clips grow. Its mean is turned away
        from any close relative's, whose speech it would otherwise take.
        """
        added = len(sessions.classes) - len(self.means_)
        had, gained = np.pad(self.speakers_, (0, added)), _count_speakers(sessions)
        old = np.pad(unit_rows(self.means_) * self.lengths_[:, None], [(0, added), (0, 0)])
        speakers = had + gained
        shares = gained / np.maximum(speakers, 1e-12)
        means = old + (self.whiten(_class_means(read, sessions)[0]) - old) * shares[:, None]
        moved = means[speakers > 0].mean(axis=0) - old[had > 0].mean(axis=0)
        bigger = type(self)()
        vars(bigger).update(self.__getstate__())  # without the cached properties
        bigger.centre_ = (self.centre_ + moved).astype(np.float32)
        clips = np.bincount(sessions.labels[sessions.copies == ""], minlength=len(means))
        # Among few classes, a new one has fewer rivals to beat, and needs less help.
        noise = _NOISE_CLIPS * np.sqrt(min(np.count_nonzero(speakers) / _MANY_CLASSES, 1))
        # The squared gain is 1 + noise / clips, so it tells how many clips came before.
        excess = np.pad((self.scales_ / _NATS_A_COSINE) ** 2 - 1, (0, added))
        clips = clips + np.where(had > 0, noise / excess.clip(1e-12), 0)
        gains = np.sqrt(1 + noise / clips.clip(_LEAST_CLIPS) * (speakers > 0))
        known = unit_rows(means - bigger.centre_)[had > 0]
        for new in np.flatnonzero((had == 0) & (gained > 0)):
            centred = means[new] - bigger.centre_
            means[new] = bigger.centre_ + _turned_away(centred, known, gains[new])
        bigger.means_, bigger.lengths_ = _in_bytes(means), np.linalg.norm(means, axis=1)
        bigger.speakers_, bigger.scales_ = speakers, _NATS_A_COSINE * gains
        return bigger

    def similarities(self) -> Array:
        """(classes, classes) the score that each row's mean gets, as a share of the usual scale."""
        return self._unit_means @ self._unit_means.T * self.scales_ / _NATS_A_COSINE

    def score(self, vectors: Array) -> Array:
        """(sessions, classes) scaled cosines.

        A class with no speech gets the median score, as this can say nothing for it.
        """
        scores = self.scales_ * (self.embed(vectors) @ self._unit_means.T)
        heard = self.speakers_ > 0
        return np.where(heard, scores, np.median(scores[:, heard], axis=1, keepdims=True))

    def embed(self, vectors: Array) -> Array:
        """(sessions, dimensions) whitened vectors of length 1."""
        return unit_rows(self.whiten(vectors) - self.centre_)

    def whiten(self, vectors: Array) -> Array:
        directions = self._unit_directions
        return vectors - (vectors @ directions.T * self.attenuations_) @ directions

    @cached_property
    def _unit_directions(self) -> Array:
        return unit_rows(self.directions_)

    @cached_property
    def _unit_means(self) -> Array:
        means = unit_rows(self.means_) * self.lengths_[:, None].astype(np.float32)
        return unit_rows(means - self.centre_)


def _class_means(read: ReadVectors, sessions: SessionTable) -> tuple[Array, Array, Array]:
    """(classes, dimensions) means; least-squares means without collections' effects; and those.

    With its effect, a class that one collection recorded would draw that collection's other speech.
    Each effect is scaled by the root of its sessions' weight, as a row of a scatter matrix.
    """
    classes, collections = len(sessions.classes), []
    for name in [] if sessions.collections is None else np.unique(sessions.collections):
        own = sessions.collections == name
        if not own.all() and len(set(sessions.labels[own])) >= _LEAST_CLASSES_IN_A_COLLECTION:
            collections.append(own)
    normal, sums = np.zeros((classes + len(collections),) * 2), np.zeros(1)
    for part in chunks(len(sessions), SESSIONS_AT_ONCE):
        members = sessions.labels[part] == np.arange(classes)[:, None]
        design = np.vstack([members, *(own[part] for own in collections)], dtype=np.float32)
        weighted = design * _weights(sessions[part])
        normal, sums = normal + weighted @ design.T, sums + weighted @ read(part)
    plain = sums[:classes] / np.maximum(normal.diagonal()[:classes, None], 1e-12)
    # This small penalty settles what the data leave open: the collections' effects average 0.
    normal += np.diag(1e-9 + 1e-3 * normal.diagonal() * (np.arange(len(normal)) >= classes))
    solved = (np.linalg.inv(normal) @ sums).astype(np.float32)
    effects = solved[classes:] * np.sqrt(normal.diagonal()[classes:, None], dtype=np.float32)
    return plain.astype(np.float32), solved[:classes], effects


def _principal_directions(
    parts: Callable[[], Iterator[Array]], count: int, dimensions: int
) -> tuple[Array, Array, float]:
    """The first eigenvectors, their values and the trace of the scatter matrix of all the rows.

    This is the randomised Nyström method (Halko, Martinsson and Tropp, 2011), which needs only
    products with the matrix, and never the matrix itself.
    """
    from scipy.linalg import qr  # NumPy's works in float64, and takes three times as long

    size = min(count + _SPARE_DIRECTIONS, dimensions)
    product = np.random.default_rng(0).standard_normal((dimensions, size), np.float32)
    for _ in range(2):
        basis = qr(product, mode="economic")[0]
        product, trace = np.zeros_like(basis), 0.0
        for rows in parts():
            product += rows.T @ (rows @ basis)
            trace += float(np.vdot(rows, rows))
    values, vectors = np.linalg.eigh((basis.T @ product).astype(float))
    root = product @ (vectors / np.sqrt(values.clip(0) + 1e-6 * trace + 1e-30))
    variances, turns = np.linalg.eigh(root.T @ root)
    return (root @ turns).T[::-1][:count], variances[::-1][:count].clip(0), trace


def _exact_directions(rows: Array, count: int) -> tuple[Array, Array, float]:
    """As `_principal_directions`, from the rows' inner products. The lengths are arbitrary."""
    gram = rows @ rows.T
    variances, turns = np.linalg.eigh(gram)
    directions = np.ascontiguousarray(turns.T[::-1][:count]) @ rows
    return directions, variances[::-1][:count].clip(0), float(gram.trace())


def _turned_away(mean: Array, others: Array, gain: float) -> Array:
    """At the same length, and no closer to the unit rows of ``others`` than its ``gain`` allows."""
    limit, length = max(_CLOSEST_COSINE, 3 - 2 * gain) / gain, np.linalg.norm(mean) + 1e-12
    for _ in range(_MOST_TURNS):
        cosines = others @ mean / length
        mean = mean - max(cosines.max() - limit, 0) * length * others[cosines.argmax()]
        mean *= length / (np.linalg.norm(mean) + 1e-12)
    return mean


def _count_speakers(sessions: SessionTable) -> Array:
    """(classes,) effective numbers of speakers: 1 / Σ share², over each class's speakers."""
    speakers, classes = sessions.speaker_numbers(), len(sessions.classes)
    totals = np.bincount(speakers, _weights(sessions))
    labels = sessions.labels[np.unique(speakers, return_index=True)[1]]
    squares = np.bincount(labels, totals**2, classes)
    return np.bincount(labels, totals, classes) ** 2 / np.maximum(squares, 1e-12)


def _weights(sessions: SessionTable) -> Array:
    """Longer speech gives a steadier vector, up to a point."""
    return (sessions.seconds / 6).clip(0.3, 1.5).astype(np.float32)


def unit_rows(rows: Array) -> Array:
    rows = rows.astype(np.float32)
    return rows / (np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-12)


def _in_bytes(rows: Array) -> Array:
    return np.rint(127 * rows / (np.abs(rows).max(axis=1, keepdims=True) + 1e-30)).astype(np.int8)
