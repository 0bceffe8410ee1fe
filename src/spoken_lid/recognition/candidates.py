"""Which languages an answer may name, and how likely each is before any audio is heard."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ParameterError
from spoken_lid.formats.language_names import english_name, language_code, language_tag

_MOST_LISTED = 20  # languages in an error message


def default_unknown_prior(language_count: int) -> float:
    """The prior probability that speech is in none of a model's languages.

    It is 0.2, and less for a model of over 15 languages, since that leaves fewer out.
    """
    return 0.2 * min(1.0, 15 / language_count) ** 1.5


@dataclass(frozen=True)
class Candidates:
    """What the user knows beforehand."""

    allowed: Array
    """(targets,) mask of the model's languages that an answer may name."""
    priors: Array
    """(targets,) probabilities, given that one of those is spoken. They add up to 1."""
    unknown_prior: float
    """The probability that none of them is. At 0, the answer is never "unknown"."""

    @property
    def log_priors(self) -> Array:
        """(candidates,), which are −inf where a prior is 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.priors[self.allowed])

    @classmethod
    def choose(
        cls,
        targets: Sequence[str],
        languages: Iterable[str] | None = None,
        priors: Mapping[str, float] | None = None,
        *,
        closed_set: bool = False,
        unknown_prior: float | None = None,
    ) -> Self:
        """From a model's languages, and the arguments that `Recognizer.identify` describes."""
        is_closed = closed_set or languages is not None
        if unknown_prior is None:
            unknown_prior = 0.0 if is_closed else default_unknown_prior(len(targets))
        elif not 0 <= unknown_prior < 1:
            raise ParameterError(
                f"the prior of unknown must be at least 0 and under 1, not {unknown_prior}"
            )
        elif is_closed and unknown_prior:
            raise ParameterError(
                "a list of languages or a closed set rules unknown out, so it cannot have a prior"
            )
        allowed = np.full(len(targets), languages is None)
        if languages is not None:
            for name in languages.split(",") if isinstance(languages, str) else languages:
                allowed[find_languages(name, targets)] = True
        return cls(allowed, _prior_weights(targets, allowed, priors or {}), unknown_prior)


def _prior_weights(targets: Sequence[str], allowed: Array, priors: Mapping[str, float]) -> Array:
    """(targets,) prior probabilities, which are 0 outside ``allowed``.

    Priors that add up to at most 1 are probabilities, and the other candidates share what is left.
    Larger ones are weights, and each other candidate weighs 1.
    """
    if not all(0 <= weight < np.inf for weight in priors.values()):
        raise ParameterError(f"priors must be numbers of at least 0, not {dict(priors)}")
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
    if np.count_nonzero(weights) < 2:
        raise ParameterError("languages and priors must leave at least two candidates")
    return weights / weights.sum()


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
    return f"{guess}`spoken-lid info` lists all {len(targets)}"
