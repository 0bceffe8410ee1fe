"""Any system's file of scores, as a table with a row for each recording."""

import json
import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.columns import names_of
from spoken_lid.corpora.manifest import COLUMNS, label_key
from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.formats.tables import is_binary_table, parse_numbers, read_table, refuse
from spoken_lid.formats.text import escape_name, read_lines
from spoken_lid.metrics import out_of_set_log_likelihood
from spoken_lid.reporting.trials import ACCEPT, LLR, SCORE, text_column

logger = logging.getLogger(__name__)

KINDS = ("auto", "log-likelihood", "llr", "probability")
# In order of preference; "id" is last because it is also the code of Indonesian.
_SEGMENT_NAMES = (
    "segment",
    "segment_id",
    "segmentid",
    "utterance",
    "utterance_id",
    "utt",
    "utt_id",
)
ID_NAMES = (*names_of("path"), *_SEGMENT_NAMES, "id")
ID_ALIASES = dict.fromkeys(ID_NAMES[1:], "path")
STRETCH = ("channel", "start", "end")

_SYSTEM_COLUMNS = ("system", "model")
_LONG_TARGETS = ("target", "language", "lang")
_LONG_VALUES = {
    "score": "auto",
    "llr": "llr",
    "log_likelihood": "log-likelihood",
    "loglik": "log-likelihood",
    "probability": "probability",
}
_NOT_LANGUAGES = {
    *COLUMNS,
    *_SYSTEM_COLUMNS,
    *_LONG_VALUES,
    *ID_NAMES[:-1],
    *("truth", "label", "index", "fold", "seconds", "speech_seconds", "confidence"),
    *("oos", "out_of_set"),
}
_NUMERIC = r"(?i)[-−–+]?([\d.,]+(e[-+]?\d+)?|nan|inf(inity)?)"
_DECISIONS = {"t": 1.0, "true": 1.0, "1": 1.0, "f": 0.0, "false": 0.0, "0": 0.0}
_NIST_FIELDS = {
    5: ["target", "duration", "path", "decision", "score"],
    6: ["test", "target", "condition", "path", "decision", "score"],
    7: ["test", "target", "condition", "path", "decision", "score", "truth"],
}


def read_scores(
    path: AnyPath, labels: Collection[str], *, kind: str = "auto"
) -> dict[str, pd.DataFrame]:
    """By system: ``path`` as written, the score columns of a trials table, and line as index.

    ``labels`` are the key's languages, as `label_key` writes them.
    """
    if kind not in KINDS:
        raise ParameterError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    lines = {} if is_binary_table(path) else dict(read_lines(path))
    first = next(iter(lines.values()), "")
    if first.startswith("{"):
        table = _json_table(path, lines)
    elif _is_nist(first.split()):
        table = _nist_table(path, lines)
    else:
        table = read_table(path, required=["path"], aliases=ID_ALIASES)
    if table.empty:
        raise CorpusError(f"{path} holds no scores")
    refuse(table["path"], table["path"] == "", "is empty; name the recording or delete the row")
    refuse(table["path"], table["path"].str.contains("\0"), "holds a NUL; the file is damaged")
    column = next((name for name in _SYSTEM_COLUMNS if name in table), "")
    names = text_column(table, column).replace("", Path(path).stem)
    return {
        str(name): _one_system(rows, labels, kind)
        for name, rows in table.groupby(names, sort=False)
    }


def as_table(path: AnyPath, rows: dict[int, Any], columns: list[str] | None = None) -> pd.DataFrame:
    """Rows by line number, in the form that `read_table` gives."""
    table = pd.DataFrame(list(rows.values()), list(rows), columns, dtype=str)
    table.attrs = {"source": str(path)}
    return table


def _is_nist(fields: list[str]) -> bool:
    names = _NIST_FIELDS.get(len(fields), [])
    if not names or fields[names.index("decision")].lower() not in ("t", "f"):
        return False
    return any(map(str.isdigit, fields[names.index("score")]))


