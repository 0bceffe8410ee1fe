"""The catalog's dataset types. Each writes atomically, and none uses pickle."""

import base64
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NewType
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
from kedro.io import AbstractDataset, AbstractVersionedDataset, DatasetError, Version
from kedro.io.core import VersionNotFoundError
from matplotlib.figure import Figure
from scipy import sparse

from spoken_lid.core import storage
from spoken_lid.core.arrays import Matrix
from spoken_lid.core.cache import Cache, Records, is_sound
from spoken_lid.core.files import atomic_path, refuse_url, write_text
from spoken_lid.corpora import read_corpus
from spoken_lid.corpora.layouts.ldc import LDC_READERS
from spoken_lid.corpora.one_language import read_added_corpus
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.errors import ParameterError
from spoken_lid.formats.tables import read_table, write_csv
from spoken_lid.parameters.corpus import CorpusSettings
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.reporting.pages import Page
from spoken_lid.stages.session_table import SessionTable

# kedro-viz tells the kinds of preview by these names.
TablePreview = NewType("TablePreview", dict[str, Any])
ImagePreview = NewType("ImagePreview", str)


def escape_path(path: Path) -> str:
    """A folder as text for these datasets, in which Kedro sees no pattern or interpolation."""
    return re.sub(r"[{}%]", _quoted, path.as_posix())


def _quoted(match: re.Match[str]) -> str:
    return quote(match[0], safe="")


class RunFile(AbstractVersionedDataset[Any, Any]):
    """A file in the experiment's folder, which a catalog may make ``versioned``."""

    def __init__(
        self, filepath: str, version: Version | None = None, metadata: dict[str, Any] | None = None
    ) -> None:
        refuse_url(filepath)
        super().__init__(PurePosixPath(unquote(filepath)), version, glob_function=_glob_versions)
        self.metadata = metadata

    @property
    def path(self) -> Path:
        """The file that `load` reads."""
        return Path(self._get_load_path())

    @property
    def save_path(self) -> Path:
        return Path(self._get_save_path())

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath, "version": self._version}

    def _exists(self) -> bool:
        with suppress(VersionNotFoundError):
            return self.path.exists()
        return False


def _glob_versions(pattern: str) -> list[str]:
    """Kedro's pattern is FILE/*/NAME, and any other wildcard in it is only part of a name."""
    return [str(folder / Path(pattern).name) for folder in Path(pattern).parents[1].glob("*")]


class StoredDataset(RunFile):
    """Fitted objects and arrays, in the format of `storage`."""

    def load(self) -> Any:
        return storage.load(self.path)

    def save(self, data: Any) -> None:
        storage.save(data, self.save_path)


class TableDataset(RunFile):
    """A DataFrame as Parquet."""

    def load(self) -> Any:
        return pd.read_parquet(self.path)

    def save(self, data: Any) -> None:
        with atomic_path(self.save_path) as scratch:
            data.to_parquet(scratch)

    def preview(self, nrows: int = 10) -> TablePreview:
        return _preview(pd.read_parquet(self.path).head(nrows))


class SessionsDataset(TableDataset):
    """A table of sessions, loaded as `SessionTable`."""

    def load(self) -> SessionTable:
        return SessionTable.from_table(pd.read_parquet(self.path))


class RecordsDataset(TableDataset):
    """Where in the cache each session's record is."""

    def load(self) -> Records:
        return Records(pd.read_parquet(self.path)["record"].tolist())

    def save(self, data: Records) -> None:
        TableDataset(escape_path(self.save_path)).save(
            pd.DataFrame({"record": data.paths}, dtype=str)
        )


