"""Paper B's systems."""

from functools import partial

from spoken_lid.parameters.acoustic import BackgroundSettings
from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.output_codes import OneVersusRest, OutputCodes
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.systems.acoustic.adapted import MapScorer
from spoken_lid.systems.acoustic.front_end import GmmFrontEnd
from spoken_lid.systems.acoustic.pushed import PushedScorer
from spoken_lid.systems.acoustic.supervectors import Supervectors
from spoken_lid.systems.acoustic.token_elimination import EliminatingSvms
from spoken_lid.systems.acoustic.tokens import TokenBigrams, TokenNgrams, TokenUnigrams
from spoken_lid.systems.base import Recipe

# The uni-gram has one value a component, where the others have dozens, so it needs more of them.
_COMPONENTS_FOR_AN_HOUR = {"gmm_unigram": 2048}
_USUAL_COMPONENTS_FOR_AN_HOUR = 256
_SYSTEMS = ("gmm_ubm", "gmm_svm", "gmm_bigram", "gmm_unigram")


def gmm_ubm(parameters: Parameters) -> Recipe:
    scorer = MapScorer(parameters.gmm_ubm, parameters.seed)
    return on_background(parameters, "gmm_ubm", None, {"map": scorer})


def gmm_svm(parameters: Parameters) -> Recipe:
    settings = parameters.gmm_svm
    offered: dict[str, Scorer] = {
        "svm": OneVersusRest(settings.c),
        "pushed": PushedScorer(settings, parameters.seed),
        "codes": OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed),
    }
    scorers: dict[str, Scorer] = {name: offered[name] for name in settings.scoring}
    return on_background(parameters, "gmm_svm", Supervectors(settings), scorers)


def gmm_unigram(parameters: Parameters) -> Recipe:
    return _on_tokens(parameters, "gmm_unigram", TokenUnigrams(parameters.gmm_unigram))


def gmm_bigram(parameters: Parameters) -> Recipe:
    return _on_tokens(parameters, "gmm_bigram", TokenBigrams(parameters.gmm_bigram))


def _on_tokens(parameters: Parameters, system: str, tokens: TokenNgrams) -> Recipe:
    keep, cost, names = tokens.settings.keep, tokens.settings.c, tokens.settings.scoring
    offered: dict[str, Scorer] = {
        "svm": EliminatingSvms(keep, cost) if keep < 1 else OneVersusRest(cost),
        "codes": OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed),
    }
    return on_background(parameters, system, tokens, {name: offered[name] for name in names})


def on_background(
    parameters: Parameters, system: str, vectorizer: Vectorizer | None, scorers: dict[str, Scorer]
) -> Recipe:
    """The recipe of a system whose block of parameters describes a background model.

    Systems with the same background share a front end, which is named after the first of them.
    """
    own = _background(parameters, system)
    first = next(name for name in (*_SYSTEMS, system) if _background(parameters, name) == own)
    make_front_end = partial(GmmFrontEnd, parameters.gmm_features, *own, parameters.seed)
    return Recipe(f"{first}_background", make_front_end, vectorizer, scorers)


def _background(parameters: Parameters, system: str) -> tuple[BackgroundSettings, int]:
    values = getattr(parameters, system).model_dump(include=set(BackgroundSettings.model_fields))
    settings = BackgroundSettings(**values)
    for_an_hour = _COMPONENTS_FOR_AN_HOUR.get(system, _USUAL_COMPONENTS_FOR_AN_HOUR)
    return settings, 0 if settings.components else for_an_hour
