"""Ranking a corpus's recordings by how doubtful their labels are."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid import corpora
from spoken_lid.archive.label_noise import label_posteriors
from spoken_lid.archive.own_output import own_output
from spoken_lid.corpora.listing import Listing
from spoken_lid.corpora.manifest import class_labels, target_labels
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.root import Parameters
from spoken_lid.project.training import DEFAULT_SYSTEM, WORK_DIR, dotted_values, training
from spoken_lid.project.workspace import temporary_work_folder
from spoken_lid.recognition.candidates import UNKNOWN
from spoken_lid.reporting.trials import SCORE, scored_languages

WRONG_LABEL, OTHER_LANGUAGE, RARE_LABEL = "wrong label", "other language", "rare label"
TOO_SHORT = "too short"

# With fewer, a class cannot be both learnt and held out, and is as likely a typing error.
_FEWEST_RECORDINGS = 3
_LEAST_AGREEMENT = 0.75
_LEAST_SECONDS = 1.0
_TRAINING_COLUMNS = ("path", "speaker", "gender", "phones", "recording", "channel", "start", "end")
_FIXED = {"corpus.dev_share": 0, "corpus.max_skipped_share": 1}


@dataclass(frozen=True)
class Audit:
    """What `audit_corpus` found. Print it."""

    table: pd.DataFrame
    """What ``audit --out`` writes: a row for each recording, most doubtful first."""
    rows: pd.DataFrame
    """The manifest in the same order, with ``row`` (its place in the corpus, from 0), ``truth``
    (the label in question), ``suggested``, ``probability``, ``flag`` and the scores."""
    notes: list[str]
    """Caveats about the result."""
    work_folder: Path | None = None
    """Where a copy of the speech was left, if anywhere."""

    @property
    def wrong_labels(self) -> float:
        """The expected number, among the recordings that could be scored."""
        return float((1 - self.rows["probability"]).sum())

    def __str__(self) -> str:
        scored, flags = self.rows["probability"].count(), self.rows["flag"]
        counts = flags[flags != ""].str.replace(r":.*", "", regex=True).value_counts()
        return "\n".join(
            [
                f"Estimated wrong labels: {self.wrong_labels:,.1f} of {scored:,} "
                f"({self.wrong_labels / scored:.1%}).",
                *(f"  {count:6,} flagged: {flag}" for flag, count in counts.items()),
                *self.notes,
                *[f"{self.work_folder} keeps a copy of the speech."] * bool(self.work_folder),
            ]
        )


def audit_corpus(
    corpus: corpora.Corpus,
    systems: str | Sequence[str] | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Audit:
    """What ``spoken-lid audit`` does: judge each label by its cross-validated scores.

    The arguments are those of `train`. The work, which holds a copy of the speech, is deleted,
    unless there is a work folder already or ``parameters`` names one as ``data_dir``.
    """
    values = dotted_values(parameters)
    settings = Parameters().changed(values).corpus
    skip = own_output(corpus) if isinstance(corpus, str | os.PathLike) else lambda _: False
    listing = corpora.list_corpus(corpus, settings, labelled=True, skip=skip)
    target = settings.target
    manifest = corpora.read_corpus(corpus, settings) if listing.memory_column else listing.manifest
    names = systems.split(",") if isinstance(systems, str) else systems or []
    rows = manifest.assign(row=range(len(manifest)), truth=target_labels(manifest, target))
    rows = rows.set_index("row", drop=False).rename_axis(None).drop(columns="line", errors="ignore")
    if listing.lines is not None and listing.kind != "parquet":
        rows["line"] = list(listing.lines)
    values |= {**_FIXED, "corpus.target": target}
    if set(names) <= {DEFAULT_SYSTEM} and "fusion.systems" not in values:
        # Only the recordings themselves are judged, and an encoder does that as well without.
        values.setdefault("augment.copies", [])
    # A cluster's workers could not reach a temporary folder.
    stays = "data_dir" in values or values.get("scheduler") or Path(WORK_DIR).is_dir()
    with (
        nullcontext(values.get("data_dir", WORK_DIR)) if stays else temporary_work_folder() as work,
        training(_training_rows(rows), names, values | {"data_dir": work}, until="trials") as run,
    ):
        trials = run.catalog.load(f"{run.name}.trials")
        skipped, notes = run.catalog.load("skipped"), run.catalog.load("fold_notes")
    judged = judge_labels(trials, rows["truth"])
    rows = rows.drop(columns=judged.columns, errors="ignore").join(judged)
    flags = rows["flag"].fillna(rows["path"].map(_flags(skipped))).fillna("no speech")
    agreement = (judged["suggested"] == rows["truth"][judged.index]).mean()
    if agreement < _LEAST_AGREEMENT:
        notes.append(
            f"The model agrees with only {agreement:.0%} of the labels, so the ranking and the "
            "estimate are rough; more recordings or a more accurate system would help."
        )
    rows = rows.assign(flag=flags, suggested=rows["suggested"].fillna(""))
    rows = rows.sort_values("probability", kind="stable", ignore_index=True)
    return Audit(_table(rows, listing), rows, notes, Path(work) if stays else None)


def judge_labels(trials: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """The scores, ``suggested``, ``probability`` and ``flag`` of each ``audit_row``."""
    languages = np.array(scored_languages(trials))
    trials = trials[trials["speech_seconds"] > 0]
    # A long recording may have a trial in each of several folds.
    by_row = trials.groupby(trials["audit_row"].astype(int))
    scores = by_row[[SCORE + name for name in languages]].mean()
    seconds, out_of_set = by_row[["speech_seconds", "out_of_set"]].mean().to_numpy().T
    given = pd.Index(languages).get_indexer(labels[scores.index])
    known, best = given >= 0, scores.to_numpy().argmax(axis=1)
    # A rare label says only that the language is none of the others.
    right, foreign = out_of_set.copy(), np.zeros(len(given))
    right[known], _, foreign[known] = label_posteriors(
        scores.to_numpy()[known], given[known], seconds[known], out_of_set[known]
    )
    is_foreign = (right < 0.5) & ((foreign > 1 - right - foreign) | (best == given))
    flags = np.select(
        [~known, is_foreign, right < 0.5], [RARE_LABEL, OTHER_LANGUAGE, WRONG_LABEL], ""
    )
    suggested = np.where(flags == OTHER_LANGUAGE, UNKNOWN, languages[best])
    judged = scores.assign(suggested=suggested, probability=right, flag=flags)
    judged["speech_seconds"] = speech = by_row["speech_seconds"].sum()
    # So little speech would pass any label on the strength of the others. In a corpus of single
    # words, though, it is what the scores were calibrated on.
    is_short = (speech < min(_LEAST_SECONDS, speech.median() / 2)) & known
    judged.loc[is_short, ["probability", "flag"]] = np.nan, TOO_SHORT
    return judged


def _training_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Every split as one. A rare label gives way to a common one, so that its rows are scored."""
    classes = class_labels(rows)
    is_common = classes.map(classes.value_counts()) >= _FEWEST_RECORDINGS
    common = rows[is_common]
    if common["truth"].nunique() < 2:
        raise CorpusError(
            f"an audit needs two languages with {_FEWEST_RECORDINGS} labelled recordings each; "
            "to check a corpus of one language, use identify with --out"
        )
    labels = rows[["language", "dialect"]].copy()
    for row, truth in rows.loc[~is_common, "truth"].items():
        alike = common[common["truth"] == truth]
        labels.loc[row] = (alike if len(alike) else common)[[*labels]].value_counts().index[0]
    return rows.filter([*_TRAINING_COLUMNS, "audio_track"]).assign(
        **labels, split="train", audit_row=rows["row"]
    )


def _flags(skipped: pd.DataFrame) -> pd.Series:
    """The flag of each file that training skipped."""
    reasons = skipped.drop_duplicates("path").set_index("path")["reason"]
    is_copy = reasons.str.contains("duplicate")
    flags = ("unreadable: " + reasons).mask(is_copy, "duplicate: " + reasons)
    return flags.mask(reasons == "no speech", "no speech")


def _table(rows: pd.DataFrame, listing: Listing) -> pd.DataFrame:
    """The columns for the user, with each path as the corpus has it."""
    table = rows.assign(language=rows["truth"])
    if listing.path_column:
        typed = [row.get(listing.path_column) for row in listing.rows()]
        pairs = zip((typed[row] for row in rows["row"]), rows["path"], strict=True)
        table["path"] = [own if isinstance(own, str) else found for own, found in pairs]
    columns = ["path", "language", "suggested", "probability", "flag", "row", "speaker", "split"]
    columns += ["channel"] * bool((rows["channel"] >= 0).any())
    columns += [name for name in ("start", "end") if rows[name].notna().any()]
    return table.filter([*columns, "speech_seconds", "line"])
