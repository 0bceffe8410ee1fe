"""From a recording's sessions to scored segments that each hold one language."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.changes import (
    cut_windows,
    has_change_of_voice,
    locate_change,
)
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.segments import Segment, recording_times, stack
from spoken_lid.recognition.timeline import find_turns

_CLIP_SECONDS = 21.0
_SHORT_SECONDS = 120.0
_OPENING_WINDOWS = 12  # a recording that is not short has more than this many
_SURE = 0.6  # mean probability of the windows; above it, sessions did no better on training speech
_LONG_SESSION_SECONDS = 20.0
_LEAST_CONTRAST = 10.0  # nats between two neighbours, for a change to be looked for

_Scored = tuple[Speech, Segment]


@dataclass
class Segmenter:
    """Takes one recording's sessions in order, and holds only the latest audio.

    A session is too long to show a short turn, as its scores follow whichever language prevails.
    So the speech is scored in windows, and where two disagree, their border is moved to the change.

    But sessions give the better answer about one language, so unless the windows show a change:

    - A clip keeps its sessions. It gets windows only if its voice or its language changes.
    - A recording whose windows are in doubt is scored in sessions too. A long one's audio is not
      held to its end, so its opening windows decide that.
    - A model that was trained on long sessions scores them all, besides the windows.
    """

    model: Model
    candidates: Candidates
    score: Callable[[Sequence[Speech]], list[Segment]]
    map: Callable[[Callable, Iterable], Iterable] = map
    """Like the built-in, for work that may be done side by side."""

    def __post_init__(self) -> None:
        self._held: list[Speech] | None = []  # every session, while the recording is short
        self._scores_sessions = self.model.audio.session_seconds > _LONG_SESSION_SECONDS
        self._sessions: list[Segment] = []
        self._windows: list[Segment] = []
        self._last: list[_Scored] = []  # the latest scored window
        self._rest: list[Speech] = []  # the speech after it, which may run on in the next session
        self._origin: tuple[str, int] | None = None

    def add(self, sessions: Sequence[Speech]) -> None:
        """Take the next sessions. How they are grouped makes no difference."""
        if self._held is not None:
            before, self._held = self._held, [*self._held, *sessions]
            if is_clip(self._held):
                return
            sessions = self._held if is_clip(before) else sessions
        self._add_windows(self._cut(sessions))
        if self._held is not None and _seconds(self._held) > _SHORT_SECONDS:
            held, self._held, opening = self._held, None, self._windows[:_OPENING_WINDOWS]
            if not (self._scores_sessions or self._is_sure(opening) or self._is_mixed(opening)):
                self._scores_sessions, sessions = True, held
        if self._scores_sessions:
            self._sessions += self.score(sessions)

    def segments(self, last: Sequence[Speech] = ()) -> list[Segment]:
        """Those of a recording that ends with these sessions. More can still be added instead."""
        ended = copy.copy(self)
        ended._sessions, ended._windows = [*self._sessions], [*self._windows]
        ended.add(last)
        return ended._finish()

    def _finish(self) -> list[Segment]:
        if (held := self._held) and is_clip(held):
            self._sessions = self.score(held)
            if self._is_mixed(self._sessions) or has_change_of_voice(_join(held)):
                self._add_windows(self._cut(held))
        self._add_windows(self._rest)
        if self._is_mixed(self._windows):
            return self._windows
        if held and not self._sessions and not self._is_sure(self._windows):
            return self.score(held)
        return self._sessions or self._windows

    def _cut(self, sessions: Sequence[Speech]) -> list[Speech]:
        windows = []
        for session in sessions:
            *complete, rest = cut_windows(_join([*self._rest, session]))
            windows += complete
            self._rest, self._origin = [rest], session.origin
        return windows

    def _add_windows(self, windows: list[Speech]) -> None:
        segments = self.score([self._levelled(window) for window in windows])
        scored = [*self._last, *zip(windows, segments, strict=True)]
        first = len(self._windows) - len(self._last)
        self._windows += segments
        self._last = scored[-1:]
        for index, change in enumerate(self.map(self._locate, pairwise(scored)), first):
            if change is not None:
                pair = slice(index, index + 2)
                self._windows[pair] = _divided(self._windows[pair], change)

    def _locate(self, pair: tuple[_Scored, _Scored]) -> Array | None:
        """If they disagree, the times at which one's language ends and the other's begins."""
        windows = [window for window, _ in pair]
        fused = self._log_likelihoods([segment for _, segment in pair])
        before, after = fused.argmax(axis=1)
        leads = fused[:, before] - fused[:, after]
        if leads[0] - leads[1] < _LEAST_CONTRAST:
            return None

        def lead(probe: Speech) -> float:
            (own,) = self._log_likelihoods(self.score([self._levelled(probe)]))
            return own[before] - own[after]

        both, border = _join(windows), windows[0].seconds
        known = [(0, border, leads[0]), (border, both.seconds, leads[1])]
        return recording_times(both, np.array(locate_change(both, known, lead)))

    def _levelled(self, part: Speech) -> Speech:
        levelled = Speech.normalised(part.samples, part.sample_rate, part.spans)
        return replace(levelled, origin=self._origin)

    def _log_likelihoods(self, segments: Sequence[Segment]) -> Array:
        return self.model.calibration.log_likelihoods(*stack(segments))[:, self.candidates.compared]

    def _is_mixed(self, segments: list[Segment]) -> bool:
        return len(segments) > 1 and len(find_turns(self._log_likelihoods(segments), segments)) > 1

    def _is_sure(self, segments: list[Segment]) -> bool:
        return np.exp(log_softmax(self._log_likelihoods(segments))).mean(axis=0).max() >= _SURE


def is_clip(sessions: Sequence[Speech]) -> bool:
    """Whether a recording with these sessions is short enough to be scored as it is."""
    return len(sessions) < 2 or _seconds(sessions) <= _CLIP_SECONDS


def _seconds(sessions: Sequence[Speech]) -> float:
    return sum(each.seconds for each in sessions)


def _join(parts: Sequence[Speech]) -> Speech:
    samples, spans = zip(*((part.samples, part.spans) for part in parts), strict=True)
    return Speech(np.concatenate(samples), parts[0].sample_rate, np.concatenate(spans))


def _divided(pair: list[Segment], change: Array) -> list[Segment]:
    """Two neighbours, with the first ending and the second beginning at these two times."""
    before, after = pair
    spans = np.concatenate([before.spans, after.spans])
    sides = spans.clip(max=change[0]), spans.clip(min=change[1])
    first, second = (side[side[:, 1] - side[:, 0] > 1e-3] for side in sides)
    if not (len(first) and len(second)):
        return pair
    return [before._replace(spans=first), after._replace(spans=second)]
