"""Live audio: the language being spoken now, with the same work for every second of a call."""

import math
from dataclasses import replace

import numpy as np

from spoken_lid.audio import SessionCutter, Speech
from spoken_lid.audio.samples import ChannelMixer, as_frames, checked_rate
from spoken_lid.core.arrays import Array
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.identification import Identification, conclude
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.segments import score_speech
from spoken_lid.recognition.threads import one_blas_thread

KEPT_SECONDS = 12  # of audio, in which the speech is found anew for each result
_WINDOW_SECONDS = 6.0  # of speech, which an answer rests on
_TRUSTED_SECONDS = 2.0  # of speech; an answer on less is made less sure
_SLACK_SECONDS = 0.1  # the speech detector's edges move this much as more audio arrives


class Follower:
    """Tells the language of the last few seconds of speech, in bounded time and memory.

    Earlier speech is forgotten. Keeping its scores delays a change of language, and their mean
    with the new language's looks like neither.
    """

    def __init__(self, model: Model, sample_rate: int, candidates: Candidates) -> None:
        self.sample_rate = checked_rate(sample_rate)
        self._model, self._candidates = model, candidates
        self._settings = model.audio.model_copy(update={"session_seconds": KEPT_SECONDS})
        self._mixer = ChannelMixer()
        self._samples = np.empty(0, np.float32)
        self._count = 0
        self._found: Speech | None = None  # in the samples that were kept at the last search
        self._searched_count = 0
        self._older = np.empty(0, np.float32)  # the end of the speech before those samples
        self._older_seconds = 0.0  # of all that speech
        self._scored_until = 0.0
        self._answer = conclude(model.calibration, [], candidates)

    @property
    def seconds(self) -> float:
        """Of audio pushed so far."""
        return self._count / self.sample_rate

    def push(self, samples: Array) -> None:
        """Add (samples,) or (samples, channels). Only the last 12 s are kept."""
        mono = self._mixer.mix(as_frames(samples))
        self._samples = np.concatenate([self._samples, mono])[-KEPT_SECONDS * self.sample_rate :]
        self._count += len(mono)

    def speech_seconds(self) -> float:
        """Of all the speech so far. This costs only speech detection."""
        if self._searched_count != self._count:
            start = (self._count - len(self._samples)) / self.sample_rate
            self._set_aside(before=start)
            with one_blas_thread:
                cutter = SessionCutter(self._settings, self.sample_rate)
                found = cutter.push(self._samples) + cutter.finish()  # one session at most
            self._found = replace(found[0], spans=found[0].spans + start) if found else None
            self._searched_count = self._count
        return self._older_seconds + (self._found.seconds if self._found else 0)

    def result(self) -> Identification:
        """The answer about the latest speech. It stands, at little cost, through a silence."""
        in_all, found = self.speech_seconds(), self._found
        if found and found.spans[-1, 1] > self._scored_until + _SLACK_SECONDS:
            with one_blas_thread:
                self._answer, self._scored_until = self._score(found), found.spans[-1, 1]
        return replace(self._answer, speech_seconds=max(in_all, self._answer.scored_seconds))

    def _set_aside(self, before: float) -> None:
        """Keep the speech that has left the samples, so that a pause does not empty the window."""
        if found := self._found:
            gone = found.cut(0, float(np.diff(found.spans.clip(max=before)).sum()))
            self._older = self._window_ending_in(gone)
            self._older_seconds += gone.seconds

    def _window_ending_in(self, speech: Speech) -> Array:
        count = round(_WINDOW_SECONDS * speech.sample_rate)
        return np.concatenate([self._older, speech.samples])[-count:]

    def _score(self, found: Speech) -> Identification:
        window = Speech.normalised(self._window_ending_in(found), found.sample_rate, found.spans)
        segments = score_speech(self._model, self._candidates, [window])
        # Whoever stops at the first sure answer also picks out the flukes, and those come on the
        # first syllables. This weight made the probability at the stop match the accuracy there.
        trust = math.sqrt(min(window.seconds / _TRUSTED_SECONDS, 1))
        return conclude(self._model.calibration, segments, self._candidates, trust=trust)
