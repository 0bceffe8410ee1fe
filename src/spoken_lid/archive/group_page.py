"""The report of a grouping: a map, and each group's most and least typical recordings to play."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from spoken_lid.archive.grouping import Groups
from spoken_lid.core.arrays import Array
from spoken_lid.parameters.report import ReportSettings
from spoken_lid.reporting.figures import map_figure
from spoken_lid.reporting.pages import Page, render
from spoken_lid.reporting.playlist import Playlist

_MOST_TYPICAL = 3
_MOST_GROUPS = 100


def group_page(found: Groups, table: Path, settings: ReportSettings) -> Page:
    """``table`` is the one in which the reader is to name the groups."""
    rows = found.rows.fillna({"audio_track": -1, "channel": -1}).assign(line=found.rows.index + 2)
    playlist, players = Playlist(table, settings), {}
    for number, own in rows[rows["group"] <= _MOST_GROUPS].groupby("group"):
        own = own.sort_values("typicality", ascending=False, kind="stable")
        players[number] = playlist.add(pd.concat([own[:_MOST_TYPICAL], own[_MOST_TYPICAL:][-1:]]))
    numbers = rows.loc[found.sample.index, "group"].to_numpy(int)
    html = render(
        "groups.html",
        title="Recordings grouped by language",
        notes=[],
        settings=settings,
        table=table.name,
        total=len(rows),
        failed=len(found.errors),
        groups=found.groups,
        players=players,
        most_typical=_MOST_TYPICAL,
        map=map_figure(_places(found.sample.to_numpy()), numbers) if len(numbers) > 4 else None,
        mapped=len(numbers),
    )
    return Page(html, playlist)


def _places(vectors: Array) -> Array:
    """(vectors, 2) by t-SNE."""
    distances = np.sqrt((1 - vectors @ vectors.T).clip(0))
    perplexity = min(15, len(vectors) / 3)
    tsne = TSNE(perplexity=perplexity, metric="precomputed", init="random", random_state=0)
    return tsne.fit_transform(distances)
