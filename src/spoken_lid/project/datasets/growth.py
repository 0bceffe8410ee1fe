"""What ``train --from`` reads."""

from pathlib import Path

import pandas as pd

from spoken_lid.corpora import read_corpus
from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.formats.language_names import language_code
from spoken_lid.project.datasets.sources import CorpusDataset, Source
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.recognizer import Recognizer


class ModelDataset(Source):
    """A model file, or a ready model by name."""

    def load(self) -> Model:
        if not self.location:
            raise ParameterError("set grow.model to the model to add to, such as ready")
        return Recognizer.load(str(self.location)).model


class AddedCorpusDataset(CorpusDataset):
    """A corpus that may also be the folder of a single language, named for it."""

    def load(self) -> pd.DataFrame:
        if not self.location:
            raise ParameterError("set corpus.path to the speech to add")
        folder = Path(self.location).resolve()
        rows = read_corpus(folder, self.settings, labelled=False)
        named = set(rows["language"]) - {""}
        has_speaker_folders = language_code(folder.name) and not any(map(language_code, named))
        is_one_language = not named or (has_speaker_folders and _are_folders(named, folder))
        if folder.is_dir() and is_one_language:
            speakers = rows["language"].mask(rows["language"] == "", rows["speaker"])
            return rows.assign(language=folder.name, speaker=speakers)
        if (unlabelled := rows["language"] == "").any():
            raise CorpusError(f"{folder} gives no language for {rows['path'][unlabelled.idxmax()]}")
        return rows


def _are_folders(names: set[str], folder: Path) -> bool:
    return all((folder / name).is_dir() for name in names)
