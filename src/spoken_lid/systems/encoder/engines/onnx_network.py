"""An encoder on the CPU, run by ONNX Runtime."""

import os
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import onnxruntime

from spoken_lid.core.arrays import Array, current_threads
from spoken_lid.core.files import copy_file
from spoken_lid.core.storage import fingerprint
from spoken_lid.systems.encoder.disk import graph_path, prepared_graph
from spoken_lid.systems.encoder.family import DefinedFamily
from spoken_lid.systems.encoder.network import (
    STATISTICS,
    Job,
    Network,
    Pooling,
    peak_pieces,
    pooled_name,
)

# Repacking the weights makes a run a tenth quicker, with the same outputs, but takes as long as
# two runs. A lone file is run with threads, and seldom needs this many.
_RUNS_BEFORE_REPACKING = 12
_networks: "weakref.WeakSet[OnnxNetwork]" = weakref.WeakSet()


def _close_threaded_sessions() -> None:
    """A forked child would wait for ever for their threads, which it does not inherit."""
    for network in list(_networks):
        network._sessions.pop(True, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_threaded_sessions)


class OnnxNetwork(Network):
    """Encodes one wave at a time, since 8-bit inputs are scaled by all that is in a batch."""

    family: DefinedFamily

    def __init__(self, family: DefinedFamily, job: Job) -> None:
        super().__init__(family, job)
        kind = "int8" if job.precision == "int8" else "float32"
        weights = job.checkpoint.digests, job.depth, job.decoder
        key = fingerprint(family.version, family.settings(), *weights)
        self._name = f"{family.config['model_type']}-{kind}-{key}"
        self._path, self._graph = prepared_graph(self._name, self._write)
        self._inputs_path, self._inputs = prepared_graph(f"{self._name}-inputs", self._write_inputs)
        self._threaded_runs = 0
        self._sessions: dict[bool, onnxruntime.InferenceSession] = {}
        self._opening = threading.Lock()
        _networks.add(self)

    def _write(self, file: BinaryIO) -> bytes:
        from spoken_lid.systems.encoder.engines.onnx_graph import write_graph

        return write_graph(self.family, self.job, file, self._name)

    def _write_inputs(self, _: BinaryIO) -> bytes:
        from spoken_lid.systems.encoder.engines.onnx_graph import weights_as_inputs

        return weights_as_inputs(self._graph)

    def export(self, folder: Path) -> None:
        for path in (self._path, self._inputs_path):
            copy_file(path, graph_path(folder, path.name))

    def forward(self, waves: Sequence[Array], pooled: Pooling) -> dict[str, Array]:
        ((speech, frames),) = map(self.family.frames, waves)
        positions, pieces = np.arange(frames, dtype=np.int64), peak_pieces([speech])[0][0]
        inputs = {"features": self.family.features(waves, np, "cpu"), "positions": positions}
        for statistic in self.family.statistics:
            rows = pieces if STATISTICS[statistic][1] == "peaks" else positions[:speech]
            one = rows[(slice(1),) * rows.ndim]  # pooling a single frame costs next to nothing
            for layer in range(1, self.job.depth + 1):
                is_wanted = layer in pooled.get(statistic, [])
                inputs[f"{pooled_name(statistic, layer)}.frames"] = rows if is_wanted else one
        session = self._session()
        names = [pooled_name(each, layer) for each in pooled for layer in pooled[each]]
        decoded = [each.name for each in session.get_outputs() if each.name.startswith("decoder")]
        outputs = session.run(names + decoded, inputs)
        record = {name: output[:, 0] for name, output in zip(names, outputs, strict=False)}
        return record | (self.family.decoder_record(outputs[len(names) :]) if decoded else {})

    def _session(self) -> onnxruntime.InferenceSession:
        """A session's threads are fixed and it holds its own weights, so there are two at most."""
        threads = current_threads()
        with self._opening:
            self._threaded_runs += threads > 1
            if threads > 1 and self._threaded_runs == _RUNS_BEFORE_REPACKING:
                self._sessions.pop(True, None)
            session = self._sessions.get(threads > 1) or self._open(threads)
            return self._sessions.setdefault(threads > 1, session)

    def _open(self, threads: int) -> onnxruntime.InferenceSession:
        if not self._path.is_file():  # the cache may be emptied at any time
            self._path, self._graph = prepared_graph(self._name, self._write)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # The graph is written as it should run, and no two clips need have one length.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        # In the order written, each layer is pooled and freed before the next is computed.
        options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(self._path.parent)
        )
        is_brief = threads > 1 and self._threaded_runs < _RUNS_BEFORE_REPACKING
        graph = self._graph + self._inputs if is_brief else self._graph
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
