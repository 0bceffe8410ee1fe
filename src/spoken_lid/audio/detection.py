"""Which frames of a recording are speech that counts.

`measure` turns samples into cues, which depend on a few seconds of audio. `choose_speech` then
compares the cues of a minute or more. Every comparison of levels is a ratio, so the gain does not
matter. The limits were chosen on speakers and sounds that were held out of the network's training.
"""

import numpy as np

from spoken_lid.audio.frames import (
    FRAME_RATE,
    HERTZ,
    bridge,
    grow,
    power_spectra,
    runs,
    slide,
    without_short_runs,
)
from spoken_lid.audio.network import LogOdds, Weights, log_odds, overlap_log_odds
from spoken_lid.core.arrays import Array

CONTEXT_SECONDS = 5
"""A frame's cues depend on the audio no further away than this."""

CUES = np.dtype(
    [
        *((name, "f4") for name in LogOdds._fields),
        ("power", "f4"),
        ("rises", "?"),
        ("spectrum", "f4", HERTZ.shape),
    ],
    align=True,
)
"""A frame's `LogOdds`, its power, whether that rises above the steady background, and its bins."""

_LOWEST_HERTZ = 200  # for the power, which rumble would upset
_BAND_BINS = 16
_RISE_DB = 6.0  # in one band; steady noise stays under it
_MEAN_RISE_DB = 3.0
_RANGE_DB = 35.0

# Reaches are in frames to either side.
_EDGE_REACH = 12
_SYLLABLE_REACH = 30
_FLOOR_REACH = 37
_PHRASE_REACH = 75
_TURN_REACH = 5 * FRAME_RATE
_SCENE_REACH = 15 * FRAME_RATE

# Log odds of speech.
_POSSIBLE = -3.0
_RULED_OUT = -4.5

# Evidence is log odds times seconds: a second of clear speech has about 7. These give what is
# needed beside so many seconds of other sound.
_OWN_NEED = ([0, 30], [0.15, 180])
_SURE_NEED = ([0, 5, 10], [1.5, 2.5, 12])
_LEAST_SHARED = 1.0  # of a bout that rests on its neighbours' sure evidence
_OTHER_SOUND_DB = 20.0  # what is fainter than the speech by more than this is ignored

_CLIP_FRAMES = 12 * FRAME_RATE  # less than a stretch that is sampled from a long recording
_BACKING_DB = 20.0  # a clip whose level varies less than this has music or noise all through
_SINGING_DOUBT = 2.0  # log odds; instruments often sound a little like singing
_SUNG = -2.0  # log odds of singing
_LEAST_SPEAKER_FRAMES = 2 * FRAME_RATE  # that outrank singing or a voice in the background
_FAINT_DB = 6.0  # under the speaker
_DISTANT = -1.0  # log odds
_TALKS_ON = -0.5  # log odds; under even, as a programme has pauses of its own
_SURELY_TALKS_ON = 1.0


def detect_speech(
    samples: Array, *, sample_rate: int, margin_seconds: float, pause_seconds: float
) -> Array:
    """(frames,) mask of the speech in (samples,) at 8 or 16 kHz, `FRAME_RATE` frames a second."""
    cues = measure(samples, sample_rate)
    return choose_speech(cues, margin_seconds=margin_seconds, pause_seconds=pause_seconds)


def measure(samples: Array, sample_rate: int) -> Array:
    """(frames,) `CUES` of (samples,) at 8 or 16 kHz."""
    return cues_of(power_spectra(samples, sample_rate))


def cues_of(spectra: Array, weights: Weights | None = None) -> Array:
    """(frames,) `CUES` of (frames, bins) power spectra."""
    bands = spectra[:, HERTZ >= _LOWEST_HERTZ].reshape(len(spectra), -1, _BAND_BINS)
    bands = np.einsum("fbk->fb", bands)
    columns = [*log_odds(spectra, weights), bands.sum(axis=1), _above_floor(bands), spectra]
    return np.asarray(np.rec.fromarrays(columns, CUES))


def choose_speech(cues: Array, *, margin_seconds: float, pause_seconds: float) -> Array:
    """(frames,) mask of the speech that counts, among (frames,) `CUES`."""
    likely = _convincing(cues, cues["speech"], _OTHER_SOUND_DB)
    if not likely.any() and len(cues) < _CLIP_FRAMES:
        likely = _second_hearing(cues)
    if not likely.any():
        return likely
    likely &= ~_sung(cues, likely)
    likely &= ~_in_the_background(cues, likely)
    # The network is only right to within a syllable or so. The exact edges come from the level.
    power = cues["power"]
    audible = power > slide(np.maximum, power * likely, _PHRASE_REACH) * _down(_RANGE_DB)
    speech = cues["rises"] & audible & grow(likely, _EDGE_REACH)
    bridged = bridge(without_short_runs(speech, 1), round(pause_seconds * FRAME_RATE))
    return grow(bridged, round(margin_seconds * FRAME_RATE))


