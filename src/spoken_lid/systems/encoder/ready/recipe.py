"""A system that needs only a few clips a language, and can learn more languages later."""

from functools import partial

from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.stages import Scorer
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.encoder.decoder_means import DecoderCosineScorer
from spoken_lid.systems.encoder.families.whisper.scores import WhisperScores
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.pooling import PooledLayers


def encoder_means(settings: EncoderSettings, front_end_name: str, directions: int) -> Recipe:
    """Class means of one encoder layer and of the decoder, beside Whisper's own scores."""
    scorers: dict[str, Scorer] = {
        "means": CosineScorer(directions=directions),
        "decoder_means": DecoderCosineScorer(directions=directions),
        "whisper": WhisperScores(as_odds=False),
    }
    make_front_end = partial(EncoderFrontEnd, settings)
    return Recipe(front_end_name, make_front_end, PooledLayers(settings.layer), scorers)
