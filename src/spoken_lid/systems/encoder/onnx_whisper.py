"""Whisper on the CPU, run by ONNX Runtime."""

import hashlib
import threading
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import onnxruntime

from spoken_lid.core.arrays import Array, current_threads
from spoken_lid.systems.encoder.checkpoint import EncoderFiles
from spoken_lid.systems.encoder.disk import kept_graph
from spoken_lid.systems.encoder.network import STATISTICS, Network, peak_pieces
from spoken_lid.systems.encoder.whisper import decoder_record
from spoken_lid.systems.encoder.whisper_input import heard_frames, log_mel, pad, speech_frames

VERSION = 1
"""Of the graph. It is part of a kept graph's name."""


class OnnxWhisper(Network):
    """Hears one wave at a time, since 8-bit inputs are scaled by all that is in a batch."""

    def __init__(
        self, files: EncoderFiles, digest: str, depth: int, decoder: bool, int8: bool
    ) -> None:
        self.config, self.depth = files.json("config.json"), depth
        key = repr((VERSION, digest, files.settings_digest(), depth, decoder))
        kind = "int8" if int8 else "float32"
        name = f"whisper-{kind}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"

        def write(file: BinaryIO) -> bytes:
            from spoken_lid.systems.encoder.onnx_graph import write_graph

            return write_graph(files, depth, decoder, int8, file, name)

        self._find_graph = lambda: kept_graph(name, write)
        self._sessions: dict[bool, onnxruntime.InferenceSession] = {}
        self._opening = threading.Lock()
        self._session()

    def forward(self, waves: Sequence[Array], layers: Sequence[int]) -> dict[str, Array]:
        (speech,) = map(speech_frames, waves)
        frames = heard_frames(speech, self.config["max_source_positions"])
        positions, pieces = np.arange(frames, dtype=np.int64), peak_pieces([speech])[0][0]
        inputs = {
            "log_mel": log_mel(pad(waves, frames), self.config["num_mel_bins"]),
            "positions": positions,
        }
        wanted = np.isin(np.arange(self.depth), layers)
        for layer in range(self.depth):
            # Pooling a single frame costs next to nothing.
            inputs[f"speech{layer}"] = positions[: speech if wanted[layer] else 1]
            inputs[f"pieces{layer}"] = pieces if wanted[layer] else pieces[:1, :1]
        outputs = self._session().run(None, inputs)
        count = len(STATISTICS) * self.depth
        return {
            name: np.concatenate(outputs[index : count : len(STATISTICS)], axis=1) * wanted[:, None]
            for index, name in enumerate(STATISTICS)
        } | decoder_record(outputs[count:])

    def _session(self) -> onnxruntime.InferenceSession:
        """A session's threads are fixed and it holds its own weights, so there are two at most."""
        threads = current_threads()
        with self._opening:
            if (threads > 1) not in self._sessions:
                self._sessions[threads > 1] = self._open(threads)
            return self._sessions[threads > 1]

    def _open(self, threads: int) -> onnxruntime.InferenceSession:
        path, graph = self._find_graph()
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
            "session.model_external_initializers_file_folder_path", str(path.parent)
        )
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
