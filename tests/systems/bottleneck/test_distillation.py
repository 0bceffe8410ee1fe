"""The tool that trains the network."""

import numpy as np
import pytest
from support import read_manifest

from spoken_lid.audio import read_samples
from spoken_lid.systems.bottleneck.network import features

torch = pytest.importorskip("torch", minversion="2.9")

from tools.bottleneck_network import examples, fitting, teacher  # noqa: E402


def test_targets_stay_in_time_with_the_speech_at_any_pace():
    rng, samples, targets = np.random.default_rng(0), np.zeros(64_000), np.zeros((100, 1))
    samples[80 * 640 : 85 * 640], targets[80:85] = rng.normal(size=5 * 640), 1
    lengths = set()
    for _ in range(10):
        inputs, moved = examples.altered(examples.Clip(samples.astype(np.float32), targets), rng)
        loudness = inputs.mean(axis=(1, 2, 3))
        assert np.diff(loudness).argmax() == pytest.approx(np.diff(moved[:, 0]).argmax(), abs=1)
        lengths.add(len(inputs))
    assert len(lengths) > 5


def test_a_little_training_follows_whisper_and_orders_the_outputs(corpus, monkeypatch, capsys):
    monkeypatch.setattr(teacher, "TEACHER", "openai/whisper-tiny")
    monkeypatch.setattr(teacher, "LAYERS", (1, 2))
    monkeypatch.setattr(fitting, "_BLOCKS", 1)
    paths = read_manifest(corpus).query("split == 'train'")["path"][::5]
    waves = [read_samples(path, sample_rate=16000) for path in paths]
    clips = list(map(examples.Clip, waves, teacher.targets(waves, torch.float32)))
    assert {clip.targets.shape for clip in clips} == {(250, 512)}
    weights = fitting.fit(clips, 30, torch.float32, np.random.default_rng(0))
    errors = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert errors[-1] < 0.92 * errors[0]
    spreads = np.concatenate([features(wave, weights) for wave in waves]).std(axis=0)
    assert (np.diff(spreads[:50]) < 0).all()
