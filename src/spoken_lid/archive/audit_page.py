"""The report of an audit: the doubtful recordings, each with a player."""

import numpy as np

from spoken_lid.archive.audit import Audit
from spoken_lid.core.files import AnyPath
from spoken_lid.parameters.report import ReportSettings
from spoken_lid.reporting.pages import Page, render
from spoken_lid.reporting.playlist import PLAYERS, Playlist

_FEWEST_LISTED = 20


def audit_page(audit: Audit, title: str, corpus: AnyPath, settings: ReportSettings) -> Page:
    # The rest of a flag may hold a full path.
    rows = audit.rows.assign(flag=audit.rows["flag"].str.replace(r":.*", "", regex=True))
    scored = rows.dropna(subset="probability")
    count = min(max(round(1.5 * audit.wrong_labels), _FEWEST_LISTED), PLAYERS)
    is_listed = (scored["flag"] != "") | (np.arange(len(scored)) < count)
    playlist = Playlist(corpus, settings)
    doubt = (1 - scored["probability"]).groupby(scored["truth"])
    html = render(
        "audit.html",
        title=title,
        notes=audit.notes,
        settings=settings,
        scored=len(scored),
        wrong=audit.wrong_labels,
        flags=scored["flag"].value_counts().drop("", errors="ignore").to_dict(),
        players=PLAYERS,
        suspects=playlist.add(scored[is_listed]),
        unscored=playlist.add(rows.drop(index=scored.index)),
        by_label=doubt.agg(labels="size", wrong="sum", rate="mean").sort_values("rate")[::-1],
    )
    return Page(html, playlist)
