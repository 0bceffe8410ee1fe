"""What a run reads but does not write."""

from pathlib import Path
from typing import Any

import pandas as pd
from kedro.io import AbstractDataset, DatasetError

from spoken_lid.core.cache import Cache
from spoken_lid.corpora import LDC_READERS, read_corpus
from spoken_lid.corpora.one_language import read_added_corpus
from spoken_lid.errors import ParameterError
from spoken_lid.parameters.corpus import CorpusSettings
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.recognizer import Recognizer


class Source(AbstractDataset[Any, Any]):
    def __init__(self, location: str | None, metadata: dict[str, Any] | None = None) -> None:
        self.location = Path(location).expanduser() if location else None
        self.metadata = metadata

    def save(self, data: Any) -> None:
        raise DatasetError(f"{type(self).__name__} is read-only")

    def _describe(self) -> dict[str, Any]:
        return {"location": self.location}


class CorpusDataset(Source):
    """A corpus in any known layout, as a manifest; empty if there is no location."""

    def __init__(self, settings: dict[str, Any] | None = None, **source: Any) -> None:
        super().__init__(**source)
        self.settings = CorpusSettings.model_validate(settings or {})

    def load(self) -> pd.DataFrame:
        return read_corpus(self.location, self.settings) if self.location else pd.DataFrame()


class LdcDataset(Source):
    """CallFriend or a NIST test set as distributed; empty if there is no location."""

    def __init__(self, corpus: str, **source: Any) -> None:
        super().__init__(**source)
        self.reader = LDC_READERS[corpus]

    def load(self) -> pd.DataFrame:
        return self.reader(self.location) if self.location else pd.DataFrame()


class CacheDataset(Source):
    """The cache that experiments share."""

    def load(self) -> Cache:
        assert self.location is not None
        return Cache(self.location)


class ModelDataset(Source):
    """A model file, or a ready model by name."""

    def load(self) -> Model:
        if not self.location:
            raise ParameterError("set grow.model to the model to add to, such as ready")
        return Recognizer.load(str(self.location), prepare=False).model


class AddedCorpusDataset(CorpusDataset):
    """A corpus that may also be the folder of a single language, named for it."""

    def load(self) -> pd.DataFrame:
        if not self.location:
            raise ParameterError("set corpus.path to the speech to add")
        return read_added_corpus(self.location, self.settings)
