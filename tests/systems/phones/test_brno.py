import shutil

import numpy as np
import pytest
import soundfile
from support import command

from spoken_lid.core.arrays import use_device
from spoken_lid.errors import ModelError, ParameterError
from spoken_lid.formats.labels import read_labels
from spoken_lid.parameters.phones import BrnoSettings
from spoken_lid.systems.phones.brno import BrnoPhoneRecognizer, BrnoPhoneRecognizers
from spoken_lid.systems.phones.brno_folder import read_network
from spoken_lid.systems.phones.decoder import decode_loop

CZECH = "PHN_CZ_SPDAT_LCRC_N1500"
CLIPS = ("test", "es", "fr_conf-onlyone")


@pytest.fixture
def folder(shared, tmp_path):
    copy = shutil.copytree(
        shared / "phnrec" / "models" / CZECH, tmp_path / CZECH, copy_function=shutil.copyfile
    )
    for part in (copy, *copy.glob("*/")):
        part.chmod(0o755)
    return copy


def golden_samples(shared, clip):
    return (
        np.fromfile(shared / "phnrec" / "golden" / f"{clip}.raw", "<i2").astype(np.float32) / 32768
    )


def by_frame(path):
    rows = [line.split() for line in path.read_text().splitlines()]
    return [label for start, end, label, *_ in rows for _ in range(int(start), int(end), 100_000)]


@pytest.mark.parametrize("device", ["cpu", "torch"])
@pytest.mark.parametrize("language", ["CZ", "HU", "RU"])
def test_labels_agree_with_the_reference_program(shared, language, device):
    recognizer = BrnoPhoneRecognizer(shared / "phnrec" / "models" / CZECH.replace("CZ", language))
    agreed = []
    for clip in CLIPS:
        with use_device(device):
            emissions = recognizer.emissions(golden_samples(shared, clip))
        phones, boundaries, _ = decode_loop(emissions, recognizer.penalty)
        heard = np.repeat(np.array(recognizer.phones)[phones], np.diff(boundaries))
        agreed += list(heard == by_frame(shared / "phnrec" / "golden" / f"{clip}.{language}.rec"))
    assert np.mean(agreed) >= 0.999


@pytest.mark.parametrize("kind", ["mlf", "ctm", "rec"])
def test_tokenize_writes_the_reference_labels(shared, tmp_path, kind):
    soundfile.write(tmp_path / "es.wav", golden_samples(shared, "es"), 8000, "FLOAT")
    out = tmp_path / "out"
    command(
        "tokenize",
        shared / "phnrec" / "models" / CZECH,
        tmp_path / "es.wav",
        "--format",
        kind,
        "--out",
        out,
    )
    (written,) = read_labels(out).values()
    (expected,) = read_labels(shared / "phnrec" / "golden" / "es.CZ.rec").values()
    assert written.labels == expected.labels
    np.testing.assert_allclose(written.times, expected.times, atol=1e-6)


def test_text_weights_equal_binary_ones(shared, folder):
    def block(keyword, array):
        return f"{keyword} {array.size}\n" + "\n".join(map(repr, array.ravel().tolist())) + "\n"

    binary = read_network(folder, "band0")
    keywords = ["weigvec", "weigvec", "biasvec", "biasvec"]
    (folder / "weights" / "band0.weights").write_text("".join(map(block, keywords, binary)) + "1 2")
    (folder / "norms" / "band0.norms").write_text(block("vec", binary[4]) + block("vec", binary[5]))
    (folder / "weights" / "band0.nbin").unlink()
    for text, expected in zip(read_network(folder, "band0"), binary, strict=True):
        np.testing.assert_array_equal(text, expected)


@pytest.mark.parametrize(
    "file", ["config", "weights/merger.nbin", "windows/band1.window", "dicts/phonemes"]
)
@pytest.mark.parametrize("kept", [0, 9, 61])
def test_a_damaged_folder_is_refused_by_name(folder, file, kept):
    (folder / file).write_bytes((folder / file).read_bytes()[:kept])
    with pytest.raises(ModelError, match=CZECH):
        BrnoPhoneRecognizer(folder)


def test_an_unsupported_setting_is_refused(folder):
    config = folder / "config"
    config.write_text(config.read_text().replace("preem_coef=0.0", "preem_coef=0.97"))
    with pytest.raises(ModelError, match=r"preem_coef=0\.97 is not supported"):
        BrnoPhoneRecognizer(folder)


@pytest.mark.parametrize("path", [None, "nowhere"])
def test_missing_folders_say_where_to_get_them(path):
    with pytest.raises(ParameterError, match=r"vutbr\.cz.*research and education"):
        BrnoPhoneRecognizers(BrnoSettings(models=path))
