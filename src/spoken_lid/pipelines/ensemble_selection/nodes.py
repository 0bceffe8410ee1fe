import pandas as pd

from spoken_lid.ensemble.dar import Ranking
from spoken_lid.ensemble.selection_table import read_selection, selection_table
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.scoring.output_codes import Coding, OutputCodes
from spoken_lid.stages.session_table import SessionTable


def read_partitions(scorer: OutputCodes, sessions: SessionTable) -> Ranking:
    assert scorer.ensemble.partitions is not None
    return read_selection(scorer.ensemble.partitions, sessions.classes).top(scorer.ensemble.size)


def describe_partitions(ranking: Ranking, sessions: SessionTable) -> pd.DataFrame:
    return selection_table(ranking, sessions.classes)


def train_ensemble(
    scorer: OutputCodes, space: VectorSpace, sessions: SessionTable, ranking: Ranking, cost: float
) -> Coding:
    return scorer.encode(space, sessions, ranking.partitions, cost)
