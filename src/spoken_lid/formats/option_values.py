"""Lists and priors as they are typed, on the command line or in a request to the service."""

import csv
from collections.abc import Iterable
from typing import Literal

from spoken_lid.errors import ParameterError


def split_commas(texts: Iterable[str]) -> list[str]:
    """The items of an option, however often it is given. One that holds a comma goes in quotes."""
    rows = csv.reader((line for text in texts for line in text.splitlines()), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def parse_priors(texts: Iterable[str]) -> dict[str, float] | Literal["flat"]:
    """Read "en=0.7,de=0.3", or "flat"."""
    if (pairs := split_commas(texts)) == ["flat"]:
        return "flat"
    priors: dict[str, float] = {}
    for pair in pairs:
        name, _, weight = (part.strip() for part in pair.rpartition("="))
        if name in priors:
            raise ParameterError(f"priors name {name} twice")
        try:
            priors[name] = float(weight if name else "")
        except ValueError:
            raise ParameterError(
                "write priors as en=0.7,de=0.3, with decimal points, or as flat"
            ) from None
    return priors
