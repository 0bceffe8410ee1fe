"""Checking a corpus for unreadable audio, leaks between splits and classes too small to train."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spoken_lid.corpora.headers import inspect_files
from spoken_lid.corpora.manifest import KNOWN_CLASSES, SPLITS, class_labels, some_of, target_labels
from spoken_lid.corpora.splits import find_leaks, merge_dev
from spoken_lid.errors import CorpusError
from spoken_lid.formats.labels import is_label_file, parse_phones
from spoken_lid.formats.text import printable
from spoken_lid.parameters.corpus import CorpusSettings

_OVERSHOOT_SECONDS = 0.5
_ROWS_LISTED = 50
_UNEVEN_SHARE = 0.3
_LEAST_SECONDS = 10
# A class is scarce if it has both fewer recordings and fewer seconds than these.
_AMPLE_RECORDINGS, _AMPLE_SECONDS = 10, 60
_UNEVEN_RATIO = 10


class Problem(NamedTuple):
    message: str
    fatal: bool = False


@dataclass(frozen=True)
class CorpusReport:
    """What `check_corpus` found. ``str`` gives it as text."""

    table: pd.DataFrame
    """Usable recordings, minutes and speakers, a row for each language and split."""
    problems: list[Problem]
    unusable: pd.DataFrame
    """The ``path`` and ``reason`` of each row to skip, under the manifest's index."""
    usable: pd.DataFrame
    """The other rows of the manifest. Copies of a file share a ``recording``, and so a fold."""
    damaged: pd.DataFrame
    """The ``path`` and ``reason`` of each usable row of which some audio was not heard."""
    files: pd.DataFrame
    """What the files' headers say, which a second check of the same files can reuse."""

    @property
    def needs_narrow_band(self) -> bool:
        """Whether some languages have far more narrow-band recordings than others."""
        train = self.usable["split"] == "train"
        rates = self.usable["path"].map(self.files["sample_rate"])
        shares = (rates < 16000)[train].groupby(self.usable["language"]).mean()
        return bool(shares.max() - shares.min() >= _UNEVEN_SHARE)

    @property
    def ok(self) -> bool:
        return not any(problem.fatal for problem in self.problems)

    def raise_if_fatal(self) -> None:
        if fatal := [problem.message for problem in self.problems if problem.fatal]:
            raise CorpusError("; also, ".join(fatal))

    def __str__(self) -> str:
        table = self.table.rename(columns=lambda name: name.replace("_", " "))
        blocks = [table.to_string(index=False, float_format="%.1f")] if len(table) else []
        for title, rows in (("Skipped:", self.unusable), ("Heard in part:", self.damaged)):
            if len(rows := rows.drop_duplicates()):
                lines = [printable(f"  {p}: {why}") for p, why in rows.to_numpy()[:_ROWS_LISTED]]
                rest = [f"  and {len(rows) - len(lines)} more"] if len(rows) > len(lines) else []
                blocks.append("\n".join([title, *lines, *rest]))
        lines = [f"{'Error' if fatal else 'Warning'}: {text}" for text, fatal in self.problems]
        return "\n\n".join([*blocks, "\n".join(map(printable, lines)) or "No problems found."])


