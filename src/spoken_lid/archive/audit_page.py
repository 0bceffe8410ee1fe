"""The report of an audit: the doubtful recordings, each with a player."""

import pandas as pd

from spoken_lid.archive.audit import Audit
from spoken_lid.core.files import AnyPath
from spoken_lid.parameters.report import ReportSettings
from spoken_lid.reporting.pages import Page, render
from spoken_lid.reporting.playlist import Playlist

_FEWEST_LISTED, _MOST_LISTED, _MOST_UNSCORED = 20, 200, 50


def audit_page(audit: Audit, title: str, corpus: AnyPath, settings: ReportSettings) -> Page:
    scored = audit.rows.dropna(subset="probability")
    unscored = audit.rows.drop(index=scored.index)
    count = min(max(round(1.5 * audit.wrong_labels), _FEWEST_LISTED), _MOST_LISTED)
    listed = pd.concat([scored.head(count), unscored.head(_MOST_UNSCORED)])
    # The rest of a flag may hold a full path.
    listed["flag"] = listed["flag"].str.replace(r":.*", "", regex=True)
    playlist = Playlist(corpus, settings)
    entries = list(zip(playlist.add(listed), listed.to_dict("records"), strict=True))
    doubt = (1 - scored["probability"]).groupby(scored["truth"])
    html = render(
        "audit.html",
        title=title,
        notes=audit.notes,
        settings=settings,
        scored=len(scored),
        unscored=len(unscored),
        wrong=audit.wrong_labels,
        flags=scored["flag"].value_counts().drop("", errors="ignore").to_dict(),
        suspects=entries[: min(count, len(scored))],
        others=entries[min(count, len(scored)) :],
        by_label=doubt.agg(labels="size", wrong="sum", rate="mean").sort_values("rate")[::-1],
    )
    return Page(html, playlist)