def _nist_table(path: AnyPath, lines: dict[int, str]) -> pd.DataFrame:
    rows = {number: line.split() for number, line in lines.items()}
    names = _NIST_FIELDS[len(next(iter(rows.values())))]
    for number, fields in rows.items():
        if len(fields) != len(names):
            raise CorpusError(
                f"{path}, line {number}: expected {len(names)} fields as on the first line "
                f"({', '.join(names)}), but found {len(fields)}"
            )
    table = as_table(path, rows, names)
    if "test" in table:
        table["condition"] = table["condition"].str.lower().str.replace("-", "_")
        table["system"] = table["test"].str.lower() + " " + table["condition"]
    return table


def _json_table(path: AnyPath, lines: dict[int, str]) -> pd.DataFrame:
    records = {}
    for number, line in lines.items():
        try:
            answer = json.loads(line)
            record = {"path": escape_name(str(answer["path"]))}
            if "error" in answer:
                raise CorpusError(
                    f"{path}, line {number}: {answer['path']} has no scores ({answer['error']}); "
                    "identify it again, or take it out of this file and the key"
                )
            silent = answer.get("language", "") is None
            scores = {} if silent else answer["scores"]
            record |= {LLR + name: str(value) for name, value in scores.items()}
        except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
            raise CorpusError(
                f"{path}, line {number}: expected one JSON object a line with 'path' and "
                "'scores', as from spoken-lid identify --json"
            ) from error
        extras = {name: answer.get(name) for name in ("speech_seconds", "out_of_set")}
        record |= {name: str(value) for name, value in extras.items() if value is not None}
        records[number] = record | ({"speech_seconds": "0"} if silent else {})
    return as_table(path, records).fillna("")


def _one_system(table: pd.DataFrame, labels: Collection[str], kind: str) -> pd.DataFrame:
    identity = ["path", *(name for name in STRETCH if name in table)]
    target = next((name for name in _LONG_TARGETS if name in table), None)
    value = next((name for name in _LONG_VALUES if name in table), None)
    repeats = table.duplicated(identity)
    decisions = None
    if target and value and repeats.any():
        rows, stated = table[~repeats], "llr" if "decision" in table else _LONG_VALUES[value]
        scores = _spread(table, identity, target, _numbers(table[value]))
        if "decision" in table:
            accepted = table["decision"].str.lower().map(_DECISIONS)
            refuse(table["decision"], accepted.isna(), "is neither T nor F")
            decisions = _spread(table, identity, target, accepted)
    else:
        refuse(table["path"], repeats, "is scored twice; keep one row for each recording")
        rows, (scores, stated) = table, _wide_scores(table, labels)

    source = table.attrs["source"]
    if "oos" in table and "oos" not in scores:
        scores["oos"] = _numbers(rows["oos"])
    unknown = scores.pop("oos") if "oos" in scores else None
    if len(scores.columns) < 2:
        raise CorpusError(
            f"{source} has scores for fewer than two languages; give each language a column of "
            "numbers, or a row with the columns path, language and score"
        )
    kind = next((one for one in (kind, stated) if one != "auto"), None) or _guess_kind(
        source, scores, unknown
    )
    logger.info("%s: %s scores for %s", source, kind, ", ".join(scores.columns))

    found = rows[[name for name in (*identity, "duration", "condition") if name in rows]]
    for name in {"speech_seconds", "out_of_set"} & set(rows):
        found[name] = parse_numbers(rows[name])
    if "out_of_set" in found:
        outside = (found["out_of_set"] < 0) | (found["out_of_set"] > 1)
        refuse(rows["out_of_set"], outside, "is not a probability; name a score column 'oos'")
    likelihoods = _log_likelihoods(rows["path"], scores, kind)
    if unknown is not None and kind != "llr":
        joint = _log_likelihoods(rows["path"], scores.assign(oos=unknown), kind)
        log_odds = joint.pop("oos") - out_of_set_log_likelihood(joint, 0.5)
        found["out_of_set"] = np.exp(-np.logaddexp(0, -log_odds))
    blocks = {SCORE: likelihoods, LLR: scores if kind == "llr" else None, ACCEPT: decisions}
    named = [block.add_prefix(prefix) for prefix, block in blocks.items() if block is not None]
    result = pd.concat([found, *named], axis=1)
    result.attrs = table.attrs
    return result


def _numbers(column: pd.Series) -> pd.Series:
    numbers = parse_numbers(column)
    refuse(column, ~np.isfinite(numbers), "is not a finite score; give every trial a number")
    return numbers


