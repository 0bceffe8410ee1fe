"""Phone strings of whole recordings, timed in seconds of the recording."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import ModelError
from spoken_lid.features.spectra import FRAME_SECONDS
from spoken_lid.formats.labels import PhoneString
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.phones import BrnoSettings
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.systems.phones.brno import BrnoPhoneRecognizers
from spoken_lid.systems.phones.front_end import PhoneFrontEnd
from spoken_lid.systems.phones.imported import ImportedStrings
from spoken_lid.systems.phones.recognizers import PhoneRecognizers


@dataclass
class Transcriber:
    sets: list[PhoneRecognizers]
    audio: AudioSettings | None
    """How a model finds the speech; None decodes every sample, as Brno's own program does."""

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """From a model file, or a folder of Brno's models."""
        if Path(path).is_dir():
            return cls([BrnoPhoneRecognizers(BrnoSettings(models=str(path), penalty=None))], None)
        model = Recognizer.load(path, prepare=False).model
        front_ends = [each for each in model.front_ends.values() if isinstance(each, PhoneFrontEnd)]
        sets = {type(each): each for front_end in front_ends for each in front_end.sets}
        sets.pop(ImportedStrings, None)
        if not sets:
            raise ModelError(f"{path} has no phone recognizers; train ppr_vsm or brno_vsm")
        return cls(list(sets.values()), model.audio)

    @property
    def inventories(self) -> dict[str, list[str]]:
        """Each recognizer's name and phones."""
        return {name: phones for each in self.sets for name, phones in each.inventories.items()}

    def transcribe(self, recording: Recording) -> dict[str, PhoneString]:
        """Each recognizer's phone string."""
        labels: dict[str, list[str]] = {name: [] for name in self.inventories}
        times: dict[str, list[Array]] = {name: [np.empty((0, 2))] for name in self.inventories}
        for speech in recording.sessions(self.audio) if self.audio else [self._whole(recording)]:
            for each in self.sets:
                decodings = each.decode(speech, soft=False)
                for (name, phones), best in zip(each.inventories.items(), decodings, strict=True):
                    labels[name] += [phones[phone] for phone in best.phones]
                    times[name].append(_in_recording(best.boundaries * FRAME_SECONDS, speech.spans))
        return {name: PhoneString(labels[name], np.concatenate(times[name])) for name in labels}

    def _whole(self, recording: Recording) -> Speech:
        (brno,) = self.sets
        assert isinstance(brno, BrnoPhoneRecognizers)
        rate = max(each.sample_rate for each in brno.recognizers.values())
        samples = recording.samples(rate)
        return Speech(samples, rate, np.array([[0, len(samples) / rate]]))


def _in_recording(boundaries: Array, spans: Array) -> Array:
    """(segments, 2) times. A segment that crosses a removed pause keeps the side of its middle."""
    ends = np.cumsum(spans[:, 1] - spans[:, 0])
    segments = np.column_stack([boundaries[:-1], boundaries[1:]])
    owners = np.searchsorted(ends, segments.mean(axis=1)).clip(max=len(spans) - 1)
    own = spans[owners]
    return (segments + (own[:, 1] - ends[owners])[:, None]).clip(own[:, :1], own[:, 1:])
