"""Samples, as they arrive, to sessions of speech."""

import copy
from typing import NamedTuple

import numpy as np

from spoken_lid.audio.detection import CONTEXT_SECONDS, CUES, choose_speech, measure
from spoken_lid.audio.frames import FRAME_RATE, runs
from spoken_lid.audio.samples import ChannelMixer, as_frames, checked_rate
from spoken_lid.audio.speech import Speech, resample
from spoken_lid.core.arrays import Array, chunks
from spoken_lid.parameters.audio import AudioSettings

LONGEST_SESSION = 1.5  # times session_seconds
_STEP_SECONDS = 30
_SHORTEST_SECONDS = 0.1
_FADE_SECONDS = 0.005


class _Piece(NamedTuple):
    """Unbroken speech, and the index of its first sample in the resampled recording."""

    start: int
    samples: Array

    @property
    def end(self) -> int:
        return self.start + len(self.samples)


class _Step(NamedTuple):
    """A step of the recording with all its sound, and the detector's cues for its frames."""

    start: int
    samples: Array
    cues: Array


_NO_STEP = _Step(0, np.empty(0, np.float32), np.empty(0, CUES))


class SessionCutter:
    """Finds the speech in a stream and joins it into sessions, in constant memory.

    The stream is measured in fixed steps with context on both sides, so the result does not depend
    on the sizes of the chunks pushed. A step's speech is chosen once the next step is measured, by
    comparison with both of its neighbours.
    """

    def __init__(self, settings: AudioSettings, sample_rate: int) -> None:
        self.settings = settings
        self.sample_rate = checked_rate(sample_rate)
        self._rate = 8000 if sample_rate <= 8000 or settings.narrow_band else 16000
        self._session = round(settings.session_seconds * self._rate)
        self._reset()

    def push(self, samples: Array) -> list[Speech]:
        """Take (samples,) or (samples, channels), and return the sessions that they complete."""
        frames = as_frames(samples)
        sessions = []
        for part in chunks(len(frames), _STEP_SECONDS * self.sample_rate):
            self._waiting.append(self._mixer.mix(frames[part]))
            self._count += len(self._waiting[-1])
            while self._count >= self._window_length():
                self._advance()
                sessions += self._full_sessions()
        return sessions

    def pending(self) -> list[Speech]:
        """What `finish` would return now. The stream can go on."""
        return copy.copy(self).finish()

    def finish(self) -> list[Speech]:
        """The remaining sessions. The next `push` starts a new recording."""
        if self._count:
            self._collect(self._measured(np.concatenate(self._waiting), seconds=None))
            self._collect(_NO_STEP)
        sessions = self._full_sessions()
        if self._held() > LONGEST_SESSION * self._session:
            sessions.append(self._take(self._pause_near(self._held() // 2)))
        if self._held() >= _SHORTEST_SECONDS * self._rate:
            sessions.append(self._take(self._held()))
        self._reset()
        return sessions

    def _reset(self) -> None:
        self._mixer = ChannelMixer()
        self._waiting: list[Array] = []
        self._count = 0
        self._measured_seconds = 0
        self._cues_before, self._step = _NO_STEP.cues, _NO_STEP
        self._pieces: tuple[_Piece, ...] = ()  # never changed in place, as `pending` shares it

    def _context_before(self) -> int:
        return min(self._measured_seconds, CONTEXT_SECONDS)

    def _window_length(self) -> int:
        return (self._context_before() + _STEP_SECONDS + CONTEXT_SECONDS) * self.sample_rate

    def _held(self) -> int:
        return sum(len(piece.samples) for piece in self._pieces)

    def _advance(self) -> None:
        samples, length = np.concatenate(self._waiting), self._window_length()
        self._collect(self._measured(samples[:length], seconds=_STEP_SECONDS))
        self._waiting = [samples[length - 2 * CONTEXT_SECONDS * self.sample_rate :]]
        self._count = len(self._waiting[0])
        self._measured_seconds += _STEP_SECONDS

    def _measured(self, window: Array, seconds: int | None) -> _Step:
        """The step of this many seconds (None: all) that follow the window's context."""
        # Resampling would turn an offset into a step at each end.
        offset = np.float32(window.mean(dtype=np.float64))
        samples = resample(window - offset, from_rate=self.sample_rate, to_rate=self._rate)
        cues = _NO_STEP.cues
        if self.settings.detect_speech and len(samples) >= _SHORTEST_SECONDS * self._rate:
            cues = measure(samples, self._rate)

        def own(values: Array, rate: int) -> Array:
            return values[self._context_before() * rate :][: seconds and seconds * rate]

        start = self._measured_seconds * self._rate
        return _Step(start, own(samples, self._rate) + offset, own(cues, FRAME_RATE))

    def _collect(self, following: _Step) -> None:
        """Hold the speech of the step that has waited for this one."""
        step = self._step
        for start, end in self._detect(following).clip(max=len(step.samples)).tolist():
            if start == end:
                continue
            # A copy, so that a short piece does not keep its whole step in memory.
            earlier, piece = (
                self._pieces,
                _Piece(step.start + start, step.samples[start:end].copy()),
            )
            if earlier and earlier[-1].end == piece.start:
                joined = np.concatenate([earlier[-1].samples, piece.samples])
                earlier, piece = earlier[:-1], _Piece(earlier[-1].start, joined)
            self._pieces = (*earlier, piece)
        self._cues_before, self._step = step.cues, following

    def _detect(self, following: _Step) -> Array:
        """(k, 2) first and last sample of each stretch to keep, from the waiting step's start."""
        if not len(self._step.cues):
            return np.array([[0, len(self._step.samples)]])
        mask = choose_speech(
            np.concatenate([self._cues_before, self._step.cues, following.cues]),
            margin_seconds=self.settings.margin_seconds,
            pause_seconds=self.settings.pause_seconds,
        )
        return runs(mask[len(self._cues_before) :]) * (self._rate // FRAME_RATE)

    def _full_sessions(self) -> list[Speech]:
        # Holding a second session back means that the last one is never a scrap.
        sessions = []
        while self._held() >= 2 * self._session:
            sessions.append(self._take(self._pause_near(self._session)))
        return sessions

    def _pause_near(self, aim: int) -> int:
        """The nearest join of two pieces within a fifth of ``aim``, else the quietest 100 ms."""
        slack, width = aim // 5, self._rate // 10
        joins = np.cumsum([len(piece.samples) for piece in self._pieces])
        nearest = int(joins[np.abs(joins - aim).argmin()])
        if abs(nearest - aim) <= slack:
            return nearest
        held = np.concatenate([piece.samples for piece in self._pieces])
        candidates = held[aim - slack :][: 2 * slack // width * width].reshape(-1, width)
        return aim - slack + int(candidates.var(axis=1).argmin()) * width + width // 2

    def _take(self, count: int) -> Speech:
        """Remove the first ``count`` held samples, as a session."""
        taken, left = [], []
        for start, samples in self._pieces:
            split = min(count, len(samples))
            count -= split
            if split:
                taken.append(_Piece(start, samples[:split]))
            if split < len(samples):
                left.append(_Piece(start + split, samples[split:]))
        self._pieces = tuple(left)
        samples = np.concatenate([self._faded(piece.samples) for piece in taken])
        spans = np.array([(piece.start, piece.end) for piece in taken]) / self._rate
        return Speech.normalised(samples, self._rate, spans)

    def _faded(self, samples: Array) -> Array:
        """A piece without DC, and tapered so that joining it makes no click."""
        faded = samples - np.float32(samples.mean(dtype=np.float64))
        ramp = np.linspace(0, 1, min(round(_FADE_SECONDS * self._rate), len(samples) // 2))
        faded[: len(ramp)] *= ramp
        faded[len(faded) - len(ramp) :] *= ramp[::-1]
        return faded