def check_corpus(
    manifest: pd.DataFrame,
    settings: CorpusSettings | None = None,
    *,
    training: bool = True,
    unreadable: Mapping[Hashable, str] | None = None,
    damaged: Mapping[Hashable, Sequence[str]] | None = None,
    files: pd.DataFrame | None = None,
) -> CorpusReport:
    """Check a manifest against its audio files' headers.

    A caller that has decoded the audio may add a ``speech_seconds`` column, and give by index the
    reason why a row proved ``unreadable`` and the warnings about one that is ``damaged``. With an
    earlier report's ``files``, no header is read again. Without ``training``, what matters only to
    training is not checked. Nor are the sizes of classes that are added to a model.
    """
    settings = settings or CorpusSettings()
    if files is None:
        files = inspect_files(manifest["path"].unique().tolist())
    rows = merge_dev(manifest) if settings.merge_dev else manifest
    rows = rows.reset_index(drop=True)
    audio = files.loc[rows["path"]].reset_index(drop=True)
    reasons = audio["fault"].mask(
        (rows["start"] >= audio["seconds"]) & (audio["fault"] == ""),
        "the start is past the end of the file (times are in seconds)",
    )
    late = pd.Series([(unreadable or {}).get(label, "") for label in manifest.index], dtype=str)
    reasons = reasons.mask(reasons == "", late)
    problems = [
        *_unreadable_share(rows, reasons, settings),
        *_bad_references(rows[reasons == ""], audio[reasons == ""]),
        *(Problem(leak, fatal=True) for leak in find_leaks(rows) if training),
    ]
    stretches = rows[["path", "split", "language", "test_set", "channel"]].assign(
        original=audio["original"],
        track=rows.get("audio_track", ""),
        channel=rows["channel"].where(audio["channels"] > 1, -1),
        start=rows["start"].fillna(0).clip(lower=0),
        end=np.fmin(rows["end"], audio["seconds"]),
    )
    if training:
        problems += _shared_audio(stretches[reasons == ""])
    repeats = _repeats(stretches[reasons == ""])
    reasons[repeats.index] = repeats
    if len(repeats):
        problems.append(Problem(f"{len(repeats)} rows repeat other audio and are skipped"))
    if "speech_seconds" in rows and (mute := (reasons == "") & (rows["speech_seconds"] == 0)).any():
        reasons[mute] = "no speech"
        problems.append(Problem(f"{mute.sum()} rows hold no speech and are skipped"))
    keep = (reasons == "").to_numpy()
    if KNOWN_CLASSES in manifest.attrs:
        problems += _unlearnable(rows, keep, manifest.attrs[KNOWN_CLASSES].values())
    elif training:
        problems += _untrainable(rows, keep, settings)
        problems += _scarce(rows[keep], (stretches["end"] - stretches["start"])[keep])
        problems += _telling_rates(rows[keep], audio["sample_rate"][keep])
    warnings = [" ".join((damaged or {}).get(label, ())) for label in manifest.index]
    partly_heard = manifest[["path"]].assign(reason=warnings)[keep].query("reason != ''")
    if len(partly_heard):
        message = f"{len(partly_heard)} recordings are heard only in part, such as "
        problems.append(Problem(message + ": ".join(partly_heard.iloc[0])))
    is_copy = ((rows["recording"] == rows["path"]) & (audio["original"] != rows["path"])).to_numpy()
    recording = manifest["recording"].mask(is_copy, audio["original"].to_numpy())
    return CorpusReport(
        table=_summary(rows[keep], (stretches["end"] - stretches["start"])[keep]),
        problems=sorted(problems, key=lambda problem: not problem.fatal),
        unusable=manifest[["path"]].assign(reason=reasons.to_numpy())[~keep],
        usable=manifest.assign(recording=recording)[keep],
        damaged=partly_heard,
        files=files,
    )


def _summary(rows: pd.DataFrame, seconds: pd.Series) -> pd.DataFrame:
    by = [rows["language"], rows["split"].astype(pd.CategoricalDtype(list(SPLITS)))]
    columns = {"recordings": seconds.groupby(by).size()}
    columns["audio_minutes"] = seconds.groupby(by).sum() / 60
    if "speech_seconds" in rows:
        columns["speech_minutes"] = rows["speech_seconds"].astype(float).groupby(by).sum() / 60
    columns["speakers"] = rows["speaker"].replace("", None).groupby(by).nunique()
    return pd.DataFrame(columns).reset_index().astype({"split": str})


def _unreadable_share(
    rows: pd.DataFrame, reasons: pd.Series, settings: CorpusSettings
) -> Iterator[Problem]:
    failed = reasons != ""
    if not failed.any():
        return
    first = failed.idxmax()
    message = (
        f"{failed.sum()} of {len(rows)} recordings cannot be read, "
        f"such as {rows['path'][first]} ({reasons[first]})"
    )
    if failed.mean() > settings.max_skipped_share:
        limit = f"corpus.max_skipped_share, now {settings.max_skipped_share:g}"
        yield Problem(f"{message}; mend or remove them, or raise {limit}", fatal=True)
    else:
        yield Problem(f"{message}; they are skipped")


def _bad_references(rows: pd.DataFrame, audio: pd.DataFrame) -> Iterator[Problem]:
    """Channels, times and label files that the manifest names and that do not exist."""
    if (absent := rows["channel"] >= audio["channels"]).any():
        row = rows.loc[absent.idxmax()]
        message = f"{row['path']} has no channel {row['channel']}; channels count from 0"
        yield Problem(message, fatal=True)
    if (overshoot := rows["end"] > audio["seconds"] + _OVERSHOOT_SECONDS).any():
        paths = some_of(rows["path"][overshoot].unique(), 3)
        yield Problem(
            f"stretches run past the end of {paths}, and are cut short (times are in seconds)"
        )
    try:
        for cell, path, channel in zip(rows["phones"], rows["path"], rows["channel"], strict=True):
            if is_label_file(cell):
                parse_phones(cell, path, channel)
    except CorpusError as error:
        yield Problem(str(error), fatal=True)


def _shared_audio(stretches: pd.DataFrame) -> Iterator[Problem]:
    """The same sound in two splits: copies of a file, or overlapping stretches of one."""
    spread = stretches[stretches.groupby("original")["split"].transform("nunique") > 1]
    found = []
    for _, same in spread.sort_values("start").groupby("original"):
        reach: dict[str, float] = {}
        overlaps = False
        for split, start, end in same[["split", "start", "end"]].to_numpy():
            overlaps |= any(start < until for other, until in reach.items() if other != split)
            reach[split] = max(reach.get(split, 0), end)
        if overlaps or same["path"].nunique() > 1:
            found.append(" = ".join(dict.fromkeys(same["path"] + " (" + same["split"] + ")")))
    if found:
        message = f"duplicate audio on both sides of a split: {some_of(found, 3)}; keep one of each"
        yield Problem(message, fatal=True)


