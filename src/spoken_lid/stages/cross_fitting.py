"""Cross-fitting: scoring every training session with a model that has not heard its speaker.

A later stage that learnt from a model's scores on that model's own training speech would trust
them too much. Every stage gets its held-out scores here, so this is the one place to audit.

``fit`` takes a mask of the sessions to learn from, and returns a model. ``score`` takes a model and
the indices of some sessions, and returns a row for each. ``run`` maps ``fit`` over the masks.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.stages.session_table import SessionTable

Fitted = TypeVar("Fitted")
Run = Callable[[Any, Sequence[Array]], Iterable[Any]]


class Fold(NamedTuple):
    """Boolean masks over sessions: fit a model on some, and score others with it."""

    fit: Array
    score: Array


def speaker_folds(sessions: SessionTable, rows: Array | None = None) -> list[Fold]:
    """Each fold of the masked rows, or of all, held out in turn."""
    rows = np.ones(len(sessions), bool) if rows is None else rows
    held_out = (rows & (sessions.folds == fold) for fold in np.unique(sessions.folds[rows]))
    return [Fold(rows & ~score, score) for score in held_out]


def cross_validate(
    folds: Sequence[Fold],
    fit: Callable[[Array], Fitted],
    score: Callable[[Fitted, Array], Array],
    *,
    run: Run = map,
) -> Array:
    """(sessions, ...) held-out scores, which are 0 for a session that no fold scores."""
    models = run(fit, [fold.fit for fold in folds])
    return _score_each(zip(models, [fold.score for fold in folds], strict=True), score)[1]


def cross_fit(
    sessions: SessionTable,
    rows: Array,
    later_rows: Array,
    fit: Callable[[Array], Fitted],
    score: Callable[[Fitted, Array], Array],
    *,
    merge: Callable[[list[Fitted]], Fitted] | None = None,
    run: Run = map,
) -> tuple[Fitted, Array]:
    """The model of the masked ``rows``, and (sessions, ...) scores for all the sessions.

    If the next stage, which trains on ``later_rows``, shares any session with this one, each of
    ``rows`` is scored by a model fitted without its fold. The final model scores the others. It is
    fitted on all of ``rows``, or with ``merge`` it is made from the folds' models.
    """
    folds = speaker_folds(sessions, rows) if (rows & later_rows).any() else []
    masks = [fold.fit for fold in folds]
    if merge and folds:
        fold_models = list(run(fit, masks))
        models: Iterable[Fitted] = [*fold_models, merge(fold_models)]
    else:
        models = run(fit, [*masks, rows])
    scored = [*(fold.score for fold in folds), ~rows if folds else np.ones_like(rows)]
    return _score_each(zip(models, scored, strict=True), score)


def mean_model(weights: list[Array]) -> Array:
    """The ``merge`` of linear models."""
    return np.mean(weights, axis=0)


def _score_each(
    parts: Iterable[tuple[Fitted, Array]], score: Callable[[Fitted, Array], Array]
) -> tuple[Fitted, Array]:
    """The last model, and the scores that each model gives to the sessions of its mask."""
    scores = None
    for model, mask in parts:
        if mask.any():
            own = score(model, np.flatnonzero(mask))
            if scores is None:
                scores = np.zeros((len(mask), *own.shape[1:]), own.dtype)
            scores[mask] = own
    assert scores is not None, "there are no sessions to score"
    return model, scores
