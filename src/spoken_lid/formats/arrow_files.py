"""Arrow files, in which Hugging Face's ``save_to_disk`` keeps a data set."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from spoken_lid.errors import CorpusError

if TYPE_CHECKING:
    import pyarrow as pa


def is_arrow(path: Path) -> bool:
    return path.suffix.lower() == ".arrow"


def read_arrow(path: Path) -> pa.Table:
    """The file is mapped into memory, so that no row is read until it is used."""
    import pyarrow as pa

    try:
        file = pa.memory_map(os.fsencode(path))
        has_index = file.read_at(6, 0) == b"ARROW1"
        return (pa.ipc.open_file if has_index else pa.ipc.open_stream)(file).read_all()
    except (OSError, pa.ArrowException) as error:
        reason = str(error).partition("\n")[0]
        raise CorpusError(f"cannot read {path} as Arrow: {reason}") from error


def current_shards(files: Iterable[Path]) -> list[Path]:
    """The Arrow files that hold a data set's rows. Those of ``map`` or of an earlier saving may
    lie beside them."""

    def is_current(path: Path) -> bool:
        with suppress(OSError, ValueError, LookupError, TypeError):
            state = json.loads(path.with_name("state.json").read_bytes())
            return {"filename": path.name} in state["_data_files"]
        return not path.name.startswith("cache-")

    return [path for path in files if is_arrow(path) and is_current(path)]
