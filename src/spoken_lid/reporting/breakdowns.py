"""Error analysis of one system: its decisions, its confusion matrix, and errors by group."""

import numpy as np
import pandas as pd

from spoken_lid import metrics
from spoken_lid.reporting.trials import conditions, text_column

NO_ANSWER = "(no answer)"

_SPEECH_EDGES = [0, 2, 5, 10, 20, np.inf]
_SPEECH_BANDS = ["under 2 s", "2 to 5 s", "5 to 10 s", "10 to 20 s", "20 s or more"]


def decisions(trials: pd.DataFrame) -> pd.DataFrame:
    """The in-set trials, with ``answer`` (the best target), its ``probability``, and ``wrong``."""
    parts = []
    for condition in conditions(trials):
        probability, right = metrics.top_choice(condition.scores, condition.truth)
        best = np.array(condition.languages, dtype=object)[condition.scores.argmax(axis=1)]
        decided = metrics.top_decisions(condition.scores).any(axis=1)
        answers = pd.DataFrame(
            {"answer": np.where(decided, best, NO_ANSWER), "probability": probability}
        )
        labels = condition.rows.filter(regex=r"^\w+$")
        parts.append(labels.assign(**answers, wrong=~right)[condition.in_set])
    return pd.concat(parts, ignore_index=True)


def confusion_matrix(decided: pd.DataFrame) -> pd.DataFrame:
    """Counts of `decisions`, with a row for each spoken language and a column for each answer."""
    counts = decided.groupby([text_column(decided, "truth"), "answer"]).size().unstack(fill_value=0)
    return counts.reindex(columns=counts.index.union(counts.columns, sort=False), fill_value=0)


def confused_pairs(matrix: pd.DataFrame) -> pd.DataFrame:
    """Each ``truth`` and wrong ``answer`` of a `confusion_matrix`, with the most ``errors`` first.

    ``rate`` is their share of the spoken language's ``trials``.
    """
    pairs = matrix.rename_axis(index="truth", columns="answer").stack().reset_index(name="errors")
    pairs["trials"] = pairs.groupby("truth")["errors"].transform("sum")
    pairs["rate"] = pairs["errors"] / pairs["trials"]
    pairs = pairs[(pairs["errors"] > 0) & (pairs["truth"] != pairs["answer"])]
    return pairs.sort_values(["errors", "rate"], ascending=False, kind="stable")


def errors_by_group(decided: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Tables of trials, errors and error rate by language, gender and each other known label."""
    groupings = {
        "Language": text_column(decided, "truth"),
        "Dialect": text_column(decided, "dialect").replace("", None),
        "Gender": text_column(decided, "gender").replace("", None),
        "Nominal duration": text_column(decided, "duration").replace("", None) + " s",
    }
    # Two languages may each have a "northern" dialect.
    language = "language" if "language" in decided else "truth"
    groupings["Dialect"] = text_column(decided, language) + ": " + groupings["Dialect"]
    if "speech_seconds" in decided:
        groupings["Amount of speech"] = pd.cut(
            decided["speech_seconds"], _SPEECH_EDGES, right=False, labels=_SPEECH_BANDS
        )
    tables = {}
    for title, groups in groupings.items():
        table = decided["wrong"].groupby(groups).agg(trials="size", errors="sum", rate="mean")
        if not isinstance(groups.dtype, pd.CategoricalDtype):
            table = table.sort_values("rate", ascending=False, kind="stable")
        if len(table):
            tables[title] = table
    return tables


def confident_mistakes(decided: pd.DataFrame, count: int = 15) -> pd.DataFrame:
    """The wrong `decisions` of highest probability."""
    mistakes = decided[decided["wrong"] & (decided["answer"] != NO_ANSWER)]
    return mistakes.nlargest(count, "probability")


def partitions_in_words(partitions: pd.DataFrame) -> list[str]:
    """For instance "de and nl against the rest", from sides that are names joined by " | "."""
    sides = [
        sorted((side.split(" | ") for side in pair), key=len)
        for pair in zip(partitions["positive"], partitions["negative"], strict=True)
    ]
    classes = len({name for pair in sides for side in pair for name in side})
    return [
        f"{_listed(few)} against "
        + ("the rest" if len(many) > 2 and len(few) + len(many) == classes else _listed(many))
        for few, many in sides
    ]


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
