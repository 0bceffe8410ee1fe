"""Which sessions build a ready model, and which of them show how it does on a new collection."""

from pathlib import Path

import numpy as np
import pandas as pd

from spoken_lid.audio import Speech, augment, read_samples
from spoken_lid.audio.augmentation import mix
from spoken_lid.core.cache import Cache, read_record, write_record
from spoken_lid.core.storage import fingerprint
from spoken_lid.corpora import list_corpus
from spoken_lid.errors import CorpusError
from spoken_lid.formats.language_names import language_code
from spoken_lid.parameters.ready import ReadySettings
from spoken_lid.stages.session_table import copy_seed
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.languages import find_code

SHORTENED = "shortened"
# What becomes of a copy, and how often. "sounds" mixes in music, animals or noise.
_CONDITIONS = {SHORTENED: 5, "reverberation": 3, "sounds": 2, "clipping": 1.5, "noise": 1}
_CONDITIONS |= {"telephone": 1, "codec": 0.5, "rumble": 0.5, "pitch": 0.5}
_FOLDS = 4
_LEAST_CLIPS_LEFT = 10
_CLIPS_OF_ANOTHER_LANGUAGE = 8


def choose_sessions(
    table: pd.DataFrame,
    manifest: pd.DataFrame,
    front_end: EncoderFrontEnd,
    settings: ReadySettings,
    seed: int,
    cache: Cache,
) -> pd.DataFrame:
    """The sessions with folds across collections, and a copy of each one that calibrates.

    Each language that the front end scores itself gets a class, even without speech.
    """
    if "collection" not in manifest:
        raise CorpusError(
            "ready models are calibrated on speech from a collection that was left out, "
            "so the manifest needs a column named collection"
        )
    classes, targets = table.attrs["classes"], table.attrs["class_targets"]
    rows = table[(table["copy"] == "") & ((table["split"] == "train") | (table["row"] < 0))]
    rows = rows.assign(collection=rows["row"].map(manifest["collection"]).fillna("").astype(str))
    rows = _speakers_in_turn(rows)
    most = np.where(rows["row"] < 0, _CLIPS_OF_ANOTHER_LANGUAGE, settings.most_clips)
    rows = rows[rows.groupby(["language", "collection"]).cumcount() < most].sort_index()
    rows["fold"] = _folds(rows)
    sounds = _sounds(settings.sounds)
    calibrating = rows[(rows["fold"] > 0) | (rows["row"] < 0)]
    copies = [_copy(row, sounds, seed, cache) for _, row in calibrating.iterrows()]
    chosen = pd.concat([rows, pd.DataFrame(copies)], ignore_index=True)
    named = {find_code(name, front_end.codes) for name in targets}
    untrained = [language_code(code) or code for code in front_end.codes if code not in named]
    chosen.attrs = {"classes": classes + untrained, "class_targets": targets + untrained}
    return chosen


def choose_fewer_sessions(table: pd.DataFrame, settings: ReadySettings) -> pd.DataFrame:
    """A little of each language in each collection, with its copies, for a slow encoder.

    The shortest recordings of at least 3 s give the most speakers for the time.
    """
    originals = table[table["copy"] == ""]
    seconds = originals["speech_seconds"]
    order = seconds.mask(seconds < 3, np.inf).sort_values(kind="stable").index
    rows = _speakers_in_turn(originals.loc[order])
    before = rows.groupby(["language", "collection"])["speech_seconds"].cumsum() - seconds
    chosen = rows.loc[before[before < settings.best_seconds].index]
    is_copy = (table["copy"] != "") & table["row"].isin(chosen["row"])
    return table[table.index.isin(chosen.index) | is_copy].reset_index(drop=True)


def _speakers_in_turn(rows: pd.DataFrame) -> pd.DataFrame:
    """Reordered so that every speaker comes once, and then again."""
    turn = rows.groupby(["language", "collection", "speaker"]).cumcount()
    return rows.loc[turn.sort_values(kind="stable").index]


def _folds(rows: pd.DataFrame) -> pd.Series:
    """From 1 for the sessions that are tested, and 0 for the rest.

    Users' recordings come from no collection that trained the model, and folds within one flatter
    it. So all of a collection's speech in a language is held out together, if enough is left.
    """
    groups = rows.groupby(["truth", "collection"])
    left = rows.groupby("truth")["key"].transform("size") - groups["key"].transform("size")
    is_tested = (left >= min(_LEAST_CLIPS_LEFT, left.max())) & (left > 0)
    if rows["truth"][is_tested].nunique() < 2:
        raise CorpusError("ready models need at least two languages that two collections share")
    return (1 + rows[is_tested].groupby(["truth", "collection"]).ngroup() % _FOLDS).reindex(
        rows.index, fill_value=0
    )


def _sounds(corpus: str | None) -> list[str]:
    if corpus is None:
        return []
    rows = list_corpus(corpus).manifest
    return rows["path"][rows["split"] != "test"].tolist()


def _copy(row: pd.Series, sounds: list[str], seed: int, cache: Cache) -> pd.Series:
    """A few seconds of the session, often spoilt. Its samples are stored, like an original's."""
    speech = Speech.from_record(read_record(row["file"]))
    # Drawn by the file's digest, so that a rerun with more recordings finds these encoded.
    random = np.random.default_rng(copy_seed(fingerprint(row["digest"], seed)))
    kinds = [kind for kind in _CONDITIONS if sounds or kind != "sounds"]
    shares = np.array([_CONDITIONS[kind] for kind in kinds])
    kind = str(random.choice(kinds, p=shares / shares.sum()))
    seconds = random.uniform(1, 3.5) if kind == SHORTENED else random.uniform(3, 6)
    start = random.random() * max(speech.seconds - seconds, 0)
    speech = speech.cut(start, start + seconds)
    samples = speech.samples
    if kind == "sounds":
        sound = read_samples(random.choice(sounds), sample_rate=speech.sample_rate)
        samples = mix(samples, sound, snr_db=random.uniform(0, 15))
    speech = Speech.normalised(samples, speech.sample_rate, speech.spans)
    if kind not in (SHORTENED, "sounds"):
        speech = augment(speech, kind, seed=int(random.integers(2**32)))
    key = fingerprint(speech.samples, speech.sample_rate)
    write_record(speech.to_record(), path := Path(cache.path("speech", key)))
    changes = {"key": key, "file": str(path), "speech_seconds": speech.seconds}
    if kind == SHORTENED:
        return pd.Series(dict(row) | changes | {"copy": kind})
    # As a collection of their own, spoilt copies do not pull their language's mean towards noise.
    collection = f"{row['collection']}, spoilt"
    return pd.Series(dict(row) | changes | {"copy": f"spoilt by {kind}", "collection": collection})
