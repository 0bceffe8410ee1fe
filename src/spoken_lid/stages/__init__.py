"""The three stages of a system, the table of sessions that trains them, and cross-fitting."""

from spoken_lid.stages.interfaces import FrontEnd, Scorer, Vectorizer

__all__ = ["FrontEnd", "Scorer", "Vectorizer"]
