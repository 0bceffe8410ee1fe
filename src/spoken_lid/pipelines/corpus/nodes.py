import logging
import shutil

import pandas as pd
from filelock import FileLock

from spoken_lid import corpora
from spoken_lid.audio.cutter import LONGEST_SESSION
from spoken_lid.core.cache import Cache, cache_key
from spoken_lid.core.files import file_digest
from spoken_lid.corpora.cutting import cut_recordings, cut_scarce_classes
from spoken_lid.corpora.session_table import add_copies, describe_sessions
from spoken_lid.demo import DEMO_NOTICE, synthesise_corpus
from spoken_lid.formats.labels import LabelIndex
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.back_end import AugmentSettings
from spoken_lid.parameters.corpus import CorpusSettings, LdcSettings
from spoken_lid.parameters.demo import DemoSettings

logger = logging.getLogger(__name__)

_LEAST_SESSION_SECONDS = 8.0


def synthesise_demo(settings: DemoSettings, cache: Cache) -> pd.DataFrame:
    logger.warning(DEMO_NOTICE)
    key = cache_key(synthesise_corpus, settings)
    folder = cache.path("demo", key)
    path = folder / "manifest.csv"

    def digests() -> list[str]:
        return [file_digest(file) for file in sorted(folder.rglob("[!.]*")) if file.is_file()]

    def synthesise() -> list[str]:
        shutil.rmtree(folder, ignore_errors=True)
        synthesise_corpus(folder, settings)
        return digests()

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):  # experiments share the demo
        cache.remember("demo_digests", key, synthesise, lambda known: known == digests())
    manifest, labels = corpora.read_corpus(path), LabelIndex(path.with_name("phones.ctm"))
    phones = [str(labels.path) if labels.find(audio) else "" for audio in manifest["path"]]
    return manifest.assign(phones=phones)


def join_ldc(settings: LdcSettings, *parts: pd.DataFrame) -> pd.DataFrame:
    return corpora.join_ldc(dict(zip(corpora.LDC_READERS, parts, strict=True)), settings)


def find_speech(
    corpus: pd.DataFrame, settings: CorpusSettings, audio: AudioSettings, cache: Cache
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, AudioSettings]:
    """The usable rows, their sessions, the skipped rows with reasons, and how audio was heard."""
    headers = corpora.check_corpus(corpus, settings)
    headers.raise_if_fatal()
    if headers.needs_narrow_band:
        logger.warning("The languages differ in sample rate, so all audio is heard at 8 kHz")
        audio = audio.model_copy(update={"narrow_band": True})
    found = cut_recordings(headers.usable, audio, cache)
    seconds = found.speech_seconds(corpus.index)
    # A test recording in which we find no speech stays, and counts as an error.
    seconds = seconds.mask((seconds == 0) & (corpus["split"] == "test"))
    report = corpora.check_corpus(
        corpus.assign(speech_seconds=seconds),
        settings,
        unreadable=found.unreadable,
        damaged=found.damaged,
        files=headers.files,
    )
    report.raise_if_fatal()
    for problem in report.problems:
        logger.warning(problem.message)
    for path, reason in report.unusable.head(10).to_numpy():
        logger.warning("Skipped %s: %s", path, reason)
    if len(report.unusable) > 10:
        logger.warning("All are listed in the experiment's 02_intermediate/skipped.csv")
    usable = report.usable.drop(columns="speech_seconds").assign(
        label=corpora.class_labels(corpus), truth=corpora.target_labels(corpus, settings.target)
    )
    cuts = cut_scarce_classes(usable, found.sessions, settings.folds, audio, cache)
    return usable, cuts, report.unusable, audio


def split_corpus(manifest: pd.DataFrame, settings: CorpusSettings, seed: int) -> list[pd.DataFrame]:
    """The rows of each of `corpora.SPLITS`."""
    if settings.merge_dev:
        manifest = corpora.merge_dev(manifest)
    if settings.dev_share and not (manifest["split"] == "dev").any():
        manifest = corpora.carve_dev(manifest, settings.dev_share, seed)
    return [manifest[manifest["split"] == split] for split in corpora.SPLITS]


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
) -> tuple[pd.DataFrame, list[str]]:
    """Every session that training may use, with its fold and copies; and notes on the folds."""
    table = describe_sessions(pd.concat([train, dev, calibration]), cuts, train, cache)
    folds, notes = corpora.assign_folds(table, folds=settings.folds, seed=seed)
    table = table.assign(fold=folds)
    if len(others):
        table = pd.concat([table, others], ignore_index=True)
    return add_copies(table, augment, seed), notes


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
    seconds = cuts.groupby("row")["speech_seconds"].sum().reindex(test.index, fill_value=0)
    long = test[seconds > LONGEST_SESSION * audio.session_seconds]
    cuts = pd.concat(
        [cuts[~cuts["row"].isin(long.index)], cut_recordings(long, audio, cache).sessions]
    )
    return describe_sessions(test, cuts, train, cache)
