from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import chunks
from spoken_lid.core.cache import Records
from spoken_lid.ensemble.dar import Ranking, rank_partitions
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.parameters.papers import PaperSettings
from spoken_lid.parameters.root import Parameters
from spoken_lid.reporting.papers.paper_a import PaperAResults, paper_a_page
from spoken_lid.reporting.papers.paper_b import PaperBResults, paper_b_page
from spoken_lid.reporting.scored_recordings import make_trials
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.scoring.detectors import fit_detectors
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.session_table import SessionTable


def rank_deeply(
    space: VectorSpace, sessions: SessionTable, cost: float, settings: PaperSettings
) -> Ranking:
    size = max(settings.ranking_depth, *settings.code_sizes)
    return rank_partitions(space, sessions.labels[space.rows], size=size, c=cost)


def vary_code_size(
    ranking: Ranking,
    scorer: OutputCodes,
    cost: float,
    space: VectorSpace,
    vectorizer: Vectorizer,
    test_records: Records,
    parameters: Parameters,
    sessions: SessionTable,
    test_sessions: SessionTable,
    manifest: pd.DataFrame,
) -> pd.DataFrame:
    """Trials with a column ``q``. The SVMs are trained once, as a shorter code is a prefix."""
    settings, fusion = parameters.papers, parameters.fusion
    partitions = ranking.partitions[: max(settings.code_sizes)]
    coding = scorer.encode(space, sessions, partitions, cost)
    parts = (vectorizer.transform(test_records[rows]) for rows in chunks(len(test_records), 256))
    test_codes = np.concatenate([coding.codes[:0], *map(coding.coder.transform, parts)])
    tables = []
    for q in sorted({min(size, len(partitions)) for size in settings.code_sizes}):
        detectors, scores = fit_detectors(
            coding.codes[:, :q], sessions, partitions[:q], scorer.detectors, scorer.seed
        )
        scores, test_scores = scores[:, None], detectors.score(test_codes[:, :q])[:, None]
        calibration = Calibration.fit(
            scores, sessions, sessions.calibration_rows, fusion, scorer.seed
        )
        scored = calibration, scores, test_scores, sessions, test_sessions, manifest
        tables.append(make_trials(*scored, fusion=fusion, seed=scorer.seed).assign(q=q))
    return pd.concat(tables, ignore_index=True)


def compare_with_paper_a(
    strategies: dict[str, pd.DataFrame],
    fusion: dict[str, pd.DataFrame],
    rankings: dict[str, Ranking],
    curves: dict[str, pd.DataFrame],
    notes: list[str],
) -> tuple[Any, ...]:
    """The page, its findings, their summary, and its two tables."""
    points = {
        (name, int(q)): rows for name, table in curves.items() for q, rows in table.groupby("q")
    }
    ranked = {name: ranking.partitions for name, ranking in rankings.items()}
    if "ppr2" not in rankings:
        notes = [*notes, "Brno's recognizers (PPR2) are left out, as brno.models is not set."]
    results = PaperAResults(strategies, fusion, ranked, points, notes=notes)
    tables = results.strategy_table, results.fusion_table
    return paper_a_page(results), results.findings, _summary(results.findings, notes), *tables


def compare_with_paper_b(
    systems: dict[str, pd.DataFrame],
    backgrounds: dict[tuple[str, str], pd.DataFrame],
    notes: list[str],
) -> tuple[Any, ...]:
    """The page, its findings, their summary, and its two tables."""
    results = PaperBResults(systems, backgrounds, notes=notes)
    tables = results.system_table, results.background_table
    return paper_b_page(results), results.findings, _summary(results.findings, notes), *tables


def _summary(findings: pd.DataFrame, notes: list[str]) -> str:
    lines = []
    for finding, tests in findings.groupby("finding", sort=False):
        lines.append(str(finding))
        lines += [
            f"  {verdict:17} {test}" for test, verdict in tests[["test", "verdict"]].to_numpy()
        ]
    return "\n\n".join(["\n".join(lines), *notes]) + "\n"