def _repeats(stretches: pd.DataFrame) -> pd.Series:
    """The reason to skip each row that repeats another of its split."""
    same = stretches.groupby(["original", "track", "channel", "start", "end", "split", "test_set"])
    is_disputed = same["language"].transform("nunique") > 1
    reasons = "a duplicate of " + same["path"].transform("first").astype(str)
    reasons = reasons.mask(is_disputed, "duplicate audio that is labelled as different languages")
    return reasons[is_disputed | (same.cumcount() > 0)]


def _untrainable(
    rows: pd.DataFrame, keep: np.ndarray, settings: CorpusSettings
) -> Iterator[Problem]:
    rows = rows.assign(label=class_labels(rows), truth=target_labels(rows, settings.target))
    train = rows[keep & (rows["split"] == "train")]
    classes, targets = set(train["label"].unique()), set(train["truth"].unique())
    if lost := set(rows.loc[rows["split"] == "train", "label"].unique()) - classes:
        yield Problem(f"no training audio is usable for {some_of(sorted(lost))}", fatal=True)
    elif len(targets) < 2:
        found = f"only {min(targets)}" if targets else "no rows"
        message = f"training needs two {settings.target}s or more, and the train split has {found}"
        yield Problem(message, fatal=True)
    for split, column, wanted, remedy in (
        ("dev", "label", classes, "add some, or set corpus.merge_dev=true"),
        ("calibration", "truth", targets, "add some, or move its rows to train"),
    ):
        present = set(rows.loc[keep & (rows["split"] == split), column].unique())
        if present and (absent := sorted(wanted - present)):
            yield Problem(f"the {split} split has no {some_of(absent)}; {remedy}", fatal=True)
    if targets and (unseen := sorted(set(rows["truth"][keep].unique()) - targets)):
        yield Problem(f"{some_of(unseen)} never trained, so scored as out of set")
    speakers = train.groupby("label")["speaker"].agg(["nunique", "max"])
    if len(alone := speakers.index[(speakers["nunique"] == 1) & (speakers["max"] != "")]):
        yield Problem(
            f"only one speaker in {some_of(alone)}: the model may learn the voice and not the "
            "language, and the estimate is optimistic"
        )
    if len(unnamed := speakers.index[speakers["max"] == ""]):
        yield Problem(
            f"no speaker labels in {some_of(unnamed)}: one voice may be in several folds, "
            "which makes the estimate optimistic"
        )


def _unlearnable(rows: pd.DataFrame, keep: np.ndarray, known: Iterable[str]) -> Iterator[Problem]:
    """Test rows alone, in a language that the model knows, show what the addition costs it."""
    trained = set(rows["truth"][keep & (rows["split"] != "test")])
    only_tests = rows["truth"].isin(known if trained else []) & (rows["split"] == "test")
    if silent := sorted(set(rows["truth"][~only_tests]) - trained):
        yield Problem(f"there is no training speech for {some_of(silent)}", fatal=True)


def _scarce(rows: pd.DataFrame, seconds: pd.Series) -> Iterator[Problem]:
    """Classes with too little audio to learn from, or with far less than another."""
    train = seconds[rows["split"] == "train"].groupby(class_labels(rows))
    totals, counts = train.sum().sort_values(), train.size()

    def described(labels: Iterable[str]) -> str:
        return some_of(f"{x} ({counts[x]} recordings, {totals[x]:.0f} s)" for x in labels)

    is_few = (counts[totals.index] < _AMPLE_RECORDINGS) & (totals < _AMPLE_SECONDS)
    if len(scarce := totals.index[is_few | (totals < _LEAST_SECONDS)]):
        yield Problem(
            f"training audio is scarce in {described(scarce)}, so the model and its estimate are "
            f"unreliable; give each class {_AMPLE_RECORDINGS} recordings or more"
        )
    if len(small := totals.index[totals * _UNEVEN_RATIO < totals.max()]):
        yield Problem(
            f"the classes are uneven: {described(totals.index[-1:])} has over {_UNEVEN_RATIO} "
            f"times the training audio of {described(small)}; expect more mistakes in the "
            "smaller ones, or add to them"
        )


def _telling_rates(rows: pd.DataFrame, rates: pd.Series) -> Iterator[Problem]:
    """Warn of a sample rate that is common in one language and rare in another."""
    train = rows["split"] == "train"
    shares = pd.crosstab(rows["language"][train], rates[train], normalize="index")
    for rate, share in shares.items():
        if share.max() - share.min() >= 0.7:
            yield Problem(
                f"the sample rate gives the language away: {rate} Hz is {share.max():.0%} of "
                f"{share.idxmax()} and {share.min():.0%} of {share.idxmin()}; the model may learn "
                "the equipment, so record or source every language alike"
            )
            return
