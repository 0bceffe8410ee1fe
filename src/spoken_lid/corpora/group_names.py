"""The names that a user has typed in the table of ``spoken-lid group``."""

import logging

import pandas as pd
from pydantic import TypeAdapter

from spoken_lid.audio.mixture import Piece
from spoken_lid.corpora.manifest import label_key, some_of
from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import cell_error

logger = logging.getLogger(__name__)


def is_table_of_groups(table: pd.DataFrame) -> bool:
    """Other manifests have a column named group too, which may hold anything."""
    return "group" in table and ("closest" in table or "typicality" in table)


def named_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a name, of their own or from their group.

    A name stands for its whole group, unless the user seems to have gone through the group row by
    row: it has several names, or most of its rows have one. A mark such as ? leaves a row out.
    """
    source, groups = table.attrs["source"], table["group"]
    is_number = groups.str.fullmatch(r"[\d.,]*")
    typed = table["language"].mask((table["language"] == "") & ~is_number, groups)
    is_name = typed.map(lambda cell: any(map(str.isalnum, cell))).astype(bool)
    names = typed.where(is_name & ((groups != "") | (table.get("error", "") == "")))
    for group, own in names.groupby(groups.where(groups != "")):
        given, blank = own.dropna(), own.index[typed[own.index] == ""]
        if given.empty or blank.empty:
            continue
        if len(set(map(label_key, given))) == 1 and len(given) <= len(blank):
            names[blank] = given.iloc[0]
        else:
            logger.warning(
                "Group %s is named row by row (%s), so its %d blank rows are left out.",
                *(group, some_of(given.unique()), len(blank)),
            )
    if (named := table.assign(language=names)[names.notna()]).empty:
        raise CorpusError(f"{source} names no group; type a group's name in the column language")
    logger.info("%s names %d of its %d recordings.", source, len(named), len(table))
    return named


def with_pieces(table: pd.DataFrame, *, apart: bool) -> pd.DataFrame:
    """Check the rows whose audio is put together from ``pieces``, as a Lhotse cut's may be.

    Training reads only files, so ``apart`` gives each piece a row, and keeps them in one fold.
    """
    rows, lines = [], []
    for line, row in table[table["pieces"] != ""].iterrows():
        try:
            for piece in TypeAdapter(list[Piece]).validate_json(row["pieces"]):
                stretch = dict(zip(("path", "channel", "start", "end"), piece, strict=False))
                rows.append(dict(row) | stretch | {"recording": row["path"]})
                lines.append(line)
        except ValueError:
            raise cell_error(table["pieces"], line, "has been edited; delete the row") from None
    if not apart:
        return table
    parts = [table[table["pieces"] == ""], pd.DataFrame(rows, lines)]
    return pd.concat(parts).drop(columns="pieces").sort_index(kind="stable")
