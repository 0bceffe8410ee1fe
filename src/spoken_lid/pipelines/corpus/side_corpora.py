"""The corpora that train one part of a model, less anything that the main corpus holds out."""

import logging

import numpy as np
import pandas as pd

from spoken_lid import corpora
from spoken_lid.audio import source_digest
from spoken_lid.core.cache import Cache
from spoken_lid.corpora.cutting import cut_recordings
from spoken_lid.corpora.manifest import label_key
from spoken_lid.corpora.session_table import describe_sessions
from spoken_lid.corpora.spelling import in_known_languages
from spoken_lid.corpora.splits import check_speakers
from spoken_lid.errors import CorpusError
from spoken_lid.formats.language_names import language_code
from spoken_lid.parameters.audio import AudioSettings

logger = logging.getLogger(__name__)


def make_other_sessions(
    others: pd.DataFrame,
    manifest: pd.DataFrame,
    cuts: pd.DataFrame,
    audio: AudioSettings,
    cache: Cache,
) -> pd.DataFrame:
    """The sessions of ``out_of_set.corpus`` in languages that the model is not to know."""
    if not len(others):
        return pd.DataFrame()
    name, train = "out_of_set.corpus", manifest[manifest["split"] == "train"]
    known = sorted(set(train["language"]))
    known += filter(None, [language_code(name) for name in known])  # de includes a known de-DE
    others = others[~in_known_languages(others, known)["language"].isin(known)]
    if not len(others):
        raise CorpusError(f"{name} has no language that the corpus lacks")
    test = manifest[manifest["split"] == "test"]
    rows = _trainable_rows(name, others, _with_digests(test, cuts)).assign(split="calibration")
    check_speakers(pd.concat([rows, test], ignore_index=True))  # in any language
    own_cuts, unreadable, _ = cut_recordings(rows, audio, cache)
    if unreadable:
        logger.warning("Skipped %d recordings of %s; run spoken-lid check", len(unreadable), name)
    rows = rows.assign(label="", truth="")
    return describe_sessions(rows, own_cuts, train, cache).assign(row=-1, fold=0)


def choose_recognizer_rows(
    recordings: pd.DataFrame, manifest: pd.DataFrame, cuts: pd.DataFrame, sessions: pd.DataFrame
) -> pd.DataFrame:
    """The rows of ``recognizers.corpus`` that may train the phone recognizers, with their folds.

    A row that the train split has too takes its fold there, so that held-out scores stay honest.
    """
    train = sessions[(sessions["split"] == "train") & (sessions["copy"] == "")]
    held_out = _with_digests(manifest[~manifest.index.isin(train["row"])], cuts)
    rows = _trainable_rows("recognizers.corpus", recordings, held_out)
    folds = _matches(rows, train.drop_duplicates("row")).groupby("side_row")["fold"].first()
    return rows.assign(split="recognizers", fold=folds.reindex(rows.index, fill_value=-1))


def _with_digests(rows: pd.DataFrame, cuts: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(digest=cuts.groupby("row")["digest"].first().reindex(rows.index))


def _trainable_rows(name: str, side: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """The readable rows outside the test split, less those that match a row of ``held_out``."""
    rows = side[side["split"] != "test"]
    if len(rows):
        report = corpora.check_corpus(rows, training=False)
        report.raise_if_fatal()
        if skipped := len(report.unusable):
            logger.warning("Skipped %d recordings of %s; run spoken-lid check", skipped, name)
        paths = report.usable["path"]
        rows = report.usable.assign(digest=paths.map({p: source_digest(p) for p in set(paths)}))
        if len(leaked := _matches(rows, held_out)["side_row"].unique()):
            logger.warning(
                "Left out %d recordings of %s, as the corpus holds out their audio or speaker",
                len(leaked),
                name,
            )
        rows = rows.drop(index=leaked)
    if not len(rows):
        raise CorpusError(
            f"{name} has only test rows, or audio and speakers that the corpus holds out; "
            "these never train a model, so give it other recordings"
        )
    return rows


def _matches(side: pd.DataFrame, main: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``main`` that share audio or a speaker with a ``side_row``.

    Audio is shared where stretches of identical files overlap. Corpora often number their
    speakers, so a name counts only within its language.
    """

    def described(rows: pd.DataFrame) -> pd.DataFrame:
        voices = (rows["language"] + "/" + rows["speaker"]).map(label_key)
        rows = rows.assign(voice=voices.where(rows["speaker"] != ""))
        return rows.fillna({"start": 0, "end": np.inf}).astype({"voice": str, "digest": str})

    side = described(side)[["voice", "digest", "start", "end"]].assign(side_row=side.index)
    main = described(main)
    files = main.merge(side, on="digest", suffixes=("", "_side"))
    overlap = (files["start"] < files["end_side"]) & (files["start_side"] < files["end"])
    voices = main.dropna(subset="voice").drop_duplicates("voice")
    return pd.concat([files[overlap], voices.merge(side[["voice", "side_row"]], on="voice")])
