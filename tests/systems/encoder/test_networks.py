"""Our forward passes against transformers'."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from spoken_lid.core.arrays import use_device, use_threads
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.languages import unpack_codes

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TINY = "openai/whisper-tiny"


def front_end(model=TINY, **settings):
    return EncoderFrontEnd(
        EncoderSettings(**{"model": str(model), "precision": "float32"} | settings)
    )


def reading(*layers):
    return SimpleNamespace(pooled_=dict.fromkeys(("peaks", "spread", "attention"), layers))


def stacked(record, statistic):
    return [record[name] for name in sorted(record) if name.startswith(statistic)]


def whole_tiny():
    return Path(snapshot_download(TINY, allow_patterns=["*.json", "model.safetensors"]))


def assert_close(ours, theirs, share=0.005):
    """To a share of the values' spread, since records are float16."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    assert ours.shape == theirs.shape
    assert np.linalg.norm(ours - theirs) <= share * np.linalg.norm(theirs - theirs.mean())


def watch(modules, pick):
    seen = []
    for module in modules:
        module.register_forward_hook(lambda _, inputs, output: seen.append(pick(inputs, output)))
    return seen


@pytest.mark.parametrize("bins", [80, 128])
def test_mel_filters_are_whispers(bins):
    from spoken_lid.systems.encoder.families.whisper.features import mel_filters

    theirs = transformers.WhisperFeatureExtractor(feature_size=bins).mel_filters
    np.testing.assert_allclose(mel_filters(bins), theirs.T, atol=1e-7)


@pytest.mark.parametrize("device", ["cpu", "torch"])
def test_whisper_matches_transformers_on_a_shortened_window(make_speech, device):
    from spoken_lid.systems.encoder.families.whisper.features import encoded_frames

    speech, ours = make_speech(2.5), front_end()
    with use_device(device):
        (record,) = ours.transform([speech])

    spoken, folder = 126, whole_tiny()
    frames = encoded_frames(spoken, 1500)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    encoder, decoder = model.model.encoder, model.model.decoder
    positions = encoder.embed_positions.weight[:frames]
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    encoder.config.max_source_positions = frames
    # The convolutions see the whole 30 s, and the layers its first frames.
    window = transformers.WhisperFeatureExtractor()(
        speech.samples, sampling_rate=16000, return_tensors="pt"
    ).input_features
    encoder.conv1.register_forward_pre_hook(lambda *_: window)
    encoder.conv2.register_forward_hook(lambda _, inputs, output: output[..., :frames])
    units = watch([layer.fc1 for layer in encoder.layers], lambda _, out: out[0, :spoken])
    attention = watch(
        [layer.self_attn.out_proj for layer in encoder.layers],
        lambda inputs, _: inputs[0][0, :spoken].mean(0),
    )
    heard = watch(
        [layer.encoder_attn.out_proj for layer in decoder.layers], lambda inputs, _: inputs[0][0, 0]
    )
    last = watch([decoder.layer_norm], lambda _, out: out[0, 0])
    start = torch.tensor([[model.config.decoder_start_token_id]])
    with torch.no_grad():
        logits = model(window[..., : 2 * frames], decoder_input_ids=start).logits[0, 0]

    tokens = [model.generation_config.lang_to_id[f"<|{code}|>"] for code in unpack_codes(record)]
    assert len(tokens) == 99
    assert_close(stacked(record, "peaks"), torch.stack(units).amax(1))
    assert_close(stacked(record, "spread"), torch.stack(units).std(1, correction=0))
    assert_close(stacked(record, "attention"), torch.stack(attention))
    assert_close(record["decoder"], torch.stack(heard + last))
    assert_close(record["languages"], logits[tokens].log_softmax(0))


@pytest.mark.parametrize(
    ("device", "precision", "share"),
    [("cpu", "int8", 0.1), ("torch", "float32", 0.005), ("torch", "bfloat16", 0.05)],
)
def test_every_engine_gives_a_batch_the_exact_records(make_speech, device, precision, share):
    batch = [make_speech(7.7, 1), make_speech(0.1, 2), make_speech(2, 3, rate=8000)]
    with use_device(device):
        together = front_end(precision=precision).transform(batch)
    exact = front_end()
    for speech, record in zip(batch, together, strict=True):
        (alone,) = exact.transform([speech])
        for name in ("peaks", "spread", "attention", "decoder"):
            assert_close(stacked(record, name), stacked(alone, name), share)


def test_8_bit_records_are_the_same_in_any_batch_and_on_any_threads(make_speech):
    ours, batch = front_end(precision="auto"), [make_speech(5, 1), make_speech(1, 2)]
    together = ours.transform(batch)
    with use_threads(2):
        alone = [ours.transform([speech])[0] for speech in batch]
    np.testing.assert_equal(alone, together)


