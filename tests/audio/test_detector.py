"""The trained speech detector, on real sounds and speech, and the tool that trains it."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest
from audio.sounds import voice

from spoken_lid.audio import read_samples, read_sessions, resample, telephone
from spoken_lid.audio.augmentation import reverberate
from spoken_lid.audio.detection import CONTEXT_SECONDS, CUES, choose_speech, measure
from spoken_lid.audio.frames import FRAME_RATE, power_spectra
from spoken_lid.audio.network import OVERLAP_PATH, forward, log_odds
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


# The goal for human sounds is 3%, which is not yet met.
@pytest.mark.parametrize(("name", "most"), [("sounds", 0.05), ("human", 0.08)])
def test_sounds_that_it_never_heard_are_not_speech(shared, name, most):
    sounds = clips(shared / "sounds" / f"{name}.csv", split="test")
    assert np.mean([kept(sound) > 0 for sound in sounds]) <= most


def test_children_and_accents_are_speech_also_by_telephone(shared):
    for clip in clips(shared / "speech" / "accents.csv", every=5, split="test"):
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


def test_cues_need_no_more_than_their_context():
    rng = np.random.default_rng(0)
    parts = [part for n in range(8) for part in (voice(2, 8000, n), np.zeros(2000 * n))]
    talk = np.concatenate(parts).astype(np.float32)
    talk += 1e-3 * rng.standard_normal(len(talk), np.float32)
    whole = measure(talk, 8000)[3 * FRAME_RATE : 20 * FRAME_RATE]
    window = measure(talk[3 * 8000 : 20 * 8000], 8000)
    inner = slice(CONTEXT_SECONDS * FRAME_RATE, -CONTEXT_SECONDS * FRAME_RATE)
    assert 0.5 < np.mean(whole["speech"][inner] > 0) < 1
    for name in CUES.names:
        np.testing.assert_allclose(window[name][inner], whole[name][inner], atol=1e-4)


@pytest.mark.parametrize("name", ["no_dialogue_a", "no_dialogue_b"])
def test_a_film_without_dialogue_has_no_speech(shared, name):
    assert not kept(shared / "inputs" / "hard" / f"{name}.opus")


@pytest.mark.parametrize("kind", ["far_microphone", "high_voice", "clipped", "rumble"])
def test_speech_is_found_in_hard_conditions(shared, kind):
    first, second = (shared / "inputs" / "hard").glob(f"{kind}_*")
    assert min(kept(first), kept(second)) > 2


@pytest.mark.parametrize("name", ["television_et10", "television_fi3"])
def test_a_television_is_left_out(shared, name):
    found = spans(shared / "inputs" / "hard" / f"{name}.opus")
    assert 2.5 < found.min() < found.max() - 2 < 6.5


@pytest.mark.parametrize("before", [3, 29, 45])
def test_a_voice_in_the_background_is_left_out_across_the_cutters_steps(before):
    room = reverberate(voice(before + 15, 8000), 8000, decay_seconds=0.4, tail_db=6, seed=0)
    speaker = np.pad(voice(5, 8000, 1), (before * 8000, 10 * 8000))
    np.testing.assert_allclose(spans(speaker + room / 15, 8000), [[before, before + 5]], atol=0.6)
    assert kept(room / 15, 8000) > before + 13  # on its own, it is the speaker


def test_a_quiet_second_party_counts():
    call = np.concatenate([voice(4, 8000) / 15, voice(5, 8000, 1), voice(4, 8000, 2) / 15])
    assert kept(call, 8000) > 12.5


def test_a_voice_across_the_room_counts_unless_it_talks_on_under_the_speaker(shared):
    # Without the readers' long silences, in which a television would not be talking on.
    speech = [
        session.samples
        for clip in clips(shared / "speech" / "rare8.csv", every=5)
        for session in read_sessions(clip, AudioSettings(), sample_rate=RATE)
        if session.seconds > 5
    ]
    party, television = [], []
    for seed, (near, far) in enumerate(zip(speech[:20], speech[::-1], strict=False)):
        far = reverberate(np.resize(far, 6 * RATE), RATE, decay_seconds=0.4, tail_db=3, seed=seed)
        near = near[: 5 * RATE]
        far *= rms(near) / rms(far) * 10 ** (-15 / 20)
        for heard, scene in (
            (party, np.insert(far, 3 * RATE, near)),
            (television, np.resize(far, 11 * RATE) + np.pad(near, 3 * RATE)),
        ):
            found = spans(scene)
            heard.append(np.diff(found).sum() - np.diff(found.clip(3, 8)).sum() > 2)
    assert len(party) == 20
    assert sum(party) >= 16
    assert sum(television) <= 4


def cues(seconds, speech, singing=-9, distant=-6, decibels=0):
    """Cues that hold still."""
    frame = (speech, singing, distant, 10 ** (decibels / 10), True, 0)
    return np.array([frame] * round(seconds * FRAME_RATE), CUES)


SILENCE, MUSIC, SONG = cues(10, -9, decibels=-70), cues(10, -7), cues(10, 2, singing=0)
WORD, FAR_VOICE = cues(0.5, 3), cues(4, 6, distant=4, decibels=-15)


@pytest.mark.parametrize(
    ("parts", "seconds"),
    [
        pytest.param([SILENCE, WORD, SILENCE], 0.5, id="a word alone"),
        pytest.param([MUSIC, WORD, MUSIC], 0, id="a false alarm in music"),
        pytest.param([MUSIC, cues(30, -1), MUSIC], 0, id="long doubt in music"),
        pytest.param([cues(3, -1)], 3, id="doubt and nothing else"),
        pytest.param([MUSIC, cues(3, 7), MUSIC, WORD, MUSIC], 3.5, id="a reply in a film"),
        pytest.param([SONG], 10, id="a song alone"),
        pytest.param([cues(8, -6, singing=4)], 8, id="a short chant"),
        pytest.param([cues(40, -6, singing=4)], 0, id="a long song"),
        pytest.param([MUSIC[:200], cues(1, 6)], 1, id="a short line after a jingle"),
        pytest.param([SONG, cues(5, 7)], 5, id="speech wins over a song"),
        pytest.param([cues(2, -7, decibels=-5), WORD], 0.5, id="a word over its backing"),
        pytest.param([cues(2, -7, decibels=-5), WORD, SILENCE[:100]], 0, id="part of a laugh"),
    ],
)
def test_whose_speech_counts(parts, seconds):
    mask = choose_speech(np.concatenate(parts), margin_seconds=0, pause_seconds=0.5)
    assert mask.sum() / FRAME_RATE == pytest.approx(seconds, rel=0.1, abs=1.1 * bool(seconds))
    assert mask.any() == bool(seconds)


@pytest.mark.parametrize(
    ("parts", "talks_on", "counts"),
    [
        pytest.param([FAR_VOICE, cues(5, 7)], 0, False, id="a television talks on"),
        pytest.param([FAR_VOICE, cues(5, 7)], -2, True, id="an interviewer waits"),
        pytest.param([FAR_VOICE, cues(20, 7)], 0, True, id="in doubt, but cannot outvote"),
        pytest.param([FAR_VOICE, cues(20, 7)], 3, False, id="no doubt"),
        pytest.param([FAR_VOICE, SILENCE, cues(5, 7)], 3, True, id="it had stopped long before"),
        pytest.param([FAR_VOICE, cues(5, 7, distant=5)], 3, True, id="the speaker is further off"),
        pytest.param([cues(4, 6, decibels=-15), cues(5, 7)], 3, True, id="a party on a line"),
    ],
)
def test_when_a_faint_voice_counts(monkeypatch, parts, talks_on, counts):
    monkeypatch.setattr("spoken_lid.audio.detection.overlap_log_odds", lambda *_: talks_on)
    mask = choose_speech(np.concatenate(parts), margin_seconds=0, pause_seconds=0.5)
    assert mask[: 3 * FRAME_RATE].mean() == counts
    assert mask[-5 * FRAME_RATE :].all()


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


def test_synthetic_singing_before_speech_is_left_out(shared, tools):
    from tools.speech_detector.singing import sung

    rng = np.random.default_rng(0)
    for clip in clips(shared / "speech" / "main15.csv", every=200, split="test"):
        speech = resample(clip, from_rate=RATE, to_rate=8000)
        song = sung(rng, speech)
        found = spans(np.append(song * rms(speech) / rms(song), speech), 8000) - len(song) / 8000
        assert np.diff(found.clip(max=0)).sum() < 0.25 * np.diff(found.clip(min=0)).sum()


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
    assert log_odds(speech[1], weights).speech.mean() > log_odds(hiss, weights).speech.mean() + 1


def test_the_shipped_weights_hear_the_overlap_in_the_tools_scenes(shared, tools):
    pytest.importorskip("torch")
    import safetensors.numpy

    from tools.speech_detector.overlap import Overlaps

    speech = clips(shared / "speech" / "main15.csv", every=40, split="test")
    speech = [resample(clip, from_rate=RATE, to_rate=8000) for clip in speech]
    rng = np.random.default_rng(0)
    scenes = Overlaps(speech, [rng.standard_normal(8000, np.float32)], rng)
    inputs, labels = map(np.stack, zip(*(scenes.draw(200) for _ in range(60)), strict=True))
    heard = forward(inputs, safetensors.numpy.load_file(OVERLAP_PATH), np).mean(axis=1) > 0
    assert np.mean(heard == labels[:, 0]) > 0.75
