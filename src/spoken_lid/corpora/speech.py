"""How much speech a corpus's recordings hold."""

from collections.abc import Hashable
from functools import partial

import pandas as pd

from spoken_lid.audio.recording import Recording
from spoken_lid.core.parallel import map_jobs
from spoken_lid.errors import AudioError, without_path
from spoken_lid.parameters.audio import AudioSettings


def measure_speech(
    manifest: pd.DataFrame, settings: AudioSettings
) -> tuple[pd.Series, dict[Hashable, str]]:
    """Each readable row's seconds of speech, and why the others cannot be read."""
    recordings = Recording.from_manifest(manifest)
    outcomes = map_jobs(partial(_measure, settings), recordings, "Finding speech")
    by_row = dict(zip(manifest.index, outcomes, strict=True))
    unreadable = {row: outcome for row, outcome in by_row.items() if isinstance(outcome, str)}
    return pd.Series(by_row).drop(list(unreadable)).astype(float), unreadable


def _measure(settings: AudioSettings, recording: Recording) -> float | str:
    try:
        return sum(speech.seconds for speech in recording.sessions(settings))
    except AudioError as error:
        return without_path(error, recording.source)
