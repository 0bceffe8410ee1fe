"""Matching the labels of added speech to a model's, and whether the speech bears that out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from spoken_lid.corpora.manifest import KNOWN_CLASSES, class_labels, some_of, target_labels
from spoken_lid.corpora.spelling import in_known_languages, spelt_as
from spoken_lid.errors import CorpusError
from spoken_lid.formats.language_names import english_name
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.recognition.growth import growing_part
from spoken_lid.recognition.model import Model
from spoken_lid.reporting.trials import SCORE, scored_languages

_WORST_RANK = 5
_ONE_LANGUAGE_CORRELATION = 0.75
_LEAST_LANGUAGES = 30  # for that correlation to mean anything
_OVERRIDE = "--params grow.trust_labels=true"


def match_labels(base: Model, corpus: pd.DataFrame) -> tuple[pd.DataFrame, AudioSettings]:
    """The corpus in the model's spellings, with its own as ``given``; and how the model hears."""
    calibration = growing_part(base).calibration
    known = dict(zip(calibration.classes, calibration.class_targets, strict=True))
    rows = in_known_languages(corpus, calibration.targets)
    rows = rows.assign(
        given=corpus["language"],
        label=spelt_as(class_labels(rows), known),
        truth=spelt_as(target_labels(rows, base.target), calibration.targets),
        split=rows["split"].where(rows["split"] == "test", "train"),
    )
    for label, truth in rows[["label", "truth"]].drop_duplicates().to_numpy():
        if known.get(label, truth) != truth:
            raise CorpusError(f"the model has {label} under {known[label]}; rename it")
    rows.attrs = {KNOWN_CLASSES: known}
    return rows, base.audio


def named(label: str) -> str:
    name = english_name(label)
    return f"{label} ({name})" if name and name.casefold() != label.casefold() else label


def check_labels(trials: pd.DataFrame, speech_seconds: Mapping[str, float]) -> None:
    """Refuse labels that the speech speaks against, from the base model's trials of that speech.

    A short label is often another language's code by chance, or a speaker's name. The model cannot
    judge a language in which it has no ``speech_seconds`` of training.
    """
    languages = scored_languages(trials)
    scores = trials[[SCORE + name for name in languages]].set_axis(languages, axis=1)
    means = scores.groupby([trials["given"], trials["truth"]]).mean()
    for (given, truth), own in means.iterrows():
        # A language that the model is poor at still comes near the top, unlike a namesake.
        likeliest = own.nlargest(np.clip(len(languages) // 10, 1, _WORST_RANK)).index
        if speech_seconds.get(truth) and truth not in likeliest:
            raise CorpusError(
                f"the label {given} would add to {named(truth)}, but the model takes its speech "
                f"for {named(likeliest[0])}. If it is another language, give it a longer label; "
                "if it is a speaker's folder, give --language NAME; and if the label is right, "
                f"give {_OVERRIDE}"
            )
    pairs = zip(trials["given"], trials["path"], strict=True)
    is_flat = np.array([f"/{given}/" in path for given, path in pairs]) & (trials["speaker"] == "")
    folders = scores[is_flat & ~trials["truth"].isin(languages)].groupby(trials["given"]).mean()
    if (
        len(folders) < 2
        or len(languages) < _LEAST_LANGUAGES
        or all(map(english_name, folders.index))
    ):
        return
    # Speakers of one language resemble the same known languages.
    if np.corrcoef(folders)[np.triu_indices(len(folders), 1)].mean() > _ONE_LANGUAGE_CORRELATION:
        raise CorpusError(
            f"the folders {some_of(folders.index)} would be languages, but sound like one. If "
            f"they are speakers, give --language NAME; and if they are languages, give {_OVERRIDE}"
        )
