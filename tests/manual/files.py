"""Small recordings and corpora, under the names that the manual uses."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from audio.files import encode
from support import read_manifest

from spoken_lid.audio import read_samples

LANGUAGES = ("de", "fr", "ru")
"""Of ``recordings/``, ``archive/`` and the corpora made from them."""
SPEAKERS = 6
"""Of each language in ``recordings/``, with one clip each."""
ARCHIVED = 2
"""Clips of each language in ``archive/``."""
MISLABELLED = "recordings/de/speaker0/clip.opus"
"""``manifest.csv`` says that it is French."""


def write_files(folder, shared, synthetic):
    """Fill ``folder`` from the reference data and from the manifest of a synthetic corpus."""
    world = read_manifest(shared / "speech/world.csv").astype({"seconds": float})
    _write_single_recordings(folder, shared, world.query("collection == 'fleurs'"))
    _write_corpora(folder, world.query("collection == 'commonvoice'"))
    # These must be new to the ready models too.
    unheard = read_manifest(shared / "speech/main15.csv").query(
        "split == 'test' and collection == 'commonvoice' and language in @LANGUAGES"
    )
    for row in unheard.groupby("language").head(ARCHIVED).itertuples():
        _copy(row.path, folder / f"test-corpus/{row.language}/{row.Index}.opus")
    _write_synthetic(folder, read_manifest(synthetic))
    (folder / "brno").mkdir()
    for recognizer in shared.glob("phnrec/models/PHN_CZ_*"):
        (folder / "brno" / recognizer.name).symlink_to(recognizer)


def _write_single_recordings(folder, shared, fleurs):
    clips = fleurs.query("9 < seconds < 14").groupby("language")["path"].agg(list)
    german, french = (_telephone_samples(clips[language][0]) for language in ("de", "fr"))
    encode(folder / "call.m4a", "aac", german, rate=16000)
    soundfile.write(folder / "call.wav", german, 8000)
    soundfile.write(folder / "call.ul", german, 8000, "ULAW", format="RAW")
    more_german = _telephone_samples(clips["de"][1])
    soundfile.write(folder / "meeting.wav", np.concatenate([german, more_german, french]), 8000)
    soundfile.write(folder / "polish.wav", read_samples(clips["pl"][0], sample_rate=16000), 16000)
    _copy(clips["sw"][0], folder / "inbox/memo.opus")
    music = read_manifest(shared / "sounds/sounds.csv").query("kind == 'music'")["path"].iloc[0]
    soundfile.write(folder / "inbox/hold-music.mp3", _telephone_samples(music), 8000)


def _write_corpora(folder, common_voice):
    short = common_voice.query("3.5 < seconds < 5").drop_duplicates("speaker")
    clips = short.groupby("language")["path"].agg(list)
    rows, archived = [], []
    for language in LANGUAGES:
        for number, clip in enumerate(clips[language][:SPEAKERS]):
            path = f"recordings/{language}/speaker{number}/clip.opus"
            _copy(clip, folder / path)
            rows.append({"path": path, "language": language, "speaker": f"{language}{number}"})
        for number, clip in enumerate(clips[language][SPEAKERS : SPEAKERS + ARCHIVED]):
            _copy(clip, folder / f"archive/box{number}/{language}{number}.opus")
            archived.append({"bytes": Path(clip).read_bytes(), "path": Path(clip).name})
    for language in ("ja", "tr"):
        for number, clip in enumerate(clips[language][:2]):
            _copy(clip, folder / f"others/{language}/{number}.opus")

    manifest = pd.DataFrame(rows)
    manifest.to_csv(folder / "my.csv", index=False)
    manifest.loc[manifest["path"] == MISLABELLED, "language"] = "fr"
    manifest.to_csv(folder / "manifest.csv", index=False)
    (folder / "my-data-set").mkdir()
    pd.DataFrame({"audio": archived}).to_parquet(
        folder / "my-data-set/train-00000-of-00001.parquet"
    )


def _write_synthetic(folder, synthetic):
    """The ready models know every language of the reference data, so espeak-ng plays a new one."""
    speech = synthetic.query("language == 'Korean' and split == 'train'")["path"]
    interview, *clips = (_telephone_samples(path) for path in speech)
    soundfile.write(folder / "interview.wav", interview, 8000)
    for number, samples in enumerate(clips[:SPEAKERS]):
        (speaker := folder / f"quechua/speaker{number}").mkdir(parents=True)
        soundfile.write(speaker / "clip.wav", samples[: 4 * 8000], 8000)


def _telephone_samples(path):
    return read_samples(path, sample_rate=8000)


def _copy(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
