"""What a run writes into its experiment's folder."""

import base64
import json
import re
import shutil
from pathlib import Path
from typing import Any, NewType
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
from kedro.io import AbstractDataset
from matplotlib.figure import Figure
from scipy import sparse

from spoken_lid.core import storage
from spoken_lid.core.arrays import Matrix
from spoken_lid.core.cache import Records
from spoken_lid.core.files import atomic_path, write_text
from spoken_lid.formats.tables import read_table, write_csv
from spoken_lid.stages.session_table import SessionTable

# kedro-viz tells the kinds of preview by these names.
TablePreview = NewType("TablePreview", dict[str, Any])
ImagePreview = NewType("ImagePreview", str)


def escape_path(path: Path) -> str:
    """A folder as text for these datasets, in which Kedro sees no pattern or interpolation."""
    return re.sub(r"[{}%]", lambda match: quote(match[0]), path.as_posix())


class _File(AbstractDataset[Any, Any]):
    def __init__(self, filepath: str, metadata: dict[str, Any] | None = None) -> None:
        self.path = Path(unquote(filepath))
        self.metadata = metadata

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self.path}

    def _exists(self) -> bool:
        return self.path.exists()


class StoredDataset(_File):
    """Fitted objects and arrays, in the format of `storage`."""

    def load(self) -> Any:
        return storage.load(self.path)

    def save(self, data: Any) -> None:
        storage.save(data, self.path)


class TableDataset(_File):
    """A DataFrame as Parquet."""

    def load(self) -> Any:
        return pd.read_parquet(self.path)

    def save(self, data: Any) -> None:
        with atomic_path(self.path) as scratch:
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
        TableDataset(escape_path(self.path)).save(pd.DataFrame({"record": data.paths}, dtype=str))


class CsvDataset(_File):
    """A table for people, safe to open in a spreadsheet. Columns of ``numbers`` load as floats."""

    def __init__(self, numbers: list[str] | None = None, **file: Any) -> None:
        super().__init__(**file)
        self.numbers = numbers or []

    def load(self) -> pd.DataFrame:
        table = read_table(self.path).reset_index(drop=True)
        return table.assign(**{name: pd.to_numeric(table[name]) for name in self.numbers})

    def save(self, data: pd.DataFrame) -> None:
        write_csv(data, self.path)

    def preview(self, nrows: int = 20) -> TablePreview:
        return _preview(self.load().head(nrows))


class VectorsDataset(_File):
    """Dense vectors as a memory-mapped ``.npy``, or sparse ones in SciPy's format."""

    def load(self) -> Matrix:
        vectors = np.load(self.path, mmap_mode="r")
        return (
            np.asarray(vectors) if isinstance(vectors, np.ndarray) else sparse.load_npz(self.path)
        )

    def save(self, data: Matrix) -> None:
        with atomic_path(self.path) as scratch:
            if isinstance(data, np.memmap) and data.filename:
                try:  # experiments with the same vectors share the disk space
                    scratch.hardlink_to(data.filename)
                except OSError:
                    shutil.copyfile(data.filename, scratch)
            else:
                with scratch.open("wb") as file:
                    sparse.save_npz(file, data, compressed=False)


class TextDataset(_File):
    def load(self) -> Any:
        return self.path.read_text(encoding="utf-8")

    def save(self, data: Any) -> None:
        write_text(self.path, data)


class TextFolderDataset(_File):
    """Texts by name, one ``.txt`` file each."""

    def load(self) -> dict[str, str]:
        return {path.stem: path.read_text(encoding="utf-8") for path in self.path.glob("*.txt")}

    def save(self, data: dict[str, str]) -> None:
        for name, text in data.items():
            write_text(self.path / f"{name}.txt", text)


class JsonDataset(_File):
    def load(self) -> Any:
        return json.loads(self.path.read_text(encoding="utf-8"))

    def save(self, data: Any) -> None:
        write_text(self.path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")


class FigureDataset(_File):
    """A Matplotlib figure, saved and loaded as PNG."""

    def load(self) -> bytes:
        return self.path.read_bytes()

    def save(self, data: Figure) -> None:
        with atomic_path(self.path) as scratch:
            data.savefig(scratch, format="png", dpi=120)

    def preview(self) -> ImagePreview:
        return ImagePreview(base64.b64encode(self.load()).decode())


def _preview(table: pd.DataFrame) -> TablePreview:
    return TablePreview(table.round(4).astype(str).fillna("").to_dict(orient="split"))