@pytest.mark.parametrize("device", ["cpu", "torch"])
def test_identification_pools_only_the_layers_that_are_read(make_speech, device):
    consumers = [reading(3), reading(2)]
    with use_device(device):
        (full,) = front_end().transform([make_speech(1)])
        (lean,) = front_end().for_identification(consumers).transform([make_speech(1)])
    np.testing.assert_equal(lean, {name: full[name] for name in full if name[-1] not in "14"})


def test_a_session_past_whispers_window_is_the_mean_of_its_halves(make_speech):
    speech = make_speech(31)
    shallow = front_end(decoder=False).for_identification([reading(1)])
    whole, *halves = shallow.transform([speech, speech.cut(0, 15.5), speech.cut(15.5, 31)])
    assert_close(whole["peaks_1"], np.mean([half["peaks_1"] for half in halves], axis=0))


def test_identification_stops_at_the_last_layer_needed(make_speech):
    consumers, speech = [reading(1, 2), object()], [make_speech(1)]
    full = front_end(decoder=False)
    (deep,), (shallow,) = (
        full.transform(speech),
        full.for_identification(consumers).transform(speech),
    )
    assert len(stacked(deep, "peaks")) == 4
    np.testing.assert_equal(shallow, {name: deep[name] for name in deep if name[-1] in "12"})
    assert list(full.for_identification(consumers).checkpoint.digests) == [
        "input",
        "layer 1",
        "layer 2",
    ]
    assert not front_end(depth=2).decoder
    assert front_end().for_identification(consumers).depth == 4


def test_an_english_only_whisper_gives_no_language_scores(make_speech, tmp_path):
    source = whole_tiny()
    for name in ("config.json", "model.safetensors"):
        shutil.copy(source / name, tmp_path)
    (tmp_path / "generation_config.json").write_text(json.dumps({"is_multilingual": False}))
    (record,) = front_end(tmp_path).transform([make_speech(1)])
    assert unpack_codes(record) == []
    assert np.isfinite(record["decoder"]).all()


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("wav2vec2", {"shard": "20KB"}),
        ("wav2vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}),  # XLS-R
        ("wav2vec2", {"do_stable_layer_norm": True, "adapter_attn_dim": 4}),  # MMS
        ("hubert", {}),
        ("wavlm", {}),
    ],
)
def test_the_wav2vec2_family_in_a_batch_matches_transformers_alone(
    family, changes, make_speech, save_wav2vec2, tmp_path, capfd
):
    model = save_wav2vec2(tmp_path, family, **changes)
    batch = [make_speech(2, 1), make_speech(0.1, 2), make_speech(1, 3)]
    capfd.readouterr()
    ours = front_end(tmp_path).for_identification([reading(1, 2)])
    records = ours.transform(batch)
    assert capfd.readouterr() == ("", "")

    layers = model.encoder.layers[:2]
    units = watch([n.feed_forward.intermediate_dense for n in layers], lambda _, out: out[0])
    attention = watch([n.attention for n in layers], lambda _, out: out[0][0].mean(0))
    prepare = transformers.Wav2Vec2FeatureExtractor()
    for speech, record in zip(batch, records, strict=True):
        with torch.no_grad():
            model(prepare(speech.samples, sampling_rate=16000, return_tensors="pt").input_values)
        assert_close(stacked(record, "peaks"), torch.stack(units[-2:]).amax(1))
        assert_close(stacked(record, "spread"), torch.stack(units[-2:]).std(1, correction=0))
        assert_close(stacked(record, "attention"), torch.stack(attention[-2:]))


def test_threads_share_an_encoder(make_speech, save_wav2vec2, tmp_path):
    save_wav2vec2(tmp_path)
    ours, batches = front_end(tmp_path), [[make_speech(1 + seed / 4, seed)] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ours.transform, batches))
    for batch, (record,) in zip(batches, results, strict=True):
        assert_close(record["peaks_3"], ours.transform(batch)[0]["peaks_3"])


@pytest.mark.parametrize("frames", [1, 224, 226, 377, 1451])
def test_peaks_are_taken_in_equal_pieces_of_about_3_seconds(frames):
    from spoken_lid.systems.encoder.network import peak_pieces

    pieces, counts = peak_pieces([frames, 1000])
    expected = np.array_split(np.arange(frames), max(1, round(frames / 150)))
    assert [set(piece) for piece in pieces[0, : counts[0]]] == [set(x) for x in expected]


def test_the_operations_on_a_batch_do_not_grow_with_its_clips(make_speech):
    def operations(*seconds):
        with use_device("torch"), torch.profiler.profile() as profile:
            front_end().transform([make_speech(each) for each in seconds])
        return sum(event.cpu_parent is None for event in profile.events())

    operations(1)  # loads the network
    assert operations(1, 2, 3, 4, 4.5) == operations(1, 4.5) > 100