def _wide_scores(table: pd.DataFrame, labels: Collection[str]) -> tuple[pd.DataFrame, str]:
    """The columns of numbers by language, and the kind of score that their names state."""
    for prefix in (LLR, SCORE):
        if columns := {name: name[len(prefix) :] for name in table if name.startswith(prefix)}:
            break
    else:
        columns = _language_columns(table, labels)
    if "speech_seconds" in table:
        table = table.copy()
        table.loc[parse_numbers(table["speech_seconds"]) == 0, list(columns)] = "0"
    scores = {language: _numbers(table[name]) for name, language in columns.items()}
    return pd.DataFrame(scores, table.index), "llr" if prefix == LLR else "auto"


def _language_columns(table: pd.DataFrame, labels: Collection[str]) -> dict[str, str]:
    """The languages by column name: those of the key, and others that look like scores."""
    typed = {name: table.attrs.get("headers", {}).get(name, name) for name in table}
    known = [name for name in table if label_key(typed[name]) in labels and name != "path"]
    others = [name for name in table if name not in _NOT_LANGUAGES and name not in known]
    # A counter or a numeric id is no language, unless the scores are whole numbers too.
    counters = {name for name in known + others if table[name].str.fullmatch(r"\d+").all()}
    if counters.issuperset(known):
        counters &= {"id"}
    numeric = {name for name in others if table[name].str.fullmatch(_NUMERIC).mean() >= 0.5}
    return {name: typed[name] for name in table if name in known or name in numeric - counters}


def _spread(
    table: pd.DataFrame, identity: list[str], target: str, values: pd.Series
) -> pd.DataFrame:
    """A long table's values with a column for each language, in order of first appearance."""
    refuse(table[target], table[target] == "", "is empty; name the language that was scored")
    row = table.groupby(identity, sort=False).ngroup().to_numpy()
    column, _ = pd.factorize(table[target].map({n: label_key(n) for n in table[target].unique()}))
    languages = table[target][~pd.Index(column).duplicated()].tolist()
    twice = pd.Index(row * len(languages) + column).duplicated()
    refuse(table["path"], twice, "is scored twice for one language; keep one row for each trial")
    counts = np.bincount(row)
    if (short := counts[row] < len(languages)).any():
        absent = np.setdiff1d(np.arange(len(languages)), column[row == row[short][0]])[0]
        refuse(table["path"], short, f"has no score for {languages[absent]!r}; add that trial")
    matrix = np.empty((len(counts), len(languages)))
    matrix[row, column] = values
    return pd.DataFrame(matrix, table.index[~table.duplicated(identity)], languages)


def _guess_kind(source: str, scores: pd.DataFrame, unknown: pd.Series | None) -> str:
    """Tell the kind of scores from their values.

    Probabilities lie between 0 and 1 (or add up to 100), and the posteriors that detection ratios
    imply add up to 1. Anything else is taken for log-likelihoods.
    """
    values = scores.to_numpy()
    totals = values.sum(axis=1) + (0 if unknown is None else unknown.to_numpy())
    in_per_cent = (np.abs(totals[totals > 0] - 100) < 2).all()
    if values.min() >= 0 and (values.max() <= 1 or in_per_cent):
        return "probability"
    if np.allclose(np.exp(_llr_log_posteriors(values)).sum(axis=1), 1, rtol=0, atol=0.005):
        if values.shape[1] > 2:
            return "llr"
        logger.warning(
            "%s: the two columns are opposites and were read as log-likelihoods; if they are "
            "detection ratios, name them llr:LANGUAGE, which changes Cllr and ECE",
            source,
        )
    return "log-likelihood"


def _llr_log_posteriors(llrs: Array) -> Array:
    """The inverse of closed-set `detection_llrs`."""
    return -np.logaddexp(0, np.log(llrs.shape[1] - 1) - llrs)


def _log_likelihoods(names: pd.Series, scores: pd.DataFrame, kind: str) -> pd.DataFrame:
    values = scores.to_numpy()
    if kind == "llr":
        values = _llr_log_posteriors(values)
    elif kind == "probability":
        refuse(names, (values < 0).any(axis=1), "has a negative probability")
        # A zero was rounded down from less than the smallest value that the file can show.
        values = np.log(np.maximum(values, values[values > 0].min(initial=1e-3) / 2))
    return pd.DataFrame(values, scores.index, scores.columns)
