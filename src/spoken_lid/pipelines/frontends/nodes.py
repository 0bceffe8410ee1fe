from functools import partial

import pandas as pd

from spoken_lid.core.arrays import current_device
from spoken_lid.core.cache import Cache, cache_key
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import Recipe


def train_front_end(
    recipe: Recipe, table: pd.DataFrame, cache: Cache, recognizer_rows: pd.DataFrame | None = None
) -> FrontEnd:
    originals = table[(table["split"] == "train") & (table["copy"] == "")]
    front_end = recipe.make_front_end().with_corpus(pd.concat([originals, recognizer_rows]))
    if type(front_end).fit is FrontEnd.fit:
        return front_end
    sessions = SessionTable.from_table(originals)
    key = cache_key(front_end, current_device(), sessions.identity())
    return cache.remember("front_ends", key, partial(front_end.fit, sessions))
