import numpy as np
import pytest

from spoken_lid.audio import Speech
from spoken_lid.stages.session_table import SessionTable


@pytest.fixture(scope="session")
def make_speech():
    def make(seconds, seed=0, rate=16000):
        """A gliding buzz with some noise, different for each seed."""
        random = np.random.default_rng(seed)
        time = np.arange(round(seconds * rate)) / rate
        phase = random.uniform(90, 250) * time + 8 * np.sin(random.uniform(2, 6) * time)
        samples = (phase % 1 - 0.5) * np.sin(9 * time) ** 2 + 0.02 * random.normal(size=len(time))
        return Speech.normalised(samples, rate, np.array([[0.0, seconds]]))

    return make


@pytest.fixture(scope="session")
def make_sessions():
    def make(classes, each, targets=None):
        count = len(classes) * each
        labels, blank = np.repeat(np.arange(len(classes)), each), np.full(count, "")
        targets = targets or classes
        return SessionTable(
            classes=classes,
            class_targets=targets,
            keys=np.arange(count).astype(str),
            files=blank,
            recordings=np.arange(count),
            paths=blank,
            channels=np.full(count, -1),
            copies=blank,
            labels=labels,
            targets=np.unique(targets, return_inverse=True)[1][labels],
            speakers=np.arange(count).astype(str),
            genders=blank,
            splits=np.full(count, "train"),
            folds=np.arange(count) % 5,
            seconds=np.full(count, 4.0),
        )

    return make


@pytest.fixture(scope="session")
def save_wav2vec2():
    def save(folder, family="wav2vec2", seed=0, shard="1GB", **changes):
        """Save a very small encoder with random weights, and return it."""
        torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
        config = transformers.AutoConfig.for_model(
            family,
            hidden_size=32,
            num_hidden_layers=3,
            num_attention_heads=2,
            intermediate_size=48,
            conv_dim=[16] * 7,
            num_conv_pos_embeddings=16,
            num_conv_pos_embedding_groups=2,
            **changes,
        )
        torch.manual_seed(seed)
        model = transformers.AutoModel.from_config(config).eval()
        model.save_pretrained(folder, max_shard_size=shard)
        return model

    return save
