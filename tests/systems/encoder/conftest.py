import numpy as np
import pytest

from spoken_lid.audio import Speech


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


@pytest.fixture(scope="session")
def save_w2v_bert():
    def save(folder, shard="1GB", **changes):
        """Likewise. Every weight is random, so that none can be left out unnoticed."""
        torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
        sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
        config = transformers.Wav2Vec2BertConfig(num_hidden_layers=4, **sizes, **changes)
        torch.manual_seed(0)
        model = transformers.Wav2Vec2BertModel(config).eval().requires_grad_(False)
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
        model.save_pretrained(folder, max_shard_size=shard)
        return model

    return save
