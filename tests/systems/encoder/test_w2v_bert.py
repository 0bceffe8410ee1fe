"""Our w2v-BERT against transformers', layer by layer."""

import numpy as np
import pytest

from spoken_lid.core.arrays import use_device
from spoken_lid.errors import ModelError, ParameterError
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.families.w2v_bert.family import W2vBert
from spoken_lid.systems.encoder.families.w2v_bert.features import filter_banks
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SPOKEN_LID_CACHE", str(tmp_path / "cache"))


def their_features(speech):
    extract = transformers.SeamlessM4TFeatureExtractor()
    batch = extract(speech.samples, sampling_rate=16000, return_tensors="pt")
    return batch.input_features[:, : int(batch.attention_mask.sum())]


def their_record(model, speech):
    record, hooks = {}, []

    def watch(module, layer, pick, **statistics):
        def keep(_, inputs, output):
            values = pick(inputs, output)[0]
            record.update({f"{name}_{layer}": how(values) for name, how in statistics.items()})

        hooks.append(module.register_forward_hook(keep))

    mean, deviation = (lambda x: x.mean(0)), (lambda x: x.std(0, correction=0))
    for number, layer in enumerate(model.encoder.layers, 1):
        watch(layer, number, lambda _, out: out, mean=mean, deviation=deviation)
        units = layer.ffn2.intermediate_dense
        watch(units, number, lambda _, out: out, peaks=lambda x: x.amax(0), spread=deviation)
        watch(layer.self_attn.linear_out, number, lambda inputs, _: inputs[0], attention=mean)
    with torch.no_grad():
        model(their_features(speech))
    for hook in hooks:
        hook.remove()
    return record


def test_the_filter_banks_of_a_batch_are_those_of_each_clip(make_speech):
    batch = [make_speech(seconds, 1) for seconds in (1.0, 0.1, 2.013)]
    for speech, ours in zip(batch, filter_banks([each.samples for each in batch]), strict=True):
        (theirs,) = their_features(speech)
        np.testing.assert_allclose(ours[: len(theirs)], theirs, atol=2e-3)


@pytest.mark.parametrize(
    ("device", "precision", "share"),
    [("cpu", "float32", 0.002), ("cpu", "int8", 0.06), ("torch", "float32", 0.002)],
)
def test_every_layer_matches_transformers(
    save_w2v_bert, make_speech, tmp_path, device, precision, share
):
    model = save_w2v_bert(tmp_path)
    batch = [make_speech(2.5, 1), make_speech(0.3, 2), make_speech(1.01, 3)]
    settings = EncoderSettings(model=str(tmp_path), precision=precision)
    with use_device(device):
        ours = EncoderFrontEnd(settings, {each: [1, 2, 3, 4] for each in W2vBert.statistics})
        records = ours.transform(batch)
    for speech, record in zip(batch, records, strict=True):
        expected = their_record(model, speech)
        assert record.keys() == expected.keys()
        for name, theirs in expected.items():
            error = np.linalg.norm(record[name] - theirs.numpy())
            assert error <= share * theirs.norm(), name


def test_a_cut_encoder_pools_its_middle_and_last_layers(save_w2v_bert, make_speech, tmp_path):
    save_w2v_bert(tmp_path)
    ours = EncoderFrontEnd(EncoderSettings(model=str(tmp_path), depth=3))
    (record,) = ours.transform([make_speech(1)])
    assert set(record) == {"peaks_3", "spread_3"}
    with pytest.raises(ParameterError, match=r"layer 4 cannot be pooled with encoder\.depth=3"):
        EncoderFrontEnd(EncoderSettings(model=str(tmp_path), depth=3, layer=4))


def test_long_speech_is_the_mean_of_its_windows(save_w2v_bert, make_speech, tmp_path):
    save_w2v_bert(tmp_path)
    ours = EncoderFrontEnd(EncoderSettings(model=str(tmp_path), depth=1, precision="float32"))
    speech = make_speech(12)
    whole, *halves = ours.transform([speech, speech.cut(0, 6), speech.cut(6, 12)])
    expected = np.mean([half["peaks_1"] for half in halves], axis=0)
    np.testing.assert_allclose(whole["peaks_1"], expected, atol=0.01)


def test_silence_and_a_few_samples_give_finite_features():
    assert np.isfinite(filter_banks([np.zeros(1, np.float32), np.zeros(9000, np.float32)])).all()


def test_another_variant_of_the_conformer_is_refused(save_w2v_bert, tmp_path):
    save_w2v_bert(tmp_path, position_embeddings_type="rotary")
    with pytest.raises(ModelError, match="only with position_embeddings_type=relative_key"):
        EncoderFrontEnd(EncoderSettings(model=str(tmp_path)))
