"""Which languages an answer may name, and how likely each is before any audio."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ParameterError
from spoken_lid.formats.language_names import english_name, language_code, language_tag

UNKNOWN = "unknown"
Priors = Mapping[str, float] | Literal["flat"]

_LISTED_UNKNOWN_PRIOR = 0.6  # both kinds of mistake were then equally common on training speech
_MOST_LISTED = 20  # languages in an error message


def default_unknown_prior(language_count: int) -> float:
    """The prior probability that speech is in none of a model's languages.

    It is 0.2, and less for a model of over 15 languages, since that leaves fewer out.
    """
    return 0.2 * min(1.0, 15 / language_count) ** 1.5


@dataclass(frozen=True)
class Candidates:
    """What the user knows beforehand."""

    labels: list[str]
    """The model's languages that an answer may name."""
    allowed: Array
    """(targets,) mask of those."""
    compared: Array
    """(targets,) mask of those and, if "unknown" is listed, the others, which stand for it."""
    priors: Array
    """(targets,) probabilities, given that a compared language is spoken. They add up to 1."""
    outside_prior: float
    """The probability that the model lacks the language."""

    @property
    def log_priors(self) -> Array:
        """(targets,), which are −inf where a prior is 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    @classmethod
    def choose(
        cls,
        targets: Sequence[str],
        languages: Iterable[str] | None = None,
        priors: Priors | None = None,
        *,
        closed_set: bool = False,
        unknown_prior: float | None = None,
        default_prior: Mapping[str, float] | None = None,
        default_unknown: float | None = None,
    ) -> Self:
        """From a model's languages and prior, and what `Recognizer.identify` describes."""
        if isinstance(priors, str) and priors != "flat":
            raise ParameterError(f'priors must be "flat" or a weight for each name, not {priors!r}')
        allowed, lists_unknown = _listed(targets, languages)
        is_closed = closed_set or (languages is not None and not lists_unknown)
        if unknown_prior is not None and not 0 <= unknown_prior < 1:
            raise ParameterError(
                f"the prior of unknown must be at least 0 and under 1, not {unknown_prior}"
            )
        if is_closed and (unknown_prior or lists_unknown):
            raise ParameterError(
                "a closed set rules unknown out, so it cannot have a prior or be listed"
                if closed_set
                else "a list of languages rules unknown out; list it too, to give it a prior"
            )
        usual = _usual_weights(targets, None if priors else default_prior)
        given = priors if isinstance(priors, Mapping) else {}
        weights = (
            _prior_weights(targets, allowed, given) if languages is not None or given else usual
        )
        has_others = lists_unknown and not allowed.all() and unknown_prior != 0
        if np.count_nonzero(weights) + has_others < 2:
            raise ParameterError("languages and priors must leave at least two candidates")
        labels, weights = np.array(targets)[allowed].tolist(), weights / weights.sum()
        outside = 0.0 if is_closed else default_unknown or default_unknown_prior(len(targets))
        if not has_others:
            outside = outside if unknown_prior is None else unknown_prior
            return cls(labels, allowed, allowed, weights, outside)
        # The prior of "unknown" is shared by the model's other languages and those that it lacks.
        unknown, others = unknown_prior or _LISTED_UNKNOWN_PRIOR, usual * ~allowed
        weights = (1 - unknown) * weights + unknown * (1 - outside) * others / others.sum()
        return cls(
            labels, allowed, np.ones_like(allowed), weights / weights.sum(), unknown * outside
        )


def _listed(targets: Sequence[str], languages: Iterable[str] | None) -> tuple[Array, bool]:
    """The (targets,) mask of the listed languages, and whether "unknown" is listed."""
    allowed, lists_unknown = np.full(len(targets), languages is None), False
    if languages is not None:
        for name in languages.split(",") if isinstance(languages, str) else languages:
            if name.strip().casefold() == UNKNOWN and name.strip() not in targets:
                lists_unknown = True
            else:
                allowed[find_languages(name, targets)] = True
    return allowed, lists_unknown


def _usual_weights(targets: Sequence[str], prior: Mapping[str, float] | None) -> Array:
    """(targets,) A language that the prior leaves out, such as one added since, weighs most."""
    most = max((prior or {}).values(), default=1.0)
    return np.array([(prior or {}).get(target, most) for target in targets], float)


def _prior_weights(targets: Sequence[str], allowed: Array, priors: Mapping[str, float]) -> Array:
    """(targets,) prior weights, which are 0 outside ``allowed``.

    Priors that add up to at most 1 are probabilities, and the other candidates share what is left.
    Larger ones are weights, and each other candidate weighs 1.
    """
    if not all(0 <= weight < np.inf for weight in priors.values()):
        raise ParameterError(f"priors must be numbers of at least 0, not {dict(priors)}")
    if UNKNOWN in priors and UNKNOWN not in targets:
        raise ParameterError("priors cannot name unknown; set it with the unknown prior instead")
    total, named = sum(priors.values()), {}
    are_weights = total > 1 + 1e-9
    for name, weight in priors.items():
        found = [index for index in find_languages(name, targets) if allowed[index]]
        if not found:
            raise ParameterError(f"priors name {name}, which languages leaves out")
        for index in found:
            if index in named:
                raise ParameterError(f"priors name {targets[index]} twice")
            named[index] = weight if are_weights else weight / len(found)
    unnamed = int(allowed.sum()) - len(named)
    weights = allowed * (1.0 if are_weights else round(1 - total, 9) / max(unnamed, 1))
    weights[list(named)] = list(named.values())
    return weights


def find_languages(name: str, targets: Sequence[str]) -> list[int]:
    """The indexes of the targets that a user means by a label, a code or a name.

    "de-DE", "deu" and "German" all find "de". "English" finds both "en-GB" and "en-US".
    """
    name = name.strip()
    for spelling in (str, str.casefold):
        if same := [i for i, target in enumerate(targets) if spelling(target) == spelling(name)]:
            return same
    if tag := language_tag(name):
        tags = [language_tag(target) or "" for target in targets]
        if found := [i for i, each in enumerate(tags) if f"{each}-".startswith(f"{tag}-")]:
            return found
        if found := [i for i, each in enumerate(tags) if each == language_code(name)]:
            return found
    raise ParameterError(f"the model has no language {name!r}; {_hint(name, targets)}")


def find_language(name: str, targets: Sequence[str]) -> int:
    """As `find_languages`, where only one will do."""
    found = find_languages(name, targets)
    if len(found) > 1:
        raise ParameterError(f"{name!r} could be {' or '.join(targets[i] for i in found)}")
    return found[0]


def _hint(name: str, targets: Sequence[str]) -> str:
    if len(targets) <= _MOST_LISTED:
        return f"it knows {', '.join(targets)}"
    spellings: dict[str, str] = {}
    for target in targets:
        english = english_name(target)
        shown = f"{target} ({english})" if english else target
        spellings |= {target.casefold(): shown, (english or target).casefold(): shown}
    close = dict.fromkeys(spellings[each] for each in get_close_matches(name.casefold(), spellings))
    guess = f"did you mean {' or '.join(close)}? " if close else ""
    return f"{guess}`spoken-lid info` lists all {len(set(targets) - {UNKNOWN})}"
