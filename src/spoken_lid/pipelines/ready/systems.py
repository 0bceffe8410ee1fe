"""The systems of the ready models: each needs only a few clips a language, and can learn more."""

from dataclasses import dataclass
from functools import partial

from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.stages import Scorer
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.encoder.decoder_means import DecoderCosineScorer
from spoken_lid.systems.encoder.families.whisper.scores import WhisperScores
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.pooling import PooledLayers

MODELS = {
    "ready-fast": ["fast"],
    "ready": ["first", "second"],
    "ready-best": ["first", "second", "third"],
}
"""Each model's systems, in the order in which they are asked."""


@dataclass(frozen=True)
class ReadySystem(SystemConfig):
    def make_recipe(self, parameters: Parameters) -> Recipe:
        ready = parameters.ready
        model, layer = {
            "fast": (ready.fast_encoder, ready.fast_layer),
            "first": (ready.encoder, ready.layer),
            "second": (ready.second_encoder, None),
            "third": (ready.best_encoder, ready.best_layer),
        }[self.system]
        # The third hears little speech, and three systems have to fit in one small file.
        directions = 32 if self.system == "third" else 128
        scorers: dict[str, Scorer] = {"means": CosineScorer(directions)}
        if self.system != "second":
            scorers["decoder_means"] = DecoderCosineScorer(directions)
            scorers["whisper"] = WhisperScores(as_odds=False)
        settings = parameters.encoder.model_copy(update={"model": model, "layer": layer})
        make_front_end = partial(EncoderFrontEnd, settings)
        return Recipe(f"{self.system}_encoder", make_front_end, PooledLayers(layer), scorers)
