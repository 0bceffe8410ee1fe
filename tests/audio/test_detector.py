"""The trained speech detector, on real sounds and speech, and the tool that trains it."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest
from audio.sounds import voice

from spoken_lid.audio import read_samples, read_sessions, resample, telephone
from spoken_lid.audio.detection import CONTEXT_SECONDS, detect_speech
from spoken_lid.audio.frames import FRAME_RATE, power_spectra
from spoken_lid.audio.network import speech_log_odds
from spoken_lid.audio.speech import rms
from spoken_lid.parameters.audio import AudioSettings

RATE = 16000


def spans(source, rate=RATE):
    sessions = read_sessions(source, AudioSettings(), sample_rate=rate)
    return np.concatenate([np.empty((0, 2)), *(speech.spans for speech in sessions)])


def kept(source, rate=RATE):
    return np.diff(spans(source, rate)).sum()


def clips(manifest, every=1, **wanted):
    rows = csv.DictReader(manifest.read_text(encoding="utf-8").splitlines())
    rows = [row for row in rows if wanted.items() <= row.items()][::every]
    return [read_samples(manifest.parent / row["path"], sample_rate=RATE) for row in rows]


def test_sounds_that_it_never_heard_are_not_speech(shared):
    sounds = clips(shared / "sounds" / "sounds.csv", split="test")
    assert np.mean([kept(sound) > 0 for sound in sounds]) <= 0.05


def test_children_and_accents_are_speech_also_by_telephone(shared):
    for clip in clips(shared / "speech" / "accents.csv", every=10):
        assert kept(clip) > 1
        assert kept(telephone(clip, RATE), 8000) > 1


def test_speech_five_decibels_above_music_is_kept(shared):
    speech = clips(shared / "speech" / "main15.csv", every=40, split="test")
    music = clips(shared / "sounds" / "sounds.csv", every=3, split="test", kind="music")
    mixed = []
    for clip, tune in zip(speech, music, strict=False):
        tune = np.resize(tune, len(clip))
        mixed.append(kept(clip + tune * rms(clip) / rms(tune) * 10 ** (-5 / 20)))
    assert min(mixed) > 0
    assert sum(mixed) > 0.9 * sum(map(kept, speech))


def test_music_before_speech_is_left_out(shared):
    found = spans(shared / "inputs" / "audio" / "music_intro.opus")
    assert found[0, 0] > 44.5
    assert np.diff(found).sum() > 17


def test_a_decision_needs_no_more_than_its_context():
    rng = np.random.default_rng(0)
    parts = [part for n in range(8) for part in (voice(2, 8000, n), np.zeros(2000 * n))]
    talk = np.concatenate(parts).astype(np.float32)
    talk += 1e-3 * rng.standard_normal(len(talk), np.float32)
    settings = {"sample_rate": 8000, "margin_seconds": 0.12, "pause_seconds": 0.5}
    whole = detect_speech(talk, **settings)[3 * FRAME_RATE : 20 * FRAME_RATE]
    window = detect_speech(talk[3 * 8000 : 20 * 8000], **settings)
    inner = slice(CONTEXT_SECONDS * FRAME_RATE, -CONTEXT_SECONDS * FRAME_RATE)
    assert 0.5 < whole[inner].mean() < 1
    np.testing.assert_array_equal(window[inner], whole[inner])


@pytest.fixture
def tools(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    yield
    for name in [name for name in sys.modules if name.split(".")[0] == "tools"]:
        del sys.modules[name]


def test_synthetic_sounds_are_not_speech(tools):
    from tools.speech_detector.clips import SYNTHETIC

    rng, passed = np.random.default_rng(1234), []
    for kind, makers in SYNTHETIC.items():
        for make in makers if kind != "synthetic speech" else []:
            for _ in range(4):
                passed.append(kept(resample(make(rng, 4), from_rate=8000, to_rate=RATE)) > 0)
    assert np.mean(passed) <= 0.05


def test_training_learns_weights_that_numpy_can_run(tools):
    pytest.importorskip("torch")
    from tools.speech_detector import clips, fitting, scenes

    rng, sounds = np.random.default_rng(0), []
    speech = [power_spectra(voice(6, 8000, n).astype(np.float32), 8000) for n in range(2)]
    hiss = power_spectra(rng.standard_normal(48_000, np.float32), 8000)
    for kind in scenes.SPEECH:
        sounds.append(clips.Clip.of(kind, "", speech[0], np.ones(len(speech[0]), np.int8)))
    sounds += [clips.Clip.of(kind, "", hiss) for kind in scenes.SOUNDS]
    weights = fitting.fit(sounds, 25, rng)
    assert speech_log_odds(speech[1], weights).mean() > speech_log_odds(hiss, weights).mean() + 1
