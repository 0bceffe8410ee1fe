"""From the JSON tree of an older format to today's, before any object is built.

An upgrade never looks at today's classes, so it stays right when they change again.
"""

from collections.abc import Callable
from typing import Any

from spoken_lid.core.arrays import Array
from spoken_lid.core.upgrades import format_1, format_2

UPGRADES: list[Callable[[Any, dict[str, Array]], Any]] = [
    lambda tree, _: format_1.upgrade(tree),
    format_2.upgrade,
]
"""From format 1 to 2, from 2 to 3, and so on."""
