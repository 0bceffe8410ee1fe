"""Each kind of Lhotse cut is heard as Lhotse itself loads it."""

from dataclasses import replace

import numpy as np
import pytest
from manifests import rows

from spoken_lid.corpora import list_corpus, read_corpus
from spoken_lid.errors import AudioError

lhotse = pytest.importorskip("lhotse")


@pytest.fixture
def cuts(sound):
    def whole(*paths):
        sources = [lhotse.AudioSource("file", [n], str(path)) for n, path in enumerate(paths)]
        recording = lhotse.Recording.from_file(paths[0])
        if len(paths) > 1:
            recording = replace(recording, sources=sources, channel_ids=[0, 1])
        cut = recording.to_cut()
        spoken = lhotse.SupervisionSegment(cut.id, recording.id, 1, 15, cut.channel, language="de")
        return replace(cut, supervisions=[spoken])

    a, b = (sound(name, seconds=20) for name in ("a.wav", "b.flac"))
    first, second = whole(a).truncate(offset=1, duration=9), whole(b).truncate(offset=2)
    return {
        "two files": whole(a, b).truncate(offset=0.5, duration=18),
        "two of four": whole(sound("c.wav", seconds=20, channels=4)).with_channels([1, 3]),
        "appended": first.append(second).append(first),
        "overlapping": first.mix(second, offset_other_by=4).pad(30),
        "padded": first.pad(12),
        "padding": lhotse.cut.PaddingCut("pad", 3, 8000, -23.0, num_samples=24_000),
        "noisy": first.mix(second, snr=10),
        "features": replace(first, recording=None),
    }


def saved(folder, *cuts):
    lhotse.CutSet(list(cuts)).to_file(path := folder / "cuts.jsonl")
    return path


def samples(recording):
    return np.concatenate([block for block, _ in recording.blocks()])


@pytest.mark.parametrize("kind", ["two files", "two of four", "appended", "overlapping", "padding"])
def test_a_cut_has_lhotse_s_own_samples(cuts, kind, tmp_path):
    (recording,) = list_corpus(saved(tmp_path, cuts[kind])).recordings()
    expected = cuts[kind].load_audio()
    np.testing.assert_allclose(samples(recording), expected.mean(axis=0), atol=1e-6)
    last = replace(recording, channel=len(expected) - 1, start=recording.end - 2.5)
    np.testing.assert_allclose(samples(last), expected[-1, -20_000:], atol=1e-6)


def test_a_cut_that_cannot_be_heard_fails_alone(cuts, tmp_path):
    chosen = [cuts[kind] for kind in ("padding", "noisy", "features", "padded")]
    manifest = list_corpus(saved(tmp_path, *chosen)).manifest
    assert [bool(fault) for fault in manifest["fault"]] == [False, True, True, False]
    assert rows(manifest[-1:], "language", "start", "end") == [("a.wav", "de", 1, 10)]


def test_a_missing_side_is_named(cuts, tmp_path):
    (recording,) = list_corpus(saved(tmp_path, cuts["two files"])).recordings()
    (tmp_path / "b.flac").unlink()
    with pytest.raises(AudioError, match=r"a\.wav: .*b\.flac: No such file"):
        samples(recording)


def test_a_recording_is_heard_from_all_its_files(cuts, tmp_path):
    whole = cuts["two files"].recording
    lhotse.RecordingSet([whole]).to_file(path := tmp_path / "recordings.jsonl")
    (recording,) = list_corpus(path).recordings()
    np.testing.assert_allclose(samples(recording), whole.load_audio().mean(axis=0), atol=1e-6)


def test_training_has_each_file_of_a_supervision_and_no_padding(cuts, tmp_path):
    manifest = read_corpus(saved(tmp_path, cuts["padding"], cuts["two files"], cuts["padded"]))
    expected = [("a.wav", 1, 16), ("b.flac", 1, 16), ("a.wav", 1, 10)]
    assert rows(manifest, "start", "end") == expected
    assert manifest["recording"].nunique() == 1
