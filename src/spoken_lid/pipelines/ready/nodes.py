from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.formats.language_names import speaker_count
from spoken_lid.metrics import expected_calibration_error
from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.fusion.nodes import make_card
from spoken_lid.recognition.cascade import Cascade, Step
from spoken_lid.recognition.confusability import Confusability, similarities
from spoken_lid.recognition.model import Model
from spoken_lid.reporting.scored_recordings import judge_recordings, language_results
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import System

# Few calibrating sessions are longer, and long ones would blur a change of language.
_SESSION_SECONDS = 14.0
# Every language weighs the same in the calibration, so one with very few sessions would sway it.
_LEAST_SESSIONS_TO_CALIBRATE = 10
_LEAST_CLIPS_TO_REPORT = 5
# Real speech in many other languages shows what the model lacks better than a simulation does.
_SIMULATED_WORTH = 20
# Constructed and classical languages have more recordings than their speakers would suggest.
_LEAST_SPEAKERS = 100_000


def calibrate(
    name: str,
    systems: dict[str, System],
    scores: dict[str, Array],
    sessions: dict[str, SessionTable],
    parameters: Parameters,
) -> Cascade:
    """A step for each system, calibrated with those before it; and first, one on an excerpt."""
    ready, names, steps = parameters.ready, list(systems), []
    sure = ready.best_ask_below if name == "ready-best" else ready.ask_below
    for index in range(len(names)):
        asked = names[: index + 1]
        absolute = [each.absolute for own in asked for each in systems[own].scorers.values()]
        fitted = _fit(_stack(asked, scores, sessions), sessions[asked[-1]], absolute, parameters)
        steps.append(Step(index, list(range(len(absolute))), fitted, sure, ready.ask_if_unknown))
    earlier, width = steps[:-1], len(steps[-1].streams)
    if ready.excerpt_seconds:
        excerpt = replace(
            steps[0],
            streams=[width + stream for stream in steps[0].streams],
            sure=max(sure, ready.excerpt_ask_below),
            excerpt_seconds=ready.excerpt_seconds,
        )
        earlier.insert(0, excerpt)
    return Cascade(**vars(steps[-1].calibration), earlier=earlier)


def _stack(names: list[str], scores: dict[str, Array], sessions: dict[str, SessionTable]) -> Array:
    """The streams of these systems, on the sessions that the last of them has heard."""
    streams = []
    for name in names:
        rows = {key: row for row, key in enumerate(sessions[name].keys)}
        streams.append(scores[name][[rows[key] for key in sessions[names[-1]].keys]])
    return np.concatenate(streams, axis=1)


def _fit(
    scores: Array, sessions: SessionTable, absolute: list[bool], parameters: Parameters
) -> Calibration:
    """Only the streams' weights are fitted, as few languages are in two collections."""
    rows = sessions.folds > 0
    counts = np.bincount(sessions.targets[rows], minlength=len(sessions.target_names))
    rows &= counts[sessions.targets] >= min(_LEAST_SESSIONS_TO_CALIBRATE, counts.max() // 2)
    # Spoilt copies count like the rest, so that the probability stays honest on bad audio.
    alike = replace(sessions, copies=np.full(len(sessions), ""))
    fusion, seed = parameters.fusion, parameters.seed
    return Calibration.fit(
        scores,
        alike,
        rows,
        fusion,
        seed,
        absolute,
        class_offsets=False,
        simulated_worth=_SIMULATED_WORTH,
    )


def finish_model(
    model: Model,
    scores: dict[str, Array],
    sessions: dict[str, SessionTable],
    table: pd.DataFrame,
    manifest: pd.DataFrame,
    parameters: Parameters,
) -> tuple[Model, pd.DataFrame, str]:
    """The model with its prior and card, the table of each language's support, and a summary."""
    names, ready, cascade = list(scores), parameters.ready, model.calibration
    assert isinstance(cascade, Cascade)
    tested = sessions[names[-1]].folds > 0
    held_out, own = _stack(names, scores, sessions)[tested], sessions[names[-1]][tested]
    whole = cascade.without_excerpts()
    widths = [scores[name].shape[1] for name in names]
    heard = whole.ask(
        lambda step, rows: held_out[rows][:, step.streams[-widths[step.system] :]], own.seconds
    )
    originals = own.copies == ""
    results = [
        {"test_set": f"another collection{kind}"} | _measure(whole, heard[rows], own[rows])
        for kind, rows in {"": originals, ", short or spoilt": ~originals}.items()
    ]
    trials = judge_recordings(whole.judge, heard, own, manifest.loc[np.unique(own.recordings)])
    languages = language_results(trials).drop(columns="mistake")
    is_enough = languages["clips"] >= min(_LEAST_CLIPS_TO_REPORT, languages["clips"].max())
    languages = languages[is_enough].add_prefix("other_collection_")
    card = replace(
        make_card(table[table["row"] >= 0], results),
        language_results=languages.astype(float).round(3).to_dict("index"),
        credit=ready.credit,
    )
    seconds = min(model.audio.session_seconds, _SESSION_SECONDS)
    model = replace(
        model,
        audio=model.audio.model_copy(update={"session_seconds": seconds}),
        card=card,
        growth=cascade,
        unknown_prior=ready.unknown_prior,
        confusability=_confusability(model.systems, whole, heard[originals], own[originals]),
        prior={
            name: max(speaker_count(name), _LEAST_SPEAKERS) ** ready.prior_power
            for name in cascade.targets
        },
    )
    minutes = (pd.Series(card.speech_seconds) / 60).round(1).to_frame("minutes")
    support = minutes.join(languages).rename_axis("language").reset_index()
    return model, support, pd.DataFrame(results).round(3).to_string(index=False) + "\n"


def _confusability(
    systems: list[System], cascade: Cascade, scores: Array, sessions: SessionTable
) -> Confusability:
    scorers = [each for system in systems for each in system.scorers.values()]
    is_cosine = np.array([isinstance(each, CosineScorer) for each in scorers])
    return Confusability.fit(
        cascade.log_likelihoods(scores, sessions.seconds),
        cascade.log_likelihoods(scores * is_cosine[:, None], sessions.seconds),
        sessions.targets,
        cascade.targets,
        similarities(systems, cascade.class_targets),
    )


def _measure(cascade: Cascade, scores: Array, sessions: SessionTable) -> dict[str, Any]:
    """With a flat prior, and each session as a trial."""
    fused = log_softmax(cascade.log_likelihoods(scores, sessions.seconds))
    return {
        "trials": len(fused),
        "accuracy": float(np.mean(fused.argmax(axis=1) == sessions.targets)),
        "ece": float(expected_calibration_error(fused, sessions.targets)),
    }
