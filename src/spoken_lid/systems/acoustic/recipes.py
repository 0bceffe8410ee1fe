"""Paper B's systems."""

from functools import partial

from spoken_lid.parameters.acoustic import BackgroundSettings, TokenSettings
from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.output_codes import OneVersusRest, OutputCodes
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.systems.acoustic.adapted import MapScorer
from spoken_lid.systems.acoustic.front_end import GmmFrontEnd
from spoken_lid.systems.acoustic.pushed import PushedScorer
from spoken_lid.systems.acoustic.supervectors import Supervectors
from spoken_lid.systems.acoustic.token_elimination import EliminatingSvms
from spoken_lid.systems.acoustic.tokens import TokenBigrams, TokenUnigrams
from spoken_lid.systems.base import Recipe

# The uni-gram has one value a component, where the others have dozens, so it needs more of them.
_COMPONENTS_FOR_AN_HOUR = {"gmm_ubm": 256, "gmm_svm": 256, "gmm_bigram": 256, "gmm_unigram": 2048}


def gmm_ubm(parameters: Parameters) -> Recipe:
    scorer = MapScorer(parameters.gmm_ubm, parameters.seed)
    return _recipe(parameters, "gmm_ubm", None, {"map": scorer})


def gmm_svm(parameters: Parameters) -> Recipe:
    settings = parameters.gmm_svm
    offered: dict[str, Scorer] = {
        "svm": OneVersusRest(settings.c),
        "pushed": PushedScorer(settings, parameters.seed),
        "codes": OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed),
    }
    scorers: dict[str, Scorer] = {name: offered[name] for name in settings.scoring}
    return _recipe(parameters, "gmm_svm", Supervectors(settings), scorers)


def gmm_unigram(parameters: Parameters) -> Recipe:
    settings = parameters.gmm_unigram
    scorers = _token_scorers(parameters, settings)
    return _recipe(parameters, "gmm_unigram", TokenUnigrams(settings), scorers)


def gmm_bigram(parameters: Parameters) -> Recipe:
    settings = parameters.gmm_bigram
    scorers = _token_scorers(parameters, settings)
    return _recipe(parameters, "gmm_bigram", TokenBigrams(settings), scorers)


def _token_scorers(parameters: Parameters, settings: TokenSettings) -> dict[str, Scorer]:
    keep, cost = settings.keep, settings.c
    offered: dict[str, Scorer] = {
        "svm": EliminatingSvms(keep, cost) if keep < 1 else OneVersusRest(cost),
        "codes": OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed),
    }
    return {name: offered[name] for name in settings.scoring}


def _recipe(
    parameters: Parameters, system: str, vectorizer: Vectorizer | None, scorers: dict[str, Scorer]
) -> Recipe:
    """The front end is named after the first system that has the same one."""
    own = _background(parameters, system)
    first = next(name for name in _COMPONENTS_FOR_AN_HOUR if _background(parameters, name) == own)
    make_front_end = partial(GmmFrontEnd, parameters.gmm_features, *own, parameters.seed)
    return Recipe(f"{first}_background", make_front_end, vectorizer, scorers)


def _background(parameters: Parameters, system: str) -> tuple[BackgroundSettings, int]:
    values = getattr(parameters, system).model_dump(include=set(BackgroundSettings.model_fields))
    settings = BackgroundSettings(**values)
    return settings, 0 if settings.components else _COMPONENTS_FOR_AN_HOUR[system]
