"""Where in some speech the language may change, and where exactly it does.

Languages mostly change with the speaker, or in a pause, and finding those costs next to nothing.
Times are in seconds of the speech, without its removed pauses, and on a grid of 0.1 s.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.features.spectra import band_energies, dct_basis, mel_triangles

_STEP_SECONDS = 0.1
_FRAMES_PER_STEP = 10
_BANDS, _CEPSTRA = 32, 20

# The rest were chosen on programmes joined from Common Voice and FLEURS.
_SHORTEST_WINDOW, _LONGEST_WINDOW = 3.0, 9.0
_VOICE_SECONDS = 3.0  # compared on each side of a step
_VOICE_WEIGHT, _PAUSE_WEIGHT, _LONG_PAUSE_SECONDS = 2.5, 5.0, 4.0
_CLEAR_CHANGE_OF_VOICE = 7.5  # few clips of one speaker reach it, and few of two do not
_PROBE_SECONDS = 3.5
_MOST_PROBES = 2  # more overlap, and so repeat each other's mistakes
_SURE_NATS, _PROBE_NOISE = 8.0, 0.4
# Each language is cut back until the risk that it overruns by more than the tolerance is this low.
_DOUBT, _TOLERANCE_SECONDS, _MOST_LEFT_OUT_SECONDS = 0.05, 0.3, 3.0


def cut_windows(speech: Speech) -> list[Speech]:
    """Parts of 3 to 9 s, cut where the language is likeliest to change."""
    odds = _change_log_odds(speech)
    least, most = round(_SHORTEST_WINDOW / _STEP_SECONDS), round(_LONGEST_WINDOW / _STEP_SECONDS)

    def cuts(first: int, last: int) -> list[float]:
        if last - first <= most:
            return []
        best = first + least + int(odds[first + least : last - least].argmax())
        return [*cuts(first, best), _into_pause(speech, best * _STEP_SECONDS), *cuts(best, last)]

    return [speech.cut(*ends) for ends in pairwise([0, *cuts(0, len(odds)), speech.seconds])]


def has_change_of_voice(speech: Speech) -> bool:
    """Whether it clearly falls into two parts that sound unlike, each long enough to identify."""
    least = round(_SHORTEST_WINDOW / _STEP_SECONDS)
    if speech.seconds < _LONGEST_WINDOW:
        return False
    contrast = _voice_contrast(speech, speech.seconds)[least:-least].max()
    return bool(contrast * speech.seconds**0.5 > _CLEAR_CHANGE_OF_VOICE)


def locate_change(
    speech: Speech,
    known: list[tuple[float, float, float]],
    lead: Callable[[Speech], float],
) -> tuple[float, float]:
    """When the first of two languages ends and the second begins. Between those, it is unclear.

    ``lead`` scores a part: the first language's log-likelihood less the second's. ``known`` has the
    start, end and lead of the parts that are already scored. A few more are probed, each where it
    tells most, and a lead is taken as a noisy measure of how much of its part precedes the change.
    """
    log_odds = _change_log_odds(speech)
    times = np.arange(len(log_odds)) * _STEP_SECONDS
    log_odds[(times < 1) | (times > speech.seconds - 1)] = -np.inf

    def expected(start: Array | float, end: Array | float) -> Array:
        return 2 * ((times - start) / (end - start)).clip(0, 1) - 1

    def log_likelihood(start: float, end: float, nats: float) -> Array:
        error = (np.tanh(nats / _SURE_NATS) - expected(start, end)) / _PROBE_NOISE
        return -3 * np.log1p(error**2 / 5)  # Student's t, so that one mistake can be outweighed

    log_odds += sum(log_likelihood(*part) for part in known)
    starts = np.arange(0, speech.seconds - _PROBE_SECONDS, 0.5)
    for probes in range(_MOST_PROBES + 1):
        chances = np.exp(log_softmax(log_odds))
        early, middle, late = times[np.searchsorted(chances.cumsum(), [_DOUBT, 0.5, 1 - _DOUBT])]
        if probes == _MOST_PROBES or not len(starts) or late - early <= 2 * _TOLERANCE_SECONDS:
            break
        outcomes = expected(starts[:, None], starts[:, None] + _PROBE_SECONDS)
        start = starts[(outcomes**2 @ chances - (outcomes @ chances) ** 2).argmax()]
        starts, end = starts[starts != start], start + _PROBE_SECONDS
        log_odds += log_likelihood(start, end, lead(speech.cut(start, end)))
    reach = _MOST_LEFT_OUT_SECONDS / 2
    end = np.clip(early + _TOLERANCE_SECONDS, middle - reach, middle)
    start = np.clip(late - _TOLERANCE_SECONDS, middle, middle + reach)
    return _into_pause(speech, end), _into_pause(speech, start)


def _into_pause(speech: Speech, time: float) -> float:
    """The time of the longest pause that is within the tolerance, or else the time itself."""
    times, lengths = _pauses(speech)
    near = lengths * (np.abs(times - time) <= _TOLERANCE_SECONDS)
    return float(times[near.argmax()] if near.max(initial=0) > _STEP_SECONDS else time)


def _pauses(speech: Speech) -> tuple[Array, Array]:
    """The times and the lengths of those that were removed."""
    return np.diff(speech.spans).cumsum()[:-1], speech.spans[1:, 0] - speech.spans[:-1, 1]


def _change_log_odds(speech: Speech) -> Array:
    """(steps,) up to a constant."""
    odds = _VOICE_WEIGHT * _voice_contrast(speech, _VOICE_SECONDS)
    times, lengths = _pauses(speech)
    steps = np.rint(times / _STEP_SECONDS).astype(int).clip(max=len(odds) - 1)
    np.add.at(odds, steps, _PAUSE_WEIGHT * np.log1p(lengths.clip(0, _LONG_PAUSE_SECONDS)))
    return odds


def _voice_contrast(speech: Speech, seconds: float) -> Array:
    """(steps,) how much better two Gaussians fit the cepstra of ``seconds`` on each side than one.

    This is the generalised likelihood ratio of speaker diarization, for each frame and doubled.
    """
    rate, steps = speech.sample_rate, max(2, int(speech.seconds / _STEP_SECONDS))
    hop = round(rate * _STEP_SECONDS / _FRAMES_PER_STEP)
    samples = np.resize(speech.samples, (steps * _FRAMES_PER_STEP + 2) * hop)
    energies = band_energies(samples, window=np.hanning(3 * hop), hop=hop, bands=_mel_bands(rate))
    frames = np.log(energies + 1e-5) @ dct_basis(_BANDS, _CEPSTRA)
    frames[:, 0] = 1  # in place of the level; the moments' determinant is then the covariance's
    frames = frames.reshape(steps, _FRAMES_PER_STEP, _CEPSTRA)
    moments = np.insert((frames.mT @ frames).cumsum(axis=0), 0, 0, axis=0) / _FRAMES_PER_STEP
    floor = np.diag([0] + [0.1] * (_CEPSTRA - 1))

    def misfit(first: Array, last: Array) -> Array:
        mean = (moments[last] - moments[first]) / (last - first)[:, None, None]
        roots = np.linalg.cholesky(mean + floor).diagonal(axis1=1, axis2=2)
        return (last - first) * 2 * np.log(roots).sum(axis=1)

    middle, reach = np.arange(1, steps), round(seconds / _STEP_SECONDS)
    first, last = (middle - reach).clip(0), (middle + reach).clip(max=steps)
    gain = misfit(first, last) - misfit(first, middle) - misfit(middle, last)
    return np.append(0, gain / (last - first))


@cache
def _mel_bands(rate: int) -> Array:
    """The same at any rate, so that resampling does not move the windows."""
    hertz = np.fft.rfftfreq(round(0.032 * rate), 1 / rate)
    return mel_triangles(hertz, count=_BANDS, low_hz=60, high_hz=7600) * (16000 / rate) ** 2
