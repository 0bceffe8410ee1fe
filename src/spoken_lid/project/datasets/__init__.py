"""The catalog's dataset types. Each writes atomically, and none uses pickle."""

from spoken_lid.project.datasets.artifacts import (
    CsvDataset,
    FigureDataset,
    JsonDataset,
    RecordsDataset,
    SessionsDataset,
    SpaceDataset,
    StoredDataset,
    TableDataset,
    TextDataset,
    TextFolderDataset,
    VectorsDataset,
)
from spoken_lid.project.datasets.sources import CacheDataset, CorpusDataset, LdcDataset

__all__ = [
    "CacheDataset",
    "CorpusDataset",
    "CsvDataset",
    "FigureDataset",
    "JsonDataset",
    "LdcDataset",
    "RecordsDataset",
    "SessionsDataset",
    "SpaceDataset",
    "StoredDataset",
    "TableDataset",
    "TextDataset",
    "TextFolderDataset",
    "VectorsDataset",
]
