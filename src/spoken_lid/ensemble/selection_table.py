"""Chosen partitions as a table that people can read, edit and use again."""

import numpy as np
import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.manifest import label_key
from spoken_lid.ensemble.dar import Ranking
from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import cell_error, read_table

_SIDES = {"positive": 1, "negative": -1}


def selection_table(ranking: Ranking, classes: list[str]) -> pd.DataFrame:
    """Columns ``rank``, ``positive``, ``negative`` and ``da``."""
    names = np.array(classes)
    sides = {
        side: [" | ".join(names[partition == sign]) for partition in ranking.partitions]
        for side, sign in _SIDES.items()
    }
    ranks = np.arange(1, len(ranking.partitions) + 1)
    return pd.DataFrame({"rank": ranks, **sides, "da": ranking.abilities.round(6)})


def read_selection(path: AnyPath, classes: list[str]) -> Ranking:
    """The partitions of such a table, in the order of its rows."""
    table = read_table(path, required=list(_SIDES))
    numbers = {label_key(name): number for number, name in enumerate(classes)}
    partitions = np.zeros((len(table), len(classes)), np.int8)
    for side, sign in _SIDES.items():
        for partition, (line, cell) in zip(partitions, table[side].items(), strict=True):
            for name in map(label_key, cell.split("|")):
                if name not in numbers:
                    raise cell_error(table[side], line, f"must name some of {', '.join(classes)}")
                if partition[numbers[name]] == -sign:
                    raise cell_error(table[side], line, f"has {name}, as the other side does")
                partition[numbers[name]] = sign
    if unused := np.array(classes)[~partitions.any(axis=0)].tolist():
        raise CorpusError(f"{path}: no partition has {', '.join(unused)}; select on this corpus")
    return Ranking(partitions, np.full(len(partitions), np.nan))
