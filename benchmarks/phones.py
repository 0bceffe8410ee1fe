"""Phone decoding: Brno's nets against the matrix-product rate, our HMMs against pocketsphinx."""

from collections.abc import Iterator

import numpy as np
import pocketsphinx

from benchmarks.timing import Bench, timed
from spoken_lid import Recognizer
from spoken_lid.audio import Speech, read_samples
from spoken_lid.parameters.phones import BrnoSettings
from spoken_lid.systems.phones.brno import BrnoPhoneRecognizers


def run(bench: Bench) -> Iterator[dict]:
    paths = bench.test_clips(12)["path"]
    clips = [Speech(read_samples(p, sample_rate=16000), 16000, np.empty((0, 2))) for p in paths]
    seconds = sum(clip.seconds for clip in clips)

    brno = BrnoPhoneRecognizers(BrnoSettings(models=str(bench.reference / "phnrec/models")))
    nets = [net for each in brno.recognizers.values() for net in each.networks]
    operations = 2 * 100 * seconds * sum(net.hidden.size + net.output.size for net in nets)
    square = np.ones((2048, 2048), np.float32)
    rate = 2 * 2048**3 / timed(lambda: square @ square, 5).seconds
    ours = timed(lambda: [brno.decode(clip, soft=False) for clip in clips], memory=True)
    yield ours.row(
        "Brno, three recognizers",
        peer=f"its products at {rate / 1e9:.0f} GFLOPS",
        peer_seconds=operations / rate,
        target=0.7,
        check=f"{seconds / ours.seconds:.0f}× real time",
    )

    (front_end,) = Recognizer.load(bench.model("ppr_vsm")).model.front_ends.values()
    count = len(front_end.inventories)
    ours = timed(lambda: [front_end.decode(clip) for clip in clips], memory=True)
    decoder = pocketsphinx.Decoder(lm=None, allphone_ci=True, loglevel="ERROR")
    decoder.add_allphone_file("loop", None)
    decoder.activate_search("loop")

    def sphinx() -> int:
        phones = 0
        for clip in clips:
            decoder.start_utt()
            decoder.process_raw(clip.to_record()["samples"].tobytes(), full_utt=True)
            decoder.end_utt()
            phones += len(list(decoder.seg()))
        return phones

    peer = timed(sphinx, 1)
    heard = sum(len(each.phones) for decodings in ours.result for each in decodings) / count
    yield ours._replace(seconds=ours.seconds / count).row(
        "HMM phone loop, a recognizer",
        peer="pocketsphinx",
        peer_seconds=peer.seconds,
        target=20,
        check=f"{heard:.0f} phones against {peer.result}; the models differ",
    )