class CsvDataset(RunFile):
    """A table for people, safe to open in a spreadsheet. Columns of ``numbers`` load as floats."""

    def __init__(self, numbers: list[str] | None = None, **file: Any) -> None:
        super().__init__(**file)
        self.numbers = numbers or []

    def load(self) -> pd.DataFrame:
        table = read_table(self.path).reset_index(drop=True)
        return table.assign(**{name: pd.to_numeric(table[name]) for name in self.numbers})

    def save(self, data: pd.DataFrame) -> None:
        write_csv(data, self.save_path)

    def preview(self, nrows: int = 20) -> TablePreview:
        return _preview(self.load().head(nrows))


class VectorsDataset(RunFile):
    """Dense vectors as a memory-mapped ``.npy``, or sparse ones in SciPy's format."""

    def load(self) -> Matrix:
        return _read_vectors(self.path)

    def _exists(self) -> bool:
        """SciPy's format has a checksum of its own."""
        return super()._exists() and (_is_sparse(self.path) or is_sound(self.path))

    def save(self, data: Matrix) -> None:
        with atomic_path(self.save_path) as scratch:
            if isinstance(data, np.memmap) and data.filename:
                try:  # experiments with the same vectors share the disk space
                    scratch.hardlink_to(data.filename)
                except OSError:
                    shutil.copyfile(data.filename, scratch)
            else:
                with scratch.open("wb") as file:
                    sparse.save_npz(file, data, compressed=False)


class SpaceDataset(VectorsDataset):
    """The training vectors, kept in memory so that the nodes share one Gram matrix."""

    def __init__(self, sessions: str, **file: Any) -> None:
        super().__init__(**file)
        self.sessions = SessionsDataset(sessions)
        self.space: VectorSpace | None = None

    def load(self) -> VectorSpace:
        if self.space is None:
            self.space = VectorSpace(_read_vectors(self.path), self.sessions.load().train_rows)
        return self.space

    def _release(self) -> None:
        self.space = None


def _read_vectors(path: Path) -> Matrix:
    return sparse.load_npz(path) if _is_sparse(path) else np.asarray(np.load(path, "r"))


def _is_sparse(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK"


class TextDataset(RunFile):
    def load(self) -> Any:
        return self.path.read_text(encoding="utf-8")

    def save(self, data: Any) -> None:
        if isinstance(data, Page):  # which also links the recordings that it plays
            data.save(self.save_path)
        else:
            write_text(self.save_path, data)


class TextFolderDataset(RunFile):
    """Texts by name, one ``.txt`` file each."""

    def load(self) -> dict[str, str]:
        return {unquote(file.stem): file.read_text("utf-8") for file in self.path.glob("*.txt")}

    def save(self, data: dict[str, str]) -> None:
        folder = self.save_path
        written = folder.with_name(f".{folder.name}.json")  # so that only our own files are removed
        for name in json.loads(written.read_bytes()) if written.exists() else []:
            _text_file(folder, name).unlink(missing_ok=True)
        write_text(written, json.dumps(list(data)))
        for name, text in data.items():
            write_text(_text_file(folder, name), text)


def _text_file(folder: Path, name: str) -> Path:
    """The name is a user's text, and may hold a slash."""
    return folder / re.sub(r"[/\\%]", _quoted, f"{name}.txt")


class JsonDataset(RunFile):
    def load(self) -> Any:
        return json.loads(self.path.read_text(encoding="utf-8"))

    def save(self, data: Any) -> None:
        write_text(self.save_path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")


class FigureDataset(RunFile):
    """A Matplotlib figure, saved and loaded as PNG."""

    def load(self) -> bytes:
        return self.path.read_bytes()

    def save(self, data: Figure) -> None:
        with atomic_path(self.save_path) as scratch:
            data.savefig(scratch, format="png", dpi=120)

    def preview(self) -> ImagePreview:
        return ImagePreview(base64.b64encode(self.load()).decode())


def _preview(table: pd.DataFrame) -> TablePreview:
    return TablePreview(table.round(4).astype(str).fillna("").to_dict(orient="split"))


class Source(AbstractDataset[Any, Any]):
    """What a run reads but does not write."""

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
