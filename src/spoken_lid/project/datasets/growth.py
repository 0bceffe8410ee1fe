"""What ``train --from`` reads."""

import pandas as pd

from spoken_lid.corpora.one_language import read_added_corpus
from spoken_lid.errors import ParameterError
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
        return read_added_corpus(self.location, self.settings)
