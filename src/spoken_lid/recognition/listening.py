"""Live audio: the answer so far, as samples arrive."""

from spoken_lid.audio import SessionCutter, Speech
from spoken_lid.core.arrays import Array
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.identification import Evidence, Identification, conclude
from spoken_lid.recognition.model import Model


class Listener:
    """Takes samples as they arrive, and gives the answer so far."""

    def __init__(self, model: Model, sample_rate: int, candidates: Candidates) -> None:
        self._model, self._candidates = model, candidates
        self._cutter = SessionCutter(model.audio, sample_rate)
        self._finished = Evidence()

    def push(self, samples: Array) -> None:
        """Add (samples,) or (samples, channels)."""
        self._finished += self._score(self._cutter.push(samples))

    def result(self) -> Identification:
        """What `Recognizer.identify` would say of everything pushed so far."""
        evidence = self._finished + self._score(self._cutter.pending())
        return conclude(self._model.calibration, evidence, self._candidates)

    def _score(self, sessions: list[Speech]) -> Evidence:
        evidence = Evidence()
        for speech in sessions:
            evidence.add(speech, self._model.score_sessions([speech], self._candidates.allowed)[0])
        return evidence
