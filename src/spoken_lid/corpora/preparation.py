"""The way from a corpus to its sessions, for training a model and for adding to one."""

import logging

import pandas as pd

from spoken_lid.audio.cutter import LONGEST_SESSION
from spoken_lid.core.cache import Cache
from spoken_lid.corpora.checks import CorpusReport, check_corpus
from spoken_lid.corpora.cutting import cut_recordings, cut_scarce_classes
from spoken_lid.corpora.folds import assign_folds
from spoken_lid.corpora.manifest import KNOWN_CLASSES, SPLITS, class_labels, target_labels
from spoken_lid.corpora.session_table import add_copies, describe_sessions
from spoken_lid.corpora.splits import carve_dev, merge_dev
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.back_end import AugmentSettings
from spoken_lid.parameters.corpus import CorpusSettings

logger = logging.getLogger(__name__)

_LEAST_SESSION_SECONDS = 8.0


def check_speech(
    corpus: pd.DataFrame,
    headers: CorpusReport,
    settings: CorpusSettings,
    audio: AudioSettings,
    cache: Cache | None = None,
) -> tuple[CorpusReport, pd.DataFrame]:
    """Decode the rows whose ``headers`` are sound. Return the full report, and their sessions."""
    sessions, unreadable, damaged = cut_recordings(headers.usable, audio, cache)
    seconds = _speech_seconds(sessions, corpus)
    # A test recording in which we find no speech stays, and counts as an error.
    corpus = corpus.assign(
        speech_seconds=seconds.mask((seconds == 0) & (corpus["split"] == "test"))
    )
    report = check_corpus(
        corpus, settings, unreadable=unreadable, damaged=damaged, files=headers.files
    )
    return report, sessions


def _speech_seconds(cuts: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    return cuts.groupby("row")["speech_seconds"].sum().reindex(rows.index, fill_value=0)


def find_speech(
    corpus: pd.DataFrame, settings: CorpusSettings, audio: AudioSettings, cache: Cache
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, AudioSettings]:
    """The usable rows, their sessions, the skipped rows with reasons, and how audio was heard."""
    headers = check_corpus(corpus, settings)
    headers.raise_if_fatal()
    if KNOWN_CLASSES not in corpus.attrs:  # or else a model has settled these
        truth = target_labels(corpus, settings.target)
        corpus = corpus.assign(label=class_labels(corpus), truth=truth)
        if headers.needs_narrow_band:
            logger.warning("The languages differ in sample rate, so all audio is heard at 8 kHz")
            audio = audio.model_copy(update={"narrow_band": True})
    report, cuts = check_speech(corpus, headers, settings, audio, cache)
    report.raise_if_fatal()
    for problem in report.problems:
        logger.warning(problem.message)
    for path, reason in report.unusable.head(10).to_numpy():
        logger.warning("Skipped %s: %s", path, reason)
    if len(report.unusable) > 10:
        logger.warning("All are listed in the experiment's 02_intermediate/skipped.csv")
    usable = report.usable.drop(columns="speech_seconds")
    cuts = cut_scarce_classes(usable, cuts, settings.folds, audio, cache)
    return usable, cuts, report.unusable, audio


def split_corpus(manifest: pd.DataFrame, settings: CorpusSettings, seed: int) -> list[pd.DataFrame]:
    """The rows of each of `SPLITS`."""
    if settings.merge_dev:
        manifest = merge_dev(manifest)
    manifest = carve_dev(manifest, settings.dev_share, seed)
    return [manifest[manifest["split"] == split] for split in SPLITS]


def make_sessions(
    train: pd.DataFrame,
    dev: pd.DataFrame,
    calibration: pd.DataFrame,
    cuts: pd.DataFrame,
    others: pd.DataFrame,
    settings: CorpusSettings,
    augment: AugmentSettings,
    seed: int,
    cache: Cache,
    few_copies: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """Every session that training may use, with its fold and copies; and notes on the folds."""
    table = describe_sessions(pd.concat([train, dev, calibration]), cuts, train, cache)
    folds, notes = assign_folds(table, folds=settings.folds, seed=seed)
    table = table.assign(fold=folds)
    if len(others):
        table = pd.concat([table, others], ignore_index=True)
    if KNOWN_CLASSES in train.attrs and augment.copies is None:
        augment = AugmentSettings(copies=["crop"])  # the model knows what channels do already
    return add_copies(table, augment, seed, few_copies), notes


def limit_session_length(sessions: pd.DataFrame, audio: AudioSettings) -> AudioSettings:
    """The settings for new recordings: sessions no longer than any that trained the model.

    The calibration knows nothing of longer ones, and they would blur a change of language.
    """
    longest = max(sessions["speech_seconds"].max() / LONGEST_SESSION, _LEAST_SESSION_SECONDS)
    return audio.model_copy(update={"session_seconds": min(audio.session_seconds, longest)})


def make_test_sessions(
    test: pd.DataFrame, cuts: pd.DataFrame, train: pd.DataFrame, audio: AudioSettings, cache: Cache
) -> pd.DataFrame:
    """Cut as `identify` would. A recording short enough to be one session is cut already."""
    long = test[_speech_seconds(cuts, test) > LONGEST_SESSION * audio.session_seconds]
    cuts = pd.concat(
        [cuts[~cuts["row"].isin(long.index)], cut_recordings(long, audio, cache).sessions]
    )
    return describe_sessions(test, cuts, train, cache)
