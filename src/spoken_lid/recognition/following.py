"""Live audio: the language being spoken now, with the same work for every second of a call."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spoken_lid.audio import SessionCutter, Speech
from spoken_lid.audio.samples import ChannelMixer, as_frames, checked_rate
from spoken_lid.core.arrays import Array
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.identification import Evidence, Identification, conclude
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.threads import one_blas_thread

KEPT_SECONDS = 12  # of audio, pauses included
_WINDOW_SECONDS = 6.0  # of speech, which the model hears at each look
_MEMORY_SECONDS = 4.0  # the most that all earlier speech counts for
_SLACK_SECONDS = 0.1  # the speech detector's edges move this much as more audio arrives


class _Look(NamedTuple):
    """What was known of the speech up to ``end`` seconds of the call."""

    end: float
    scores: Array
    """(streams, classes)."""
    seconds: float
    """Of speech that the scores rest on."""


class Follower:
    """Tells the language of the latest speech, in bounded time and memory.

    Each look scores a window of the last few seconds of speech, and averages its scores with those
    of the speech before it, which fade. Averaging does not count one voice as independent
    evidence, so a long call does not by itself make the answer sure.
    """

    def __init__(self, model: Model, sample_rate: int, candidates: Candidates) -> None:
        self.sample_rate = checked_rate(sample_rate)
        self._model, self._candidates = model, candidates
        self._settings = model.audio.model_copy(update={"session_seconds": KEPT_SECONDS})
        self._mixer = ChannelMixer()
        self._samples = np.empty(0, np.float32)
        self._count = 0
        self._spans = np.empty((0, 2))  # of the speech in the samples that are kept
        self._earlier_speech = 0.0
        self._looks: list[_Look] = []  # the last before the window began, and those since
        self._answer = conclude(model.calibration, Evidence(), candidates)

    @property
    def seconds(self) -> float:
        """Of audio pushed so far."""
        return self._count / self.sample_rate

    def push(self, samples: Array) -> None:
        """Add (samples,) or (samples, channels). Only the last `KEPT_SECONDS` are kept."""
        mono = self._mixer.mix(as_frames(samples))
        self._samples = np.concatenate([self._samples, mono])[-KEPT_SECONDS * self.sample_rate :]
        self._count += len(mono)

    def result(self) -> Identification:
        """The answer about the latest speech. It stands, at no cost, through a silence."""
        with one_blas_thread:
            speech = self._find_speech()
            scored_until = self._looks[-1].end if self._looks else 0
            if speech and speech.spans[-1, 1] > scored_until + _SLACK_SECONDS:
                self._look(speech)
        in_all = self._earlier_speech + float(np.diff(self._spans).sum())
        return replace(self._answer, speech_seconds=max(in_all, self._answer.speech_seconds))

    def _find_speech(self) -> Speech | None:
        """The speech in the samples that are kept, timed in seconds of the call."""
        start = (self._count - len(self._samples)) / self.sample_rate
        self._earlier_speech += float(np.diff(self._spans.clip(max=start)).sum())
        self._spans = np.empty((0, 2))
        cutter = SessionCutter(self._settings, self.sample_rate)
        if not (sessions := cutter.push(self._samples) + cutter.finish()):
            return None
        (speech,) = sessions
        self._spans = speech.spans + start
        return Speech(speech.samples, speech.sample_rate, self._spans)

    def _look(self, speech: Speech) -> None:
        cut = speech.cut(speech.seconds - _WINDOW_SECONDS, speech.seconds)
        window = Speech.normalised(cut.samples, cut.sample_rate, cut.spans)
        start, end = window.spans[0, 0], window.spans[-1, 1]
        scores, seconds = self._model.score_sessions([window])[0], window.seconds
        if before := [look for look in self._looks if look.end <= start + _SLACK_SECONDS]:
            weights = seconds, min(before[-1].seconds, _MEMORY_SECONDS)
            scores, seconds = np.average([scores, before[-1].scores], 0, weights), sum(weights)
            del self._looks[: len(before) - 1]
        self._looks.append(_Look(end, scores, seconds))
        evidence = Evidence([scores], [seconds], [window.spans])
        self._answer = conclude(self._model.calibration, evidence, self._candidates)