def _convincing(cues: Array, odds: Array, other_sound_db: float) -> Array:
    """The frames of those bouts of possible speech that have enough evidence.

    Every second of other sound is a chance of a false alarm. So a word on its own needs little,
    and the same word amid music or laughter needs more, unless somebody is surely speaking there.
    """
    odds, power = slide(np.add, odds, 2) / 5, cues["power"]
    possible, other_sound = odds > _POSSIBLE, cues["rises"] & (odds < _RULED_OUT)
    # Sure evidence leaves out what the network doubts, however long that lasts.
    evidence, sure = np.logaddexp(0, odds) * possible / FRAME_RATE, odds.clip(0) / FRAME_RATE
    likely = np.zeros(len(cues), bool)
    for start, end in runs(bridge(possible, _PHRASE_REACH)):
        bout, around = slice(start, end), slice(max(start - _SCENE_REACH, 0), end + _SCENE_REACH)
        level = np.average(power[bout], weights=evidence[bout])
        others = other_sound[around] & (power[around] > level * _down(other_sound_db))
        seconds = others.sum() / FRAME_RATE
        stands_alone = evidence[bout].sum() > np.interp(seconds, *_OWN_NEED)
        has_speaker = sure[around].sum() > np.interp(seconds, *_SURE_NEED)
        if stands_alone or (has_speaker and sure[bout].sum() > _LEAST_SHARED):
            # Even odds are asked of a frame, or less where the whole bout is doubtful.
            likely[bout] = odds[bout] > np.clip(odds[bout].max() + _POSSIBLE, _POSSIBLE, 0)
    return likely


def _second_hearing(cues: Array) -> Array:
    """The likely frames of a clip that seemed to have none: it may be chanted, or said over music.

    A voice adds to the level of its backing, so there only louder sound counts against it. A laugh
    or a cough stands amid silence, and its fainter parts are what gives it away.
    """
    quiet, loud = np.percentile(cues["power"], [10, 90])
    has_backing = quiet > loud * _down(_BACKING_DB)
    odds = np.logaddexp(cues["speech"], cues["singing"] - _SINGING_DOUBT)
    return _convincing(cues, odds, 0 if has_backing else _OTHER_SOUND_DB)


def _sung(cues: Array, likely: Array) -> Array:
    """The frames that may be singing, if there is plain speech too."""
    sung = slide(np.add, cues["singing"], _SYLLABLE_REACH) > _SUNG * (2 * _SYLLABLE_REACH + 1)
    return sung & ((likely & ~sung).sum() >= _LEAST_SPEAKER_FRAMES)


def _in_the_background(cues: Array, likely: Array) -> Array:
    """The frames of a voice that is fainter and further off than the speaker's, and talks on.

    A second party is often as faint. But on a line they are no further off, and in a room they
    keep quiet while the speaker has the turn. In doubt, a voice is kept if it says too little to
    outvote the speaker.
    """
    background, power = np.zeros(len(cues), bool), cues["power"]
    if likely.sum() <= _LEAST_SPEAKER_FRAMES:
        return background
    # A morphological closing: the level of the syllables' peaks, with sharp steps between voices.
    peaks = slide(np.minimum, slide(np.maximum, power * likely, _SYLLABLE_REACH), _SYLLABLE_REACH)
    loud = peaks >= np.sort(peaks[likely])[-_LEAST_SPEAKER_FRAMES] * _down(_FAINT_DB)
    too_distant = max(cues["distant"][loud & likely].mean(), _DISTANT)
    for start, end in runs(~loud):
        if len(distant := cues["distant"][start:end][likely[start:end]]):
            background[start:end] = distant.mean() > too_distant
    voice = background & likely
    speaker = loud & grow(voice, _TURN_REACH)
    if speaker.sum() < FRAME_RATE:  # it fell silent long before the speaker's turn
        return np.zeros_like(background)
    needed = _TALKS_ON if 2 * voice.sum() > (loud & likely).sum() else _SURELY_TALKS_ON
    spectra = cues["spectrum"]
    return background & (overlap_log_odds(spectra[speaker], spectra[voice]) > needed)


def _above_floor(bands: Array) -> Array:
    """Which frames of (frames, bands) power rise above the level that each band holds."""
    # What lies 40 dB under the rest of its frame may be leakage, which flickers.
    bands = bands + 1e-4 * bands.sum(axis=1, keepdims=True) + 1e-14
    levels = 10 * np.log10(slide(np.add, bands, 2) / 5)
    # A morphological opening: the floor follows anything that lasts 1.5 s, steps included.
    rise = levels - slide(np.maximum, slide(np.minimum, levels, _FLOOR_REACH), _FLOOR_REACH)
    return (rise.max(axis=1) > _RISE_DB) | (rise.mean(axis=1) > _MEAN_RISE_DB)


def _down(decibels: float) -> float:
    """The factor that lowers a power by this much."""
    return float(10 ** (-decibels / 10))
