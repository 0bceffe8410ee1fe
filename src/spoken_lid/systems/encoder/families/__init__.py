"""The table of encoder families. A new one needs its folder and its entry, and nothing else."""

from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.families.w2v_bert.family import W2vBert
from spoken_lid.systems.encoder.families.wav2vec2.family import Wav2Vec2
from spoken_lid.systems.encoder.families.whisper.family import Whisper
from spoken_lid.systems.encoder.family import Family
from spoken_lid.systems.encoder.files import EncoderFiles

FAMILIES: dict[str, type[Family]] = {
    "whisper": Whisper,
    "wav2vec2-bert": W2vBert,
    **dict.fromkeys(["wav2vec2", "hubert", "wavlm"], Wav2Vec2),
}
"""By the ``model_type`` in an encoder's config.json."""


def open_family(files: EncoderFiles) -> Family:
    kind = files.json("config.json").get("model_type", "")
    if kind not in FAMILIES:
        raise ModelError(
            f"{files.name}: a model of type {kind!r} is not a speech encoder that spoken-lid can "
            f"run; set encoder.model to one of type {', '.join(FAMILIES)}"
        )
    return FAMILIES[kind](files)
