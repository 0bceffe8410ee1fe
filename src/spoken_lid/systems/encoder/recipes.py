"""Paper A's back end on a pretrained speech encoder."""

from functools import partial
from typing import TYPE_CHECKING

from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages import Scorer
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.encoder.decoder_means import DecoderCosineScorer
from spoken_lid.systems.encoder.families import FAMILIES
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.pooling import PooledLayers
from spoken_lid.systems.encoder.ridge import RidgeCodes

if TYPE_CHECKING:  # loading a model imports this module, and has no need of every parameter
    from spoken_lid.parameters.root import Parameters


def encoder_vsm(parameters: "Parameters") -> Recipe:
    scorers: dict[str, Scorer] = {
        "codes": OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed),
        "ridge": RidgeCodes(parameters.seed),
        "decoder_means": DecoderCosineScorer(),
        # The family is not known until the encoder's settings have been fetched.
        **{name: make() for family in FAMILIES.values() for name, make in family.scorers.items()},
    }
    if parameters.encoder.decoder:  # without it, this is `decoder_means` again
        scorers["means"] = CosineScorer()
    make_front_end = partial(EncoderFrontEnd, parameters.encoder)
    vectorizer = PooledLayers(parameters.encoder.layer)
    return Recipe("encoder_layers", make_front_end, vectorizer, scorers, few_copies=True)
