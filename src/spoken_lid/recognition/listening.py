"""Live audio: the answer so far, as samples arrive."""

from spoken_lid.audio import SessionCutter
from spoken_lid.core.arrays import Array
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.identification import Identification, conclude
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.segmenter import Segmenter
from spoken_lid.recognition.segments import score_speech


class Listener:
    """Takes samples as they arrive, and gives the answer so far."""

    def __init__(self, model: Model, sample_rate: int, candidates: Candidates) -> None:
        self._calibration, self._candidates = model.calibration, candidates
        self._cutter = SessionCutter(model.audio, sample_rate)
        self._segmenter = Segmenter(
            model,
            candidates,
            lambda batch: [score_speech(model, candidates, [s])[0] for s in batch],
        )

    def push(self, samples: Array) -> None:
        """Add (samples,) or (samples, channels)."""
        self._segmenter.add(self._cutter.push(samples))

    def result(self) -> Identification:
        """What `Recognizer.identify` would say of everything pushed so far."""
        segments = self._segmenter.segments(self._cutter.pending())
        return conclude(self._calibration, segments, self._candidates)
