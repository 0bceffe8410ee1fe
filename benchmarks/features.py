"""MFCC with SDC, and GLDS, on clips and on one long recording."""

from collections.abc import Iterator

import kaldi_native_fbank
import librosa
import numpy as np
import python_speech_features
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.timing import Bench, timed
from spoken_lid.audio import read_samples
from spoken_lid.audio.speech import from_int16, to_int16
from spoken_lid.features.deltas import shifted_deltas
from spoken_lid.features.mfcc import mfcc
from spoken_lid.features.normalise import normalise
from spoken_lid.systems.sdc.glds import mean_monomials

RATE = 8000


def _ours(samples):
    return mfcc(samples, sample_rate=RATE)


def _python_speech_features(samples):
    return python_speech_features.mfcc(samples, RATE, nfilt=24, nfft=256, winfunc=np.hamming)


def _librosa(samples):
    frames = {"n_fft": 256, "win_length": 200, "hop_length": 80, "window": "hamming"}
    emphasised = librosa.effects.preemphasis(samples)
    return librosa.feature.mfcc(y=emphasised, sr=RATE, n_mfcc=13, n_mels=24, lifter=22, **frames).T


def _kaldi(samples):
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = RATE, 0
    options.frame_opts.window_type, options.mel_opts.num_bins = "hamming", 24
    extractor = kaldi_native_fbank.OnlineMfcc(options)
    extractor.accept_waveform(RATE, samples)
    extractor.input_finished()
    return np.array([extractor.get_frame(t) for t in range(extractor.num_frames_ready)])


def _with_sdc(cepstra, signals):
    """No peer has SDC, so all share ours."""
    return [shifted_deltas(cepstra(signal), n=7, d=1, p=3, k=7) for signal in signals]


def run(bench: Bench) -> Iterator[dict]:
    clips = [read_samples(path, sample_rate=RATE) for path in bench.test_clips(100)["path"]]
    clips = [from_int16(to_int16(clip)) for clip in clips]  # as sessions are
    peers = [
        ("python_speech_features", _python_speech_features, 4),
        ("librosa", _librosa, 3),
        ("kaldi-native-fbank", _kaldi, 3),
    ]
    for size, signals in {"100 clips": clips, "the same, joined": [np.concatenate(clips)]}.items():
        ours = timed(lambda signals=signals: _with_sdc(_ours, signals), 5, memory=True)
        for name, cepstra, target in peers:
            peer = timed(lambda c=cepstra, signals=signals: _with_sdc(c, signals))
            check = "its filters differ"
            if cepstra is _python_speech_features:
                check = (
                    f"within {np.abs(np.vstack(ours.result) - np.vstack(peer.result)).max():.0e}"
                )
            yield ours.row(
                f"MFCC and SDC, {size}",
                peer=name,
                peer_seconds=peer.seconds,
                target=target,
                check=check,
            )
    sessions = [normalise(each) for each in _with_sdc(_ours, clips)]
    for size, parts in {"20 clips": sessions[:20], "30 s": [np.vstack(sessions)[:3000]]}.items():
        ours = timed(lambda parts=parts: [mean_monomials(each) for each in parts], memory=True)
        peer = timed(
            lambda parts=parts: [PolynomialFeatures(3).fit_transform(x).mean(axis=0) for x in parts]
        )
        gap = np.abs(np.sort(ours.result) - np.sort(peer.result)).max()
        yield ours.row(
            f"GLDS, {size}",
            peer="PolynomialFeatures",
            peer_seconds=peer.seconds,
            target=20,
            check=f"within {gap:.0e}",
        )
