"""One 10 s file, as a whole process with warm caches, beside a faster-whisper script."""

from collections.abc import Iterator

import soundfile

from benchmarks.encoder import faster_whisper_folder
from benchmarks.long_recordings import RATE, speech
from benchmarks.timing import Bench, timed_process

# CTranslate2 imports PyTorch and transformers if they are installed, which its users need not have.
PEER = """
import os, sys
sys.modules["torch"] = sys.modules["transformers"] = None
from faster_whisper import WhisperModel, decode_audio
model = WhisperModel(sys.argv[1], compute_type="int8", cpu_threads=len(os.sched_getaffinity(0)))
print(model.detect_language(decode_audio(sys.argv[2]))[0])
"""


def run(bench: Bench) -> Iterator[dict]:
    soundfile.write(path := bench.cold_folder() / "ten.wav", speech(bench, "de", 10), RATE)
    for model, encoder in {"ready-fast": "whisper-base", "ready": "whisper-small"}.items():
        folder = faster_whisper_folder(bench, f"openai/{encoder}")
        ours = min(timed_process("-m", "spoken_lid", "identify", model, path) for _ in range(5))
        peer = min(timed_process("-c", PEER, folder, path) for _ in range(5))
        yield ours.row(
            f"{model}, one 10 s file, all cores",
            peer=f"faster-whisper, {encoder}",
            peer_seconds=peer.seconds,
            target=3,
            check=f"the peer takes {peer.peak_mb:.0f} MB; "
            f"we say {ours.result.split(chr(9))[1]}, and it {peer.result.strip()}",
        )
